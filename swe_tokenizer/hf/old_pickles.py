"""Opening the pickles of tokenizers and results that releases 0.1.0 and 0.2.0 made."""

import sys
from types import ModuleType
from typing import Any

from ..added import encoding, scan, table
from .backend import Backend, Changes, Settings

# What those pickles name, by its module. `dict` stands for a cache that was pickled as empty.
_OLD_NAMES: dict[str, dict[str, type]] = {
    "added": {"AddedTokens": table.AddedTokens, "Added": scan.Added},
    "saved.added": {"AddedTokens": table.AddedTokens},
    "saved.cutting": {"Added": scan.Added},
    "saved.splitting": {"KnownTokens": encoding.KnownTokens},
    "hf.backend": {"Backend": Backend, "Changes": Changes, "Settings": Settings},
    "hf.configured": {"Memo": dict},
    "hf.calling": {"_Plans": dict},
    "hf.fast": {"_CallLock": dict},
}


def restore_old_names() -> None:
    """Call this once the tokenizer classes have been imported."""
    for path, names in _OLD_NAMES.items():
        name = f"swe_tokenizer.{path}"
        vars(sys.modules.setdefault(name, ModuleType(name))).update(names)


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """Return a pickled tokenizer's attributes as this release has them."""
    if "swe_encoder" not in state:
        return state
    is_from_first_release = "_backend" not in state
    gone = ("_tokenizer", "_absorbed", "_frames", "_lock") if is_from_first_release else ("_plans",)
    state = {name: value for name, value in state.items() if name not in ("swe_encoder", *gone)}
    if is_from_first_release:
        state.setdefault("_cleans", state.pop("do_clean_text", False))
        state |= {"_dropout": state.pop("dropout", 0.0), "_lowercases": False, "_is_constructed": True}
        state["_backend"] = Backend(state["_added"])
    return state
