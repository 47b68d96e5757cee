"""The scores by which an adapted model is set beside its host, and what follows from them."""

from typing import NamedTuple

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .scoring import CONTEXT, bits_per_character, sample, start_id
from .teaching import MOST_LOSS

_PAGE = 1000  # characters
_SAMPLE_TOKENS, _SHOWN_SAMPLES, _SHOWN_CHARACTERS = 48, 3, 50
_TOP_K = 50  # the default of transformers
_WITHIN_REACH = 1.15  # a result this many times the host's bits is likely to reach them with more training


class Scores(NamedTuple):
    tokens_per_page: float
    japanese_bits: float
    other_bits: float
    broken_share: float  # of the samples
    samples: list[str]


def score(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, japanese: list[str], other: list[str]) -> Scores:
    def encode(text: str) -> list[int]:
        return list(tokenizer.encode(text, add_special_tokens=False, verbose=False))

    starts = [passage[:CONTEXT] for passage in japanese]
    start = [start_id(tokenizer)] if tokenizer.encode("")[:1] == [tokenizer.bos_token_id] else []
    prompts = [start + encode(text) for text in starts]
    rows = sample(model, tokenizer, prompts, _SAMPLE_TOKENS, seed=0, top_k=_TOP_K)
    # The last token may end inside a character, which the next one would have finished.
    samples = [tokenizer.decode(row, skip_special_tokens=True).rstrip("\ufffd") for row in rows]
    return Scores(
        tokens_per_page=_PAGE * sum(len(encode(text)) for text in japanese) / sum(map(len, japanese)),
        japanese_bits=bits_per_character(model, tokenizer, japanese, context=CONTEXT),
        other_bits=bits_per_character(model, tokenizer, other, context=CONTEXT),
        broken_share=sum("\ufffd" in text for text in samples) / len(samples),
        samples=[prompt + text for prompt, text in zip(starts, samples, strict=True)],
    )


class Judgement(NamedTuple):
    before: Scores
    after: Scores
    has_host: bool  # otherwise `before` is for the grafted folder as it was
    steps: int
    layer_strength: float

    def table(self) -> list[tuple[str, str, str]]:
        rows = {
            "Tokens for 1,000 characters of Japanese": "{0.tokens_per_page:,.0f}",
            "Bits per character, Japanese": "{0.japanese_bits:.3f}",
            "Bits per character, other text": "{0.other_bits:.3f}",
            "Samples that are not valid UTF-8": "{0.broken_share:.0%}",
        }
        heading = ("", "Host" if self.has_host else "Before", "Adapted")
        return [heading, *((name, form.format(self.before), form.format(self.after)) for name, form in rows.items())]

    def shown_samples(self) -> list[tuple[str, str]]:
        _, *names = self.table()[0]
        columns = zip(names, (self.before, self.after), strict=True)
        return [(name, text[:_SHOWN_CHARACTERS]) for name, each in columns for text in each.samples[:_SHOWN_SAMPLES]]

    def verdict(self) -> str:
        before, after = self.before, self.after
        name = "the host" if self.has_host else "before"
        japanese, other = after.japanese_bits / before.japanese_bits, after.other_bits / before.other_bits
        if japanese <= 1:
            said = [f"The result predicts Japanese better than {name}, by {1 - japanese:.1%}."]
        else:
            said = [f"The result predicts Japanese worse than {name}, by {japanese - 1:.1%}."]
            if not self.has_host:
                said.append("Keep the folder that you gave.")
            elif japanese <= _WITHIN_REACH or self.steps < 100:
                said.append("Train longer, with more minutes and more text.")
            else:
                said.append("Keep the host, unless you can train many times as long on much more text.")
        if other > 1 + MOST_LOSS:
            said.append(f"It is {other - 1:.1%} worse on other text, which could not be undone; train longer.")
        elif self.layer_strength < 1:
            said.append(f"To keep the other text, only {self.layer_strength:.0%} of the layers' change was used.")
        if after.broken_share > before.broken_share:
            said.append("It writes invalid UTF-8 more often, on which servers can fail; train longer.")
        if not self.has_host:
            said.append("The host is not known, so it may be better than both; name it with --host.")
        return " ".join(said)

    def markdown(self) -> str:
        """For the card. It has no samples, because they start with the user's own text, which may be private."""
        heading, *rows = ("| " + " | ".join(row) + " |" for row in self.table())
        introduction = (
            f"`swe-tokenizer adapt` has trained the model on Japanese for {self.steps:,} steps. These scores are for "
            "text that it held back, and fewer bits are better."
        )
        return "\n".join([introduction, "", heading, "| --- | --: | --: |", *rows, "", self.verdict()])
