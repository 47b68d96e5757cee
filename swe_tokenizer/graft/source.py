"""A model's folder or repository: which of its files a graft copies, patches and leaves out."""

import os
import re
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download

from ..saved import layout
from ..saved.settings import read_config
from .files import is_tokenizer_file
from .host import GraftError

CARD_FILE = "README.md"

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_COPY_OF_WEIGHTS = re.compile(
    r"(?!training_args\.bin).*\.(safetensors|bin|pth?|ckpt|h5|msgpack|ot|onnx(_data)?|gguf|tflite|mlmodel|npz|nemo)"
    r"(\.index\.json)?|params\.json|adapter_config\.json"
)
_MODULE_FOLDER = re.compile(r"\d+_\w+")  # as sentence-transformers names its 1_Pooling and 2_Dense


class Source:
    """Files are downloaded only when they are asked for."""

    def __init__(self, name: str) -> None:
        if os.path.isfile(name):
            raise NotADirectoryError(f"{name} is a file; give the folder that holds the model")
        self.name = name
        self._folder = Path(name) if os.path.isdir(name) else None
        try:
            self.files = _files_in(self._folder) if self._folder else sorted(list_repo_files(name))
        except Exception:  # the client's errors differ by version
            self._folder = _cached_folder(name)
            self.files = _files_in(self._folder)

    def path(self, file: str) -> Path:
        return self._folder / file if self._folder else Path(hf_hub_download(self.name, file))

    def config(self, file: str = layout.MODEL_CONFIG_FILE) -> dict[str, Any]:
        return read_config(self.path(file)) if file in self.files else {}

    def weights(self) -> list[str]:
        """The files that transformers would load: the shards, and then their index if they have one."""
        first = next((name for name in _WEIGHTS if name in self.files), None)
        if first is None or layout.MODEL_CONFIG_FILE not in self.files:
            raise FileNotFoundError(
                f"{self.name} holds no model; name a folder with its weights, or graft a tokenizer alone with "
                "swe-tokenizer graft --tokenizer-only"
            )
        shards = sorted(set(self.config(first).get("weight_map", {}).values())) if first.endswith(".json") else []
        if missing := [shard for shard in shards if shard not in self.files or "/" in shard]:
            raise GraftError(f"{self.name} lacks the shard {missing[0]!r}; fetch the whole model")
        return [*shards, first]

    def left_out(self, weights: list[str]) -> list[str]:
        """The files that hold the old vocabulary or another copy of the weights, with the subfolders of such files."""

        def is_stale(name: str) -> bool:
            return bool(_COPY_OF_WEIGHTS.fullmatch(name)) or layout.is_vocabulary(name)

        stale_folders = {file.partition("/")[0] for file in self.files if "/" in file and is_stale(Path(file).name)}
        stale_folders = {folder for folder in stale_folders if not _MODULE_FOLDER.fullmatch(folder)}
        others = [file for file in self.files if file not in weights and not is_tokenizer_file(file)]
        return [file for file in others if (file.partition("/")[0] in stale_folders if "/" in file else is_stale(file))]


def _files_in(folder: Path) -> list[str]:
    """Without hidden folders, such as those of git and of the Hub's client."""
    found = []
    for home, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(home, name).relative_to(folder).as_posix() for name in names]
    return sorted(found)


def _cached_folder(name: str) -> Path:
    try:
        return Path(snapshot_download(name, local_files_only=True))
    except Exception:
        raise FileNotFoundError(
            f"{name}: no folder or Hub repository was found by this name. Check the spelling and the connection; "
            "for a private or gated repository, run hf auth login"
        ) from None
