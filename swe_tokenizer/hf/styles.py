"""The two styles: which control token plays which role, and what is put around a text."""

from typing import Any

from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import PreTrainedTokenizerBase

from ..added.table import AddedTokens, content_of
from ..matcher.filling import FIRST, SECOND, Template
from ..rules import END_TOKEN, START_TOKEN
from ..saved.settings import ROLES
from ..vocabulary import Vocabulary
from . import versions
from .backend import Component, Edits, build_component

Templates = tuple[Template, Template]  # of a row of one text, and of a pair

# It changes no id or offset. Without it llama.cpp adds a start token to a folder that transformers 5 has saved again.
_NO_IMPLIED_TOKENS = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}

MODEL_INPUTS = {
    "gpt2": ["input_ids", "attention_mask"],
    "bert": ["input_ids", "token_type_ids", "attention_mask"],
}


def default_roles(vocabulary: Vocabulary, style: str) -> dict[str, str]:
    """The token for each role, in the order in which those with no entry are appended."""
    if not isinstance(style, str) or style not in MODEL_INPUTS:
        raise ValueError(f"style must be 'gpt2' or 'bert', not {style!r:.60}")
    controls = vocabulary.control_ids
    pad = next((token for token in ("[PAD]", "<|nottoken|>") if token in controls), None)
    roles = {"eos_token": END_TOKEN, "bos_token": START_TOKEN if START_TOKEN in controls else END_TOKEN}
    if style == "bert":
        # The vocabularies with no pad entry take the order of the author's RoBERTa models.
        order = ("cls", "sep", "mask") if pad else ("mask", "cls", "sep")
        roles |= {f"{name}_token": f"[{name.upper()}]" for name in order}
    return roles | {"pad_token": pad or "[PAD]"}


def take_special_tokens(options: dict[str, Any], added: AddedTokens, style: str) -> None:
    """Give every special token in `options` its id, and name them there as this version of transformers wants."""
    roles: dict[str, Any] = default_roles(added.encoder.vocabulary, style)
    roles |= {role: options.pop(role) for role in ROLES if role in options}
    added.restore(options.pop("added_tokens_decoder", None) or {}, set(map(content_of, roles.values())))

    listed = list(options.pop("additional_special_tokens", None) or ())
    named = {name: options.pop(name) for name in sorted(options) if _is_named_token(name, options[name])}
    named |= options.pop("model_specific_special_tokens", None) or {}
    extra = options.pop("extra_special_tokens", None) or {}
    if isinstance(extra, dict):
        named |= extra
    else:
        listed += extra
    named = {name: token for name, token in named.items() if token}
    for token in (*filter(None, roles.values()), *listed, *named.values()):
        added.add(token, special=True)

    options |= {role: content_of(token) for role, token in roles.items() if token}
    listed = list(dict.fromkeys(map(content_of, listed)))
    options |= versions.extra_token_arguments(listed, {name: content_of(token) for name, token in named.items()})


def _is_named_token(name: str, value: object) -> bool:
    return name.endswith("_token") and isinstance(content_of(value), str)


def templates(tokenizer: PreTrainedTokenizerBase, edits: Edits, *, add_special_tokens: bool = True) -> Templates:
    """What a tokenizer's rows are made of: as its style says, unless a program has replaced the post-processor."""
    if "post_processor" in edits:
        return _templates_of(edits["post_processor"], add_special_tokens=add_special_tokens)
    if not add_special_tokens:
        slots = [FIRST], [SECOND]
    elif tokenizer.style == "bert":
        cls, sep = _id_of(tokenizer, "cls_token"), _id_of(tokenizer, "sep_token")
        slots = [cls, FIRST, sep], [SECOND, sep]
    else:
        bos = [_id_of(tokenizer, "bos_token")] if tokenizer.add_bos_token else []
        eos = [_id_of(tokenizer, "eos_token")] if tokenizer.add_eos_token else []
        slots = [*bos, FIRST, *eos], [*bos, SECOND, *eos]
    first, second = (tuple((slot, type_id) for slot in side) for type_id, side in enumerate(slots))
    return first, first + second


def _id_of(tokenizer: PreTrainedTokenizerBase, role: str) -> int:
    id_: int | None = getattr(tokenizer, f"{role}_id")
    if id_ is None:
        raise ValueError(f"{role} is {getattr(tokenizer, role)!r}, which has no id; set it with add_special_tokens")
    return id_


def _templates_of(processor: Component, *, add_special_tokens: bool) -> Templates:
    """Find the templates of any post-processor, by running it on texts of one token each."""
    sample = Tokenizer(WordLevel({"first": 0, "second": 1}, unk_token="first"))
    sample.post_processor = build_component("post_processor", processor)

    def template(second: str | None) -> Template:
        row = sample.encode("first", second, add_special_tokens=add_special_tokens)
        slots = [
            id_ if special else (FIRST, SECOND)[id_]
            for id_, special in zip(row.ids, row.special_tokens_mask, strict=True)
        ]
        return tuple(zip(slots, row.type_ids, strict=True))

    return template(None), template("second")


def ids_around_text(tokenizer: PreTrainedTokenizerBase) -> tuple[list[int], list[int]]:
    """The ids that any fast tokenizer puts before one text, and those that it puts after."""
    row = tokenizer("a", return_special_tokens_mask=True)
    ids, is_special = row["input_ids"], row["special_tokens_mask"]
    return ids[: is_special.index(0)], ids[len(ids) - is_special[::-1].index(0) :]


def post_processor(tokenizer: PreTrainedTokenizerBase) -> dict[str, Any]:
    """The style's templates as the post-processor of a tokenizer.json."""
    specials = {}

    def piece(slot: int, type_id: int) -> dict[str, Any]:
        if slot in (FIRST, SECOND):
            return {"Sequence": {"id": "A" if slot == FIRST else "B", "type_id": type_id}}
        token = tokenizer.swe_added.token(slot)
        specials[token] = {"id": token, "ids": [slot], "tokens": [token]}
        return {"SpecialToken": {"id": token, "type_id": type_id}}

    single, pair = ([piece(*each) for each in template] for template in templates(tokenizer, {}))
    processor = {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": specials}
    if not tokenizer.swe_encoder.vocabulary.rules.space_sign:
        return processor
    return {"type": "Sequence", "processors": [dict(_NO_IMPLIED_TOKENS), processor]}
