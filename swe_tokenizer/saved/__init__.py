"""A saved tokenizer's folder as one value, without transformers."""

from .folder import SavedFolder
from .lookup import load_encoder, load_source, locate

__all__ = ["SavedFolder", "load_encoder", "load_source", "locate"]
