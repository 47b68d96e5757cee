"""Saving, pushing and loading, for both classes."""

import os
import warnings
from json import JSONDecodeError
from pathlib import Path
from typing import Any, ClassVar, Self

from ..basics.files import StrPath, write_files
from ..saved import SavedFolder, agreement, layout
from ..saved.folder import vocabulary_files
from ..vocabulary import GPTSAN_JAPANESE
from . import styles
from .base import SWETokenizerBase
from .to_folder import to_folder

# Keys of a configuration, and arguments of `from_pretrained`, that are about the load and not about the tokenizer.
_NOT_OPTIONS = (
    *("tokenizer_class", "auto_map", "swe_format", "swe_checksums", "init_inputs", "backend", "is_local", "compat"),
    *("tokenizer_file", "special_tokens_map_file", "vocab_file", "emoji_file", "special_tokens_pattern", "use_fast"),
    *("token", "use_auth_token", "cache_dir", "local_files_only", "trust_remote_code", "from_slow", "device_map"),
    *("files_loaded", "_commit_hash", "_is_local", "name_or_path", "swe_vocabulary", "_as_saved", "_from_auto"),
    *("_from_pipeline", "subfolder", "revision", "code_revision", "proxies", "force_download", "resume_download"),
)
# The options that decide what is put around a text.
_FRAME_OPTIONS = ("style", "add_bos_token", "add_eos_token", "bos_token", "eos_token", "cls_token", "sep_token")


