"""A vocabulary as a tokenizer.json of stock components. conversion/README.md explains why its ids are exact."""

from .document import build_tokenizer_json
from .errors import ExportError

__all__ = ["ExportError", "build_tokenizer_json"]
