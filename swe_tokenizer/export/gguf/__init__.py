"""A tokenizer, alone or with its model, as a GGUF file for llama.cpp. docs/serving.md says how exact it is."""

from .metadata import TokenizerSettings, caveats
from .models import Model, read_model
from .writing import find_converter, require_extra, write_model, write_vocabulary

__all__ = [
    "Model",
    "TokenizerSettings",
    "caveats",
    "find_converter",
    "read_model",
    "require_extra",
    "write_model",
    "write_vocabulary",
]
