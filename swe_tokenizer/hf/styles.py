"""The two styles: which control token plays which role, and what is put around a text."""

from typing import Any, NamedTuple

from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from ..matcher.filling import FIRST, SECOND, Template
from ..rules import END_TOKEN, START_TOKEN
from ..vocabulary import Vocabulary

# It changes no id or offset. Without it llama.cpp adds a start token to a folder that transformers 5 has saved again.
_NO_IMPLIED_TOKENS = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}

MODEL_INPUTS = {
    "gpt2": ["input_ids", "attention_mask"],
    "bert": ["input_ids", "token_type_ids", "attention_mask"],
}


def default_roles(vocabulary: Vocabulary, style: str) -> dict[str, str]:
    """The token for each role, in the order in which those with no row are appended."""
    if not isinstance(style, str) or style not in MODEL_INPUTS:
        raise ValueError(f"style must be 'gpt2' or 'bert', not {style!r:.60}")
    controls = vocabulary.control_ids
    pad = next((token for token in ("[PAD]", "<|nottoken|>") if token in controls), None)
    roles = {"eos_token": END_TOKEN, "bos_token": START_TOKEN if START_TOKEN in controls else END_TOKEN}
    if style == "bert":
        # The vocabularies with no pad row take the order of the author's RoBERTa models.
        order = ("cls", "sep", "mask") if pad else ("mask", "cls", "sep")
        roles |= {f"{name}_token": f"[{name.upper()}]" for name in order}
    return roles | {"pad_token": pad or "[PAD]"}


class Frame(NamedTuple):
    """The ids that go before and after one text. They share its type id."""

    before: list[int]
    after: list[int]

    @property
    def size(self) -> int:
        return len(self.before) + len(self.after)


NO_FRAMES = (Frame([], []), Frame([], []))


def frames(tokenizer: Any) -> tuple[Frame, Frame]:
    """The frames of the first text and of the second."""

    def ids(role: str, *, wanted: bool = True) -> list[int]:
        id_ = getattr(tokenizer, f"{role}_id") if wanted else 0
        if id_ is None:
            raise ValueError(f"{role} is {getattr(tokenizer, role)!r}, which has no id; set it with add_special_tokens")
        return [id_] if wanted else []

    if tokenizer.style == "bert":
        sep = ids("sep_token")
        return Frame(ids("cls_token"), sep), Frame([], sep)
    frame = Frame(ids("bos_token", wanted=tokenizer.add_bos_token), ids("eos_token", wanted=tokenizer.add_eos_token))
    return frame, frame


def templates(frames: tuple[Frame, Frame]) -> tuple[Template, Template]:
    """The same frames as the templates of a row of one text, and of a pair."""
    first, second = (
        tuple((slot, type_id) for slot in (*frame.before, sequence, *frame.after))
        for type_id, (frame, sequence) in enumerate(zip(frames, (FIRST, SECOND), strict=True))
    )
    return first, first + second


def templates_of(processor: Any, *, add_special_tokens: bool) -> tuple[Template, Template]:
    """Find the templates of any post-processor, by running it on texts of one token each."""
    probe = Tokenizer(WordLevel({"first": 0, "second": 1}, unk_token="first"))
    if processor is not None:
        probe.post_processor = processor

    def template(second: str | None) -> Template:
        row = probe.encode("first", second, add_special_tokens=add_special_tokens)
        slots = [
            id_ if special else (FIRST, SECOND)[id_]
            for id_, special in zip(row.ids, row.special_tokens_mask, strict=True)
        ]
        return tuple(zip(slots, row.type_ids, strict=True))

    return template(None), template("second")


def post_processor(tokenizer: Any) -> dict[str, Any]:
    """The same frames as the post-processor of a tokenizer.json."""
    parts: list[list[dict[str, Any]]] = []
    specials = {}
    for type_id, (before, after) in enumerate(frames(tokenizer)):
        parts.append([])
        for id_ in (*before, None, *after):
            if id_ is None:
                parts[-1].append({"Sequence": {"id": "AB"[type_id], "type_id": type_id}})
            else:
                token = tokenizer.swe_added.token(id_)
                specials[token] = {"id": token, "ids": [id_], "tokens": [token]}
                parts[-1].append({"SpecialToken": {"id": token, "type_id": type_id}})
    template = {
        "type": "TemplateProcessing",
        "single": parts[0],
        "pair": parts[0] + parts[1],
        "special_tokens": specials,
    }
    if not tokenizer.swe_encoder.vocabulary.rules.space_sign:
        return template
    return {"type": "Sequence", "processors": [dict(_NO_IMPLIED_TOKENS), template]}
