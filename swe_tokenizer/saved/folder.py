"""A saved tokenizer as one value, and the one place where it is read from files and turned into them."""

import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ..added.table import AddedTokens, content_of
from ..basics.files import StrPath, read_text, write_files
from ..encoder import SWEEncoder
from ..vocabulary import EmojiTable, Vocabulary
from ..vocabulary.names import DEFAULT_TOKEN_STRINGS
from ..vocabulary.normalization import Normalization
from . import agreement, classes, layout, recovery
from .settings import ROLES, folder_version, read_settings, with_own_pad_token

# Keys of a configuration, and arguments of `from_pretrained`, that are about the load and not about the tokenizer.
_NOT_OPTIONS = (
    *("tokenizer_class", "auto_map", "swe_format", "swe_checksums", "init_inputs", "backend", "is_local", "compat"),
    *("tokenizer_file", "special_tokens_map_file", "vocab_file", "emoji_file", "special_tokens_pattern", "use_fast"),
    *("token", "use_auth_token", "cache_dir", "local_files_only", "trust_remote_code", "from_slow", "device_map"),
    *("files_loaded", "_commit_hash", "_is_local", "name_or_path", "swe_vocabulary", "_as_saved", "_from_auto"),
    *("_from_pipeline", "subfolder", "revision", "code_revision", "proxies", "force_download", "resume_download"),
)


