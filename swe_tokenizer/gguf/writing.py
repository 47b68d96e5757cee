"""Writing a GGUF file: a vocabulary with the `gguf` package, and a model's tensors with llama.cpp's own converter."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ..basics.files import StrPath, staged_folder
from ..encoder import SWEEncoder
from ..export.errors import ExportError
from .metadata import TokenizerSettings, tokenizer_metadata
from .models import Model

_CONVERTER = "convert_hf_to_gguf.py"
_RUNNER = Path(__file__).with_name("run_converter.py")


def require_extra(*modules: str) -> None:
    for name in modules:
        if importlib.util.find_spec(name) is None:
            raise ImportError(
                f"writing GGUF needs the package {name}; install the gguf extra: pip install -e '.[gguf]' in a clone"
            )


def find_converter(given: StrPath | None) -> Path:
    """Return the converter's script, given the script, the folder that holds it, or nothing to search the PATH."""
    found = shutil.which(_CONVERTER, os.R_OK) if given is None else given
    script = Path(found or _CONVERTER)
    if script.is_dir():
        script /= _CONVERTER
    if found is None or script.suffix != ".py" or not script.is_file():
        raise FileNotFoundError(
            f"a model's tensors are written by llama.cpp's {_CONVERTER}, which is not "
            f"{'on the PATH' if given is None else f'at {given}'}. Clone https://github.com/ggml-org/llama.cpp "
            "and name that folder with --converter"
        )
    return script.resolve()


def write_vocabulary(encoder: SWEEncoder, settings: TokenizerSettings, output: Path) -> None:
    """Write a file with no tensors, which `llama-tokenize` can read."""
    from gguf import GGUFWriter

    metadata = tokenizer_metadata(encoder, settings)
    with staged_folder(output.parent) as stage:
        writer = GGUFWriter(stage / output.name, "llama")  # llama.cpp wants an architecture even here
        try:
            for method, value in metadata.items():
                getattr(writer, method)(value)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
        finally:
            writer.close()


def write_model(
    encoder: SWEEncoder, settings: TokenizerSettings, model: Model, output: Path, *, converter: Path, outtype: str
) -> None:
    """Write the model with its tokenizer. `outtype` is the converter's name for the tensors' number format."""
    job = {
        "architecture": model.architecture,
        "hyperparameters": model.hyperparameters,
        "metadata": model.metadata | tokenizer_metadata(encoder, settings, model.embeddings),
    }
    with staged_folder(output.parent) as stage:
        file = (stage / output.name).resolve()
        job_file = file.with_name("job.json")
        job_file.write_bytes(json.dumps(job).encode())
        # -P keeps the runner's own folder off the path.
        command: list[StrPath] = [sys.executable, "-P", "-X", "utf8", _RUNNER, job_file, converter]
        command += [model.folder.resolve(), "--outfile", file, "--outtype", outtype]
        environment = os.environ | {"TQDM_DISABLE": "1"}  # A progress bar would be drawn again below the error.
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False)
        job_file.unlink()
        if done.returncode or not file.is_file():
            said = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
            raise ExportError(
                f"{converter} failed on {model.folder}, so nothing was written: {said[-1]:.300}\n"
                "If the disk has room and the model loads in transformers, "
                "update llama.cpp and install what its converter requires"
            )
