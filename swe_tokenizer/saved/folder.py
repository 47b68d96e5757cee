"""A saved tokenizer as one value, and the one place where it is read from files and turned into them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..basics.files import StrPath, read_text, write_files
from ..encoder import SWEEncoder
from . import agreement, layout
from .added import AddedTokens, content_of
from .settings import FOLDER_VERSION, ROLES, read_settings


@dataclass(frozen=True)
class SavedFolder:
    """All that a tokenizer's folder holds. A bare vocabulary is one with no settings."""

    encoder: SWEEncoder
    settings: dict[str, Any] = field(default_factory=dict)  # as in tokenizer_config.json
    templates: dict[str, str] = field(default_factory=dict)  # the chat templates that have files, by name
    exported: bytes | None = None  # tokenizer.json
    class_code: str | None = None  # the module that an `auto_map` in the settings points to

    @classmethod
    def read(cls, folder: Path, replacements: Mapping[str, Any]) -> Self:
        """Read a folder, whichever class and version of transformers wrote it, and check that its files agree.

        `replacements` may give a `vocab_file`, an `emoji_file` or a `compat` to use in place of the folder's.
        """
        settings = read_settings(folder)
        vocab_file = replacements.get("vocab_file") or _required(folder, layout.VOCAB_FILE)
        emoji_file = replacements.get("emoji_file") or _required(folder, layout.EMOJI_FILE)
        encoder = SWEEncoder.from_files(vocab_file, emoji_file, compat=replacements.get("compat", settings["compat"]))

        exported, exported_file = None, folder / layout.TOKENIZER_FILE
        if exported_file.is_file() and not replacements:
            exported = exported_file.read_bytes()
            agreement.check(encoder, settings, exported, exported_file)
        return cls(encoder, settings, _read_templates(folder), exported)

    @property
    def cleans(self) -> bool:
        return bool(self.settings.get("do_clean_text"))

    def added_tokens(self) -> AddedTokens:
        added = AddedTokens(self.encoder)
        roles = {content_of(self.settings.get(role)) for role in ROLES}
        added.restore(self.settings.get("added_tokens_decoder", {}), roles)
        return added

    def files(self) -> dict[str, bytes]:
        """The content of each file, by its path within the folder."""
        files = vocabulary_files(self.encoder)
        settings = self.settings | {"swe_format": FOLDER_VERSION}
        if self.exported:
            files[layout.TOKENIZER_FILE] = self.exported
            settings["swe_checksums"] = agreement.checksums(self.encoder, settings, self.exported)
        if self.class_code:
            files[layout.CLASS_FILE] = self.class_code.encode()
        for name, template in self.templates.items():
            files[_template_file(name)] = template.encode()
        files[layout.CONFIG_FILE] = (json.dumps(settings, indent=2, sort_keys=True, ensure_ascii=False) + "\n").encode()
        return dict(sorted(files.items()))

    def write(self, folder: StrPath, prefix: str = "") -> tuple[str, ...]:
        """Write the files with `prefix` before each name, remove those that they supersede, and return their paths."""
        files = {prefix + name: content for name, content in self.files().items()}
        written = write_files(folder, files)
        for path in [*Path(folder).iterdir(), *Path(folder, prefix + layout.TEMPLATE_FOLDER).glob("*")]:
            name = path.relative_to(folder).as_posix()
            if name not in files and name.startswith(prefix) and layout.is_superseded(name.removeprefix(prefix)):
                path.unlink()
        return written


def vocabulary_files(encoder: SWEEncoder) -> dict[str, bytes]:
    return {layout.VOCAB_FILE: encoder.vocabulary.text.encode(), layout.EMOJI_FILE: encoder.emoji.text.encode()}


def _required(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        raise FileNotFoundError(
            f"{folder} has no {name}; an SWE tokenizer's folder holds {layout.VOCAB_FILE} and {layout.EMOJI_FILE}"
        )
    return folder / name


def _template_file(name: str) -> str:
    if Path(name).name != name:
        raise ValueError(f"the chat template's name {name!r:.60} cannot be a file's name; rename it")
    return layout.TEMPLATE_FILE if name == "default" else f"{layout.TEMPLATE_FOLDER}/{name}.jinja"


def _read_templates(folder: Path) -> dict[str, str]:
    paths = {"default": folder / layout.TEMPLATE_FILE}
    paths |= {path.stem: path for path in sorted((folder / layout.TEMPLATE_FOLDER).glob("*.jinja"))}
    return {name: read_text(path, "chat template") for name, path in paths.items() if path.is_file()}
