"""The scores by which an adapted model is set beside its host, and what follows from them."""

from typing import NamedTuple

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .scoring import CONTEXT, bits_per_character, sample, start_id
from .teaching import MOST_LOSS

_PAGE = 1000  # characters
_SAMPLE_TOKENS, _SHOWN_SAMPLES, _SHOWN_CHARACTERS = 48, 3, 50
_TOP_K = 50  # the default of transformers
_WITHIN_REACH = 1.15  # a result this many times the host's bits is likely to reach them with more training
_FEW_STEPS = 100  # after fewer, it is too early to tell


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


class Baseline(NamedTuple):
    """What the result is set beside."""

    scores: Scores
    is_host: bool  # otherwise they are for the grafted folder as it was
    is_english: bool  # the other text is our own sample, and not the user's
    earlier_steps: int = 0  # for which the folder that was given had been adapted already
    earlier_bits: float | None = None  # of such a folder, on the Japanese


class Judgement(NamedTuple):
    baseline: Baseline
    after: Scores
    steps: int
    layer_strength: float

    @property
    def _all_steps(self) -> int:
        return self.baseline.earlier_steps + self.steps

    @property
    def _other_name(self) -> str:
        return "English" if self.baseline.is_english else "other text"

    def table(self) -> list[tuple[str, str, str]]:
        rows = {
            "Tokens for 1,000 characters of Japanese": "{0.tokens_per_page:,.0f}",
            "Bits per character, Japanese": "{0.japanese_bits:.3f}",
            f"Bits per character, {self._other_name}": "{0.other_bits:.3f}",
            "Samples that are not valid UTF-8": "{0.broken_share:.0%}",
        }
        heading, before = ("", "Host" if self.baseline.is_host else "Before", "Adapted"), self.baseline.scores
        return [heading, *((name, form.format(before), form.format(self.after)) for name, form in rows.items())]

    def shown_samples(self) -> list[tuple[str, str]]:
        _, *names = self.table()[0]
        columns = zip(names, (self.baseline.scores, self.after), strict=True)
        return [(name, text[:_SHOWN_CHARACTERS]) for name, each in columns for text in each.samples[:_SHOWN_SAMPLES]]

    def verdict(self) -> str:
        before, after = self.baseline.scores, self.after
        said = self._verdict_on_japanese()
        other = after.other_bits / before.other_bits
        if other > 1 + MOST_LOSS:
            said.append(f"It is {other - 1:.1%} worse on {self._other_name}, which could not be undone; train longer.")
        elif self.layer_strength < 1:
            share = f"{self.layer_strength:.0%}"
            said.append(f"To keep the {self._other_name}, only {share} of the layers' change was used.")
        if after.broken_share > before.broken_share:
            said.append("It writes invalid UTF-8 more often, on which servers can fail; train longer.")
        if not self.baseline.is_host:
            said.append("The host is not known, so it may be better than both; name it with --host.")
        return " ".join(said)

    def _verdict_on_japanese(self) -> list[str]:
        before, is_host, earlier_bits = self.baseline.scores, self.baseline.is_host, self.baseline.earlier_bits
        bits = self.after.japanese_bits
        name = "the host" if is_host else "before"
        said = [f"The result predicts Japanese {_compared(bits, before.japanese_bits, name)}."]
        if is_host and earlier_bits:
            said.append(f"That is {_compared(bits, earlier_bits, 'before this run')}.")
        given_bits = earlier_bits if is_host else before.japanese_bits
        if given_bits and bits > given_bits:
            said.append("Keep the folder that you gave.")
        elif bits > _WITHIN_REACH * before.japanese_bits and self._all_steps >= _FEW_STEPS:
            said.append("Keep the host, unless you can train many times as long on much more text.")
        elif bits > before.japanese_bits:
            said.append("Train longer: repeat the command with more minutes, more text and a new output.")
        return said

    def markdown(self) -> str:
        """For the card. It has no samples, because they start with the user's own text, which may be private."""
        heading, *rows = ("| " + " | ".join(row) + " |" for row in self.table())
        english = " and a short sample of English" if self.baseline.is_english else ""
        introduction = (
            f"`swe-tokenizer adapt` has trained the model on Japanese for {self._all_steps:,} steps. These scores "
            f"are for text that it held back{english}, and fewer bits are better."
        )
        return "\n".join([introduction, "", heading, "| --- | --: | --: |", *rows, "", self.verdict()])


def _compared(bits: float, their_bits: float, name: str) -> str:
    return f"{'worse' if bits > their_bits else 'better'} than {name}, by {abs(bits / their_bits - 1):.1%}"
