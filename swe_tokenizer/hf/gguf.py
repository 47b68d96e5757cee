"""The documented place of `write_gguf`, which `swe_tokenizer/gguf/` implements."""

from ..gguf import write_gguf

__all__ = ["write_gguf"]
