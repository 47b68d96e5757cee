"""The two styles: which control token plays which role, and what is put around a text."""

from typing import Any, NamedTuple

from ..rules import END_TOKEN, START_TOKEN
from ..vocabulary import Vocabulary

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

    def ids(role: str, wanted: bool = True) -> list[int]:
        id_ = getattr(tokenizer, f"{role}_id") if wanted else 0
        if id_ is None:
            raise ValueError(f"{role} is {getattr(tokenizer, role)!r}, which has no id; set it with add_special_tokens")
        return [id_] if wanted else []

    if tokenizer.style == "bert":
        sep = ids("sep_token")
        return Frame(ids("cls_token"), sep), Frame([], sep)
    frame = Frame(ids("bos_token", tokenizer.add_bos_token), ids("eos_token", tokenizer.add_eos_token))
    return frame, frame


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
                token = tokenizer.convert_ids_to_tokens(id_)
                specials[token] = {"id": token, "ids": [id_], "tokens": [token]}
                parts[-1].append({"SpecialToken": {"id": token, "type_id": type_id}})
    return {"type": "TemplateProcessing", "single": parts[0], "pair": parts[0] + parts[1], "special_tokens": specials}
