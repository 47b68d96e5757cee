"""The Hugging Face tokenizer classes. Importing this package registers them with `AutoTokenizer`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import old_pickles, stop_strings, versions
from .collator import SWECollator
from .fast import SWETokenizerFast
from .streamer import SWEStreamer
from .tokenizer import SWETokenizer

if TYPE_CHECKING:
    from ..adapt import adapt_embeddings, bits_per_character, borrow_vocabulary, transfer_embeddings
    from ..graft.tokenizer import graft_tokenizer, save_graft

__all__ = [
    "SWECollator",
    "SWEStreamer",
    "SWETokenizer",
    "SWETokenizerFast",
    "adapt_embeddings",
    "bits_per_character",
    "borrow_vocabulary",
    "graft_tokenizer",
    "save_graft",
    "transfer_embeddings",
]

# Users import these from here too. Their folders build on the classes, so each is imported when it is asked for.
_BUILT_ON_THE_CLASSES = {
    "adapt_embeddings": "..adapt",
    "bits_per_character": "..adapt",
    "borrow_vocabulary": "..adapt",
    "graft_tokenizer": "..graft.tokenizer",
    "save_graft": "..graft.tokenizer",
    "transfer_embeddings": "..adapt",
}


def __getattr__(name: str) -> Any:
    if name not in _BUILT_ON_THE_CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_BUILT_ON_THE_CLASSES[name], __name__), name)


versions.register(SWETokenizer, SWETokenizerFast)
old_pickles.restore_old_names()
stop_strings.register()
