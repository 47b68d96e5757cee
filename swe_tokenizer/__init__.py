"""Japanese Sub-Word Encoding (SWE): a fast, exact encoder and its Hugging Face tokenizers."""

from typing import TYPE_CHECKING, Any

from .encoder import SWEEncoder
from .matcher import BACKEND
from .original import SWEEncoder_ja

if TYPE_CHECKING:
    from .hf import SWETokenizer, SWETokenizerFast
    from .view import compare

__version__ = "0.4.0"
__all__ = ["BACKEND", "SWEEncoder", "SWEEncoder_ja", "SWETokenizer", "SWETokenizerFast", "compare"]


def __getattr__(name: str) -> Any:
    # transformers takes seconds to import, so only those who ask for a tokenizer class pay for it.
    if name in ("SWETokenizer", "SWETokenizerFast"):
        from . import hf

        return getattr(hf, name)
    if name == "compare":
        from .view import compare

        return compare
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