@dataclass(frozen=True)
class SavedFolder:
    """All that a tokenizer's folder holds. A bare vocabulary is one with no settings."""

    encoder: SWEEncoder
    # As in tokenizer_config.json, except that `tokenizer_class` is the class to load as.
    settings: dict[str, Any] = field(default_factory=dict)
    templates: dict[str, str] = field(default_factory=dict)  # the chat templates that have files, by name
    exported: bytes | None = None  # tokenizer.json

    @classmethod
    def read(cls, folder: Path, replacements: Mapping[str, Any]) -> Self:
        """Read a folder, whichever class and version of transformers wrote it, and check that its files agree.

        `replacements` may give a `vocab_file`, an `emoji_file` or a `compat` to use in place of the folder's.
        """
        settings = read_settings(folder)
        normalization = Normalization(*(bool(settings.get(name)) for name in Normalization._fields))
        encoder = _read_encoder(folder, settings, replacements).with_normalization(normalization)
        settings = with_own_pad_token(settings, encoder.vocabulary)

        exported, exported_file = None, folder / layout.TOKENIZER_FILE
        if exported_file.is_file() and not replacements:
            exported = exported_file.read_bytes()
            agreement.check(encoder, settings, exported, exported_file)
        if our_class := classes.our_class(settings):
            settings["tokenizer_class"] = our_class
        return cls(encoder, settings, _read_templates(folder), exported)

    @property
    def cleans(self) -> bool:
        return bool(self.settings.get("do_clean_text"))

    @property
    def lowercases(self) -> bool:
        return bool(self.settings.get("do_lower_case"))

    @property
    def is_unexportable(self) -> bool:
        """Whether this package had to save the folder without a tokenizer.json."""
        return "swe_format" in self.settings and "swe_checksums" not in self.settings

    def with_settings(self, given: Mapping[str, bool]) -> Self:
        """Return the folder with other values of `fold_width` or `fold_variants`."""
        if not given:
            return self
        encoder = self.encoder.with_normalization(self.encoder.normalization._replace(**given))
        return replace(self, encoder=encoder, settings={**self.settings, **given})

    def keeps_vocabulary_of(self, old: "SavedFolder | None") -> bool:
        """Whether this folder has the vocabulary of `old`, or an extension of it."""
        if old is None:
            return False
        vocabulary, earlier = self.encoder.vocabulary, old.encoder.vocabulary
        starts_alike = vocabulary.entries[: len(earlier)] == earlier.entries
        has_same_emoji = self.encoder.emoji.text == old.encoder.emoji.text
        return starts_alike and has_same_emoji and vocabulary.compat == earlier.compat

    def added_tokens(self) -> AddedTokens:
        added = AddedTokens(self.encoder, self.settings.get("token_strings", DEFAULT_TOKEN_STRINGS))
        roles = {content_of(self.settings.get(role)) for role in ROLES}
        added.restore(self.settings.get("added_tokens_decoder", {}), roles)
        return added

    def constructor_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments of a tokenizer class. Those that were `given` to `from_pretrained` win over the settings."""
        options = dict(self.settings)
        if given.get("style", options.get("style")) != options.get("style"):
            options.pop("model_input_names", None)
        if self.templates:
            is_single = list(self.templates) == ["default"]
            options["chat_template"] = self.templates["default"] if is_single else self.templates
        return {name: value for name, value in {**options, **given}.items() if name not in _NOT_OPTIONS}

    def files(self) -> dict[str, bytes]:
        """The content of each file, by its path within the folder."""
        files = vocabulary_files(self.encoder)
        files[layout.CLASS_FILE] = classes.CLASS_CODE.encode()
        settings = self.settings | {"swe_format": folder_version(self.encoder.vocabulary, self.settings)}
        settings |= classes.class_settings(self.settings["tokenizer_class"], is_exported=bool(self.exported))
        if self.exported:
            files[layout.TOKENIZER_FILE] = self.exported
            settings["swe_checksums"] = agreement.checksums(self.encoder, settings, self.exported)
            settings[recovery.SPARE_COPY_KEY] = recovery.spare_copy(self.encoder)
        for name, template in self.templates.items():
            files[_template_file(name)] = template.encode()
        files[layout.CONFIG_FILE] = (json.dumps(settings, indent=2, sort_keys=True, ensure_ascii=False) + "\n").encode()
        return dict(sorted(files.items()))

    def write(self, folder: StrPath, prefix: str = "") -> tuple[str, ...]:
        """Write the files with `prefix` before each name, and return their paths.

        Files that loaders would read with or in place of these are set aside under other names. So is a chat template
        if the tokenizer has its own, or if it was written for another vocabulary.
        """
        files = {prefix + name: content for name, content in self.files().items()}
        paths = [*Path(folder).glob("*"), *Path(folder, prefix + layout.TEMPLATE_FOLDER).glob("*")]
        names = [path.relative_to(folder).as_posix() for path in sorted(paths) if path.is_file()]
        earlier = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
        templates = list(filter(layout.is_template, earlier))
        in_the_way = [name for name in earlier if layout.is_superseded(name) or layout.is_foreign(name)]
        if templates and not self._keeps_templates(Path(folder), earlier):
            in_the_way += templates

        renamed = {prefix + name: layout.backup_name(prefix + name, names) for name in in_the_way}
        renamed = {name: backup for name, backup in renamed.items() if name not in files}
        copies = {}
        for name in (prefix + name for name in templates if prefix + name in files):
            if (content := Path(folder, name).read_bytes()) != files[name]:
                renamed[name] = layout.backup_name(name, names)
                copies[renamed[name]] = content
        write_files(folder, files | copies, renamed, last=prefix + layout.CONFIG_FILE)
        if renamed:
            warnings.warn(
                f"{folder} held files of an earlier tokenizer, which were set aside: "
                f"{', '.join(f'{old} to {new}' for old, new in renamed.items())}",
                stacklevel=3,
            )
        return tuple(str(Path(folder, name)) for name in files)

    def _keeps_templates(self, folder: Path, names: list[str]) -> bool:
        """Whether the templates in `folder`, which has these files, go on to serve this tokenizer."""
        if self.templates or "chat_template" in self.settings:  # loaders would mix them with its own
            return False
        if not any(map(layout.is_vocabulary, names)):
            return True
        with suppress(ValueError, OSError), warnings.catch_warnings(action="ignore"):
            return self.keeps_vocabulary_of(SavedFolder.read(folder, {}))
        return False


def vocabulary_files(encoder: SWEEncoder) -> dict[str, bytes]:
    files = {layout.VOCAB_FILE: encoder.vocabulary.text.encode()}
    if encoder.vocabulary.rules.uses_emoji_table:
        files[layout.EMOJI_FILE] = encoder.emoji.text.encode()
    return files


def write_vocabulary(encoder: SWEEncoder, folder: StrPath, prefix: str) -> tuple[str, ...]:
    return write_files(folder, {prefix + name: content for name, content in vocabulary_files(encoder).items()})


def _read_encoder(folder: Path, settings: dict[str, Any], replacements: Mapping[str, Any]) -> SWEEncoder:
    vocab_file, emoji_file = replacements.get("vocab_file"), replacements.get("emoji_file")
    has_neither = not (folder / layout.VOCAB_FILE).exists() and not (folder / layout.EMOJI_FILE).exists()
    if has_neither and not replacements and (recovered := recovery.recover(settings, folder)):
        return recovered
    compat = replacements.get("compat", settings["compat"])
    try:
        vocabulary = Vocabulary.read(vocab_file or _required(folder, layout.VOCAB_FILE), compat)
    except ValueError as error:
        raise ValueError(f"{error}{recovery.leftover_advice(settings)}") from None
    if not vocabulary.rules.uses_emoji_table:
        return SWEEncoder(vocabulary)
    return SWEEncoder(vocabulary, EmojiTable.read(emoji_file or _required(folder, layout.EMOJI_FILE)))


def _required(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        raise FileNotFoundError(
            f"{folder} has no {name}. If it is an SWE tokenizer's folder, copy {layout.VOCAB_FILE} into it from the "
            f"folder that this package saved, and {layout.EMOJI_FILE} too if that folder has one"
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
