"""What a repository holds before a push: its files, its model's config and its tokenizer."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from huggingface_hub.errors import RevisionNotFoundError

from ..saved import SavedFolder, layout
from ..saved.settings import read_config

_FILES_TO_READ = (
    *(layout.VOCAB_FILE, layout.EMOJI_FILE, layout.TOKENIZER_FILE, layout.CONFIG_FILE),
    *(layout.MODEL_CONFIG_FILE, layout.SPECIAL_TOKENS_FILE, layout.ADDED_TOKENS_FILE),
)
_WEIGHTS_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".h5", ".msgpack", ".onnx", ".gguf")


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str | None  # the one that a commit builds on, which for a new branch is the default one
    files: list[str]
    model_config: dict[str, Any]
    tokenizer: SavedFolder | None  # None if it has no tokenizer, or one that is not SWE
    templates: dict[str, bytes]  # the files of its chat templates

    @property
    def has_model(self) -> bool:
        return any(name == layout.MODEL_CONFIG_FILE or name.endswith(_WEIGHTS_SUFFIXES) for name in self.files)

    @property
    def has_tokenizer(self) -> bool:
        return any(map(layout.is_vocabulary, self.files))


def read_repository(api: HfApi, name: str, revision: str | None) -> Repository:
    base, files = _list_files(api, name, revision)
    templates = [file for file in files if layout.is_template(file)]
    others = [file for file in files if file in _FILES_TO_READ]
    with tempfile.TemporaryDirectory() as cache:
        fetched = {
            file: Path(api.hf_hub_download(name, file, revision=base, local_dir=cache)) for file in templates + others
        }
        model_config, tokenizer = {}, None
        with suppress(ValueError):  # a config that is not JSON says nothing about the model
            model_config = read_config(Path(cache, layout.MODEL_CONFIG_FILE))
        with suppress(ValueError, FileNotFoundError):
            tokenizer = SavedFolder.read(Path(cache), {})
        contents = {file: fetched[file].read_bytes() for file in templates}
    return Repository(name, base, files, model_config, tokenizer, contents)


def _list_files(api: HfApi, name: str, revision: str | None) -> tuple[str | None, list[str]]:
    try:
        return revision, api.list_repo_files(name, revision=revision)
    except RevisionNotFoundError:
        if revision is None:  # a repository with no commit yet
            return None, []
        if revision.startswith("refs/"):
            raise
        return _list_files(api, name, None)
