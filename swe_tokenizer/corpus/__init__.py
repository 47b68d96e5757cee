"""Read text corpora, encode them to token files, and read those back."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .formats.stored import read_corpus
    from .merging import merge_shards
    from .read import read_texts
    from .run import encode_corpus

__all__ = ["encode_corpus", "merge_shards", "read_corpus", "read_texts"]

# Loaded on first use, so that reading text does not pay for NumPy.
_MODULES = {
    "encode_corpus": "run",
    "merge_shards": "merging",
    "read_corpus": "formats.stored",
    "read_texts": "read",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
