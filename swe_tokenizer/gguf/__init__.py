"""A tokenizer, alone or with its model, as a GGUF file for llama.cpp. docs/serving.md says how exact it is."""

from .folder import holds_model, write_gguf

__all__ = ["holds_model", "write_gguf"]
