"""Opening what releases 0.1.0 to 0.3.0 pickled. They stored a tokenizer's inner objects, under the names of the day."""

import json
import sys
import warnings
from types import ModuleType
from typing import Any

from tokenizers import AddedToken, Tokenizer
from transformers import PreTrainedTokenizerFast

from ..added import encoding, scan
from .backend import EDITABLE, has_same_added_tokens, state_of


class _Remnant(dict[Any, Any]):
    """Stands for a class that is gone, and only keeps its attributes."""

    def __new__(cls, *fields: object) -> "_Remnant":
        return super().__new__(cls)

    def __init__(self, *fields: object) -> None:
        pass


_OLD_NAMES: dict[str, dict[str, type]] = {
    "added": {"AddedTokens": _Remnant, "Added": scan.Added},
    "saved.added": {"AddedTokens": _Remnant},
    "saved.cutting": {"Added": scan.Added},
    "saved.splitting": {"KnownTokens": encoding.KnownTokens},
    "hf.backend": {"Changes": _Remnant, "Settings": _Remnant},
    "backend": {},
    "backend.watching": {"Backend": _Remnant, "Settings": _Remnant},
    "hf.base": {"_Memo": _Remnant},
    "hf.calling": {"_Plans": _Remnant},
    "hf.configured": {"Memo": _Remnant},
    "hf.fast": {"_CallLock": _Remnant},
    "hf.styles": {"Frame": _Remnant},
}
# Attributes that have become arguments of the constructor, or that nothing reads any more.
_OLD_ATTRIBUTES = (
    *("swe_encoder", "_added", "_backend", "_style", "_cleans", "do_clean_text", "_dropout", "dropout", "_lowercases"),
    *("_memo", "_plans", "_absorbed", "_frames"),
)


def restore_old_names() -> None:
    """Call this once the tokenizer classes have been imported."""
    for path, names in _OLD_NAMES.items():
        name = f"swe_tokenizer.{path}"
        vars(sys.modules.setdefault(name, ModuleType(name))).update(names)


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """Return an old pickle's state as `pickles.state_of` gives it.

    If its backend has an edit that our classes now refuse, return the stock class's attributes under "stock" instead.
    """
    added = old["_added"]
    gone = _OLD_ATTRIBUTES if "_backend" in old else (*_OLD_ATTRIBUTES, "_tokenizer", "_lock")
    attributes = {name: value for name, value in old.items() if name not in gone}
    token_strings = getattr(added, "token_strings", "tags")
    if token_strings == "tags":  # these releases did not record whether it was chosen
        attributes["init_kwargs"].pop("token_strings", None)

    changed = []
    if backend := getattr(old.get("_backend"), "_tokenizer", None):
        record = vars(old["_backend"])
        backend.add_tokens([AddedToken(**token.flags) for token in record["_unsent"].values()])
        changed = _changed_parts(backend, record["_ours"])
        if not set(changed) <= set(EDITABLE) or not has_same_added_tokens(backend, added):
            warnings.warn(
                "this pickled tokenizer has a changed backend_tokenizer, which only transformers' own class can "
                "follow. It opens as that class, with the same ids",
                stacklevel=4,
            )
            stock = PreTrainedTokenizerFast(tokenizer_object=backend)
            return {"stock": vars(stock) | attributes, "special": list(added.special)}
    arguments = {
        "style": old["_style"],
        "do_clean_text": old.get("_cleans", old.get("do_clean_text")),
        "do_lower_case": old.get("_lowercases", False),
        "dropout": old.get("_dropout", old.get("dropout")),
        "token_strings": token_strings,
        "swe_backend": {part: json.loads(state_of(backend, part)) for part in changed},
    }
    tokens = [tuple(token) for token in added.by_content.values()]
    return {"encoder": added.encoder, "arguments": arguments, "added_tokens": tokens, "attributes": attributes}


def _changed_parts(backend: Tokenizer, exported: dict[str, bytes]) -> list[str]:
    def without_prefix(state: bytes) -> bytes:  # 0.3.0 took it out of the model's state
        return state.replace(b'prefix":"##"', b'prefix":null')

    parts = ("normalizer", "pre_tokenizer", "model", *EDITABLE)
    return [
        part for part in parts if without_prefix(state_of(backend, part)) != without_prefix(exported[part] or b"null")
    ]
