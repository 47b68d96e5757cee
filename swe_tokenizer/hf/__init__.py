"""The Hugging Face tokenizer classes. Importing this package registers them with `AutoTokenizer`."""

from . import old_pickles, stop_strings, versions
from .collator import SWECollator
from .fast import SWETokenizerFast
from .grafting import graft_tokenizer, save_graft
from .streamer import SWEStreamer
from .tokenizer import SWETokenizer
from .transfer import adapt_embeddings, borrow_vocabulary, transfer_embeddings

__all__ = [
    "SWECollator",
    "SWEStreamer",
    "SWETokenizer",
    "SWETokenizerFast",
    "adapt_embeddings",
    "borrow_vocabulary",
    "graft_tokenizer",
    "save_graft",
    "transfer_embeddings",
]

versions.register(SWETokenizer, SWETokenizerFast)
old_pickles.restore_old_names()
stop_strings.register()
