"""The Hugging Face tokenizer classes. Importing this package registers them with `AutoTokenizer`."""

from . import versions
from .fast import SWETokenizerFast
from .tokenizer import SWETokenizer

__all__ = ["SWETokenizer", "SWETokenizerFast"]

versions.register(SWETokenizer, SWETokenizerFast)
