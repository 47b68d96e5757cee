"""A tokenizer's `backend_tokenizer`, without transformers: watching it for changes, and encoding on a changed one."""

from .encoding import BackendSplitter
from .watching import LOCK, Backend, Changes, Settings

__all__ = ["LOCK", "Backend", "BackendSplitter", "Changes", "Settings"]