class StoredTokenizer(SWETokenizerBase):
    """Replaces the saving and loading of transformers, which differ by version, with those of `SavedFolder`."""

    # What transformers fetches from the Hub for us, beside the files that every tokenizer has.
    vocab_files_names: ClassVar[dict[str, str]] = {
        "vocab_file": layout.VOCAB_FILE,
        "emoji_file": layout.EMOJI_FILE,
        "model_config_file": layout.MODEL_CONFIG_FILE,
    }

    def save_pretrained(
        self,
        save_directory: StrPath,
        legacy_format: bool | None = None,  # noqa: FBT001 (these four are positional in transformers)
        filename_prefix: str | None = None,
        push_to_hub: bool = False,  # noqa: FBT001, FBT002
        *,
        portable: bool | None = None,
        **kwargs: Any,
    ) -> tuple[str, ...]:
        """Write all that both classes need, and return the files' paths. A failure leaves earlier files whole.

        The folder loads as this class wherever the package has been imported, and elsewhere as the stock fast class of
        transformers. With `portable=True` it always loads as that class. A `dropout` setting is not saved. What
        `push_to_hub` sends is portable unless `portable=False`.
        """
        self._warn_of_unsaved_changes()
        jinja_files = kwargs.get("save_jinja_files", True)
        saved = to_folder(self, portable=bool(portable), jinja_files=jinja_files)
        files = saved.write(save_directory, _with_dash(filename_prefix))
        if push_to_hub:
            kwargs["portable"] = portable is not False
            self.push_to_hub(kwargs.pop("repo_id", None) or Path(save_directory).resolve().name, **kwargs)
        return files

    def push_to_hub(self, repo_id: str, *, portable: bool = True, **kwargs: Any) -> Any:
        """Publish the tokenizer and a card in one commit, and return the commit's URL. An existing README is kept.

        The repository is created if need be, and loads without this package unless `portable=False`. The other
        options are those of transformers: `private`, `token`, `commit_message`, `commit_description`, `revision`,
        `create_pr` and `tags`. A push that would break the repository's model, or that is `private` to a public
        repository, is refused.
        """
        from .hub.push import push

        self._warn_of_unsaved_changes()
        for only_for_models in ("max_shard_size", "safe_serialization", "use_temp_dir"):
            kwargs.pop(only_for_models, None)
        if (old_style_token := kwargs.pop("use_auth_token", None)) is not None and kwargs.get("token") is None:
            kwargs["token"] = old_style_token
        pushed = push(self, repo_id, portable=portable, **kwargs)
        if pushed.removed:
            warnings.warn(f"{repo_id}: {pushed.removal_note}", stacklevel=2)
        return pushed.commit

    def save_vocabulary(self, save_directory: StrPath, filename_prefix: str | None = None) -> tuple[str, ...]:
        """Write only vocab.txt and, unless the vocabulary is lossless, emoji.json."""
        files = vocabulary_files(self.swe_encoder)
        return write_files(save_directory, {_with_dash(filename_prefix) + name: files[name] for name in files})

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: StrPath, *init_inputs: Any, **kwargs: Any) -> Self:
        """Load a folder or Hub repository saved by either class, by GPTNeoXJapaneseTokenizer or by GPTSAN's class."""
        source = pretrained_model_name_or_path
        # `_class_to_load` reads these two. Only as arguments do they get through transformers to it.
        caller = {"_as_saved": kwargs.get("_from_auto"), "use_fast": _wants_fast_class(kwargs)}
        folder = Path(source, kwargs.get("subfolder") or "")
        try:
            if os.path.isdir(source):
                tokenizer: Self = cls._from_folder(folder, source, kwargs | caller)
            else:  # transformers fetches the files, and calls `_from_pretrained`
                tokenizer = super().from_pretrained(source, *init_inputs, **kwargs | caller)
        except (JSONDecodeError, UnicodeDecodeError) as error:  # from transformers, which reads this file first
            raise ValueError(f"{folder / layout.CONFIG_FILE}: not JSON in UTF-8: {error}") from None
        except RecursionError:
            raise ValueError(f"{folder / layout.CONFIG_FILE}: JSON nested too deeply; save the folder again") from None
        return tokenizer

    @classmethod
    def _from_pretrained(cls, found: dict[str, str | None], source: StrPath, *_: Any, **given: Any) -> Any:
        """`found` has the local path, or None, of each file of a Hub repository. They are all in one folder."""
        folder = next((Path(path).parent for path in found.values() if path), Path(source))
        return cls._from_folder(folder, source, given)

    @classmethod
    def _from_folder(cls, folder: Path, source: StrPath, given: dict[str, Any]) -> Any:
        replacements = {name: value for name, value in given.items() if name in ("vocab_file", "emoji_file", "compat")}
        saved = SavedFolder.read(folder, replacements)
        if saved.settings["compat"] == GPTSAN_JAPANESE and "swe_format" not in saved.settings:
            warnings.warn(
                f"{source}: GPTSAN's own class wraps each text as <|startoftext|>prefix<|segmenter|>text. This one "
                "keeps its ids but adds nothing, so type those two tokens where the model expects them.",
                stacklevel=3,
            )
        chosen = cls._class_to_load(saved, given)
        options = _constructor_options(saved, given)
        try:
            tokenizer = chosen(folder / layout.VOCAB_FILE, **options, _encoder=saved.encoder, name_or_path=str(source))
        except ValueError as error:
            error.args = (f"{source}: {error}",)
            raise
        if saved.exported and given.keys().isdisjoint(_FRAME_OPTIONS):
            agreement.check_frame(styles.post_processor(tokenizer), saved.exported, folder)
        return tokenizer

    @classmethod
    def _class_to_load(cls, saved: SavedFolder, given: dict[str, Any]) -> Any:
        ours = {each.__name__: each for each in StoredTokenizer.__subclasses__()}
        if cls not in ours.values():  # a user's subclass
            return cls
        if given["use_fast"] and not saved.is_unexportable:
            return ours["SWETokenizerFast"]
        # AutoTokenizer adds or strips "Fast" as it sees fit, so the class that it called may not be the one that saved.
        return ours.get(str(saved.settings.get("tokenizer_class")), cls) if given["_as_saved"] else cls


def _wants_fast_class(given: dict[str, Any]) -> bool:
    """The question-answering pipelines need overflow windows."""
    return given.get("use_fast") is True or str(given.get("_from_pipeline")).endswith("question-answering")


def _with_dash(filename_prefix: str | None) -> str:
    return f"{filename_prefix}-" if filename_prefix else ""


def _constructor_options(saved: SavedFolder, given: dict[str, Any]) -> dict[str, Any]:
    options = dict(saved.settings)
    if given.get("style", options.get("style")) != options.get("style"):
        options.pop("model_input_names", None)
    if saved.templates:
        is_single = list(saved.templates) == ["default"]
        options["chat_template"] = saved.templates["default"] if is_single else saved.templates
    return {name: value for name, value in (options | given).items() if name not in _NOT_OPTIONS}
