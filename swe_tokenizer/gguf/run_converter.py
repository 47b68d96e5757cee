"""Run llama.cpp's convert_hf_to_gguf.py with our tokenizer in place of the one that it would work out.

    python run_converter.py JOB.json CONVERTER [the converter's arguments]

This is a script for a process of its own, because the converter changes `sys.path` to bring in its own `gguf` package.
It imports nothing of ours, and changes none of the converter's files.
"""

import importlib.util
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any


def load_converter(script: Path) -> ModuleType:
    sys.path.insert(0, str(script.parent))  # as when it is run itself
    spec = importlib.util.spec_from_file_location("convert_hf_to_gguf", script)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def adapt(converter: ModuleType, job: dict[str, Any]) -> None:
    """Override two steps of the converter's class for this architecture. Its handling of tensors stays."""
    # Newer converters import the class of an architecture only when asked for it.
    find_class = getattr(converter, "get_model_class", None) or converter.ModelBase.from_model_architecture
    model_class = find_class(job["architecture"])
    set_parameters = model_class.set_gguf_parameters

    def set_gguf_parameters(model: Any) -> None:
        model.hparams.update(job["hyperparameters"])
        set_parameters(model)

    def set_vocab(model: Any) -> None:
        tensors = model.gguf_writer.tensors[0]
        if "token_embd.weight" not in tensors:
            sys.exit("it found no embeddings among the weights; save the whole model with save_pretrained")
        rows, tokens = tensors["token_embd.weight"].shape[0], len(job["metadata"]["add_token_list"])
        if rows != tokens:
            sys.exit(f"the weights have {rows:,} embeddings, but config.json says {tokens:,}; save the model again")
        for method, value in job["metadata"].items():
            getattr(model.gguf_writer, method)(value)

    model_class.set_gguf_parameters = set_gguf_parameters
    model_class.set_vocab = set_vocab


if __name__ == "__main__":
    job_file = Path(sys.argv[1])
    sys.argv = sys.argv[2:]
    loaded = load_converter(Path(sys.argv[0]))
    adapt(loaded, json.loads(job_file.read_bytes()))
    loaded.main()
