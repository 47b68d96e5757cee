"""How any tokenizers cut a text, as one value that a terminal, a notebook and the playground all show."""

from .comparison import Comparison, compare

__all__ = ["Comparison", "compare"]
