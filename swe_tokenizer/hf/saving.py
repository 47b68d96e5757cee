"""Writing a tokenizer's folder, in one form that transformers 4.57 and 5 both read. docs/formats.md describes it."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..basics.files import StrPath, staged_folder
from ..encoder import SWEEncoder
from ..saved.added import content_of
from ..saved.settings import CONFIG_FILE, FOLDER_VERSION, ROLES, TOKENIZER_FILE, read_config
from ..saved.sources import EMOJI_FILE, VOCAB_FILE
from . import styles, versions

if TYPE_CHECKING:
    from .base import SWETokenizerBase

TEMPLATE_FOLDER = "additional_chat_templates"
TARGET_KEY = "swe_target"  # set by `convert --target js`, and kept by later saves
_SHIM_MODULE = "tokenization_swe"
# Files that an earlier save may have left, and that would contradict this one.
SUPERSEDED = (
    TOKENIZER_FILE,
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    f"{_SHIM_MODULE}.py",
)
_SETTINGS = (
    *("style", "compat", "do_clean_text", "add_bos_token", "add_eos_token", "model_max_length", "model_input_names"),
    *("padding_side", "truncation_side", "split_special_tokens", "clean_up_tokenization_spaces"),
)
# Constructor arguments that describe one load or one version of transformers, or whose live values are written.
_UNSAVED = (
    *("name_or_path", "backend", "is_local", "files_loaded", "chat_template", "added_tokens_decoder"),
    *("additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens", *ROLES),
)
_unexportable: set[str] = set()  # the reasons that have been warned of


def export(tokenizer: "SWETokenizerBase", clean: bool, target: str = "rust") -> dict[str, Any]:
    """The content of the tokenizer's tokenizer.json, except for what its style puts around a text."""
    from ..export import ExportError, build_tokenizer_json

    added, vocabulary = tokenizer._added, tokenizer.swe_encoder.vocabulary
    for token in added.by_content.values():
        if token.id != vocabulary.token_ids.get(token.content, max(token.id, added.rows)):
            raise ExportError(
                f"the added token {token.content!r} has id {token.id}, but tokenizer.json allows one string per id and "
                "one id per string, and the vocabulary already uses one of the two; use SWETokenizer"
            )
    entries = [{"id": token.id, **token.flags} for token in sorted(added.by_content.values())]
    return build_tokenizer_json(tokenizer.swe_encoder, clean=clean, added_tokens=entries, target=target)


def save_vocabulary(encoder: SWEEncoder, folder: StrPath, prefix: str | None) -> tuple[str, ...]:
    with staged_folder(folder) as stage:
        names = _write(stage, _vocabulary_files(encoder), prefix)
    return tuple(str(Path(folder, name)) for name in names)


def save(tokenizer: "SWETokenizerBase", folder: StrPath, prefix: str | None, portable: bool) -> tuple[str, ...]:
    files = _vocabulary_files(tokenizer.swe_encoder)
    config = _config(tokenizer, portable)
    if exported := _exported_file(tokenizer, portable):
        files[TOKENIZER_FILE] = exported
        config["swe_checksums"] = checksums(tokenizer.swe_encoder, exported, config)
    if _model_overrules_class(folder):
        _add_auto_map(config, files)
    with staged_folder(folder) as stage:
        config, _ = tokenizer.save_chat_templates(str(stage), config, prefix, True)
        files[CONFIG_FILE] = (json.dumps(config, indent=2, sort_keys=True, ensure_ascii=False) + "\n").encode()
        _write(stage, files, prefix)
        written = sorted(file.relative_to(stage) for file in stage.rglob("*") if file.is_file())
    templates = Path(folder, _prefixed(TEMPLATE_FOLDER, prefix)).glob("*.jinja")
    for stale in [*(Path(folder, _prefixed(name, prefix)) for name in SUPERSEDED), *templates]:
        if stale.relative_to(folder) not in written:
            stale.unlink(missing_ok=True)
    return tuple(str(Path(folder, name)) for name in written)


def checksums(encoder: SWEEncoder, exported: bytes, config: dict[str, Any]) -> dict[str, str]:
    """What lets a later load see at once that tokenizer.json still belongs to the vocabulary and the settings."""
    settings = json.dumps([bool(config.get("do_clean_text")), sorted(added_contents(config).items())])
    return {
        "vocabulary": encoder.checksum,
        "settings": hashlib.sha256(settings.encode()).hexdigest(),
        TOKENIZER_FILE: hashlib.sha256(exported).hexdigest(),
    }


def added_contents(config: dict[str, Any]) -> dict[int, str]:
    return {int(id_): content_of(token) for id_, token in config["added_tokens_decoder"].items()}


def _prefixed(name: str, prefix: str | None) -> str:
    return f"{prefix}-{name}" if prefix else name


def _write(stage: Path, files: dict[str, bytes], prefix: str | None) -> list[str]:
    for name, content in files.items():
        (stage / _prefixed(name, prefix)).write_bytes(content)
    return [_prefixed(name, prefix) for name in files]


def _vocabulary_files(encoder: SWEEncoder) -> dict[str, bytes]:
    return {VOCAB_FILE: encoder.vocabulary.text.encode(), EMOJI_FILE: encoder.emoji.text.encode()}


def _exported_file(tokenizer: "SWETokenizerBase", portable: bool) -> bytes | None:
    from ..export import ExportError

    try:
        content = export(tokenizer, tokenizer.do_clean_text, tokenizer.init_kwargs.get(TARGET_KEY, "rust"))
    except ExportError as error:
        if portable:
            raise
        if str(error) not in _unexportable:
            _unexportable.add(str(error))
            warnings.warn(f"saved without tokenizer.json, so it loads only as SWETokenizer: {error}", stacklevel=4)
        return None
    content = content | {"post_processor": styles.post_processor(tokenizer)}
    if tokenizer.is_fast:
        tokenizer._refresh_frames()
        if json.loads(tokenizer.backend_tokenizer.post_processor.__getstate__()) != content["post_processor"]:
            warnings.warn(
                "the post-processor set on backend_tokenizer is not saved; use style, add_bos_token or add_eos_token",
                stacklevel=4,
            )
    return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode()


def _config(tokenizer: "SWETokenizerBase", portable: bool) -> dict[str, Any]:
    config = {name: value for name, value in tokenizer.init_kwargs.items() if name not in _UNSAVED and _is_json(value)}
    config |= {name: getattr(tokenizer, name) for name in _SETTINGS}
    config |= {name: value for name in versions.OPTIONAL_SETTINGS if (value := getattr(tokenizer, name, None))}
    if tokenizer._processor_class:
        config["processor_class"] = tokenizer._processor_class

    listed, named = versions.special_tokens_of(tokenizer)
    for role, token in named.items():
        if tokenizer._find_id(token) is None:
            raise ValueError(f"{role} is {token!r}, which has no id; add it with add_special_tokens before saving")
        if token not in tokenizer._added.by_content:
            warnings.warn(
                f"{role} is the ordinary token {token!r}. Loading makes it special, which changes the ids of text "
                "that holds it; choose a control token, or set it with add_special_tokens",
                stacklevel=4,
            )
    if tokenizer.style == "bert":  # they have no effect there, and loading refuses them
        config |= {"add_bos_token": False, "add_eos_token": False}
    if portable:  # the stock class knows only the special tokens that the configuration lists
        listed = [token for token in tokenizer.all_special_tokens if token not in named.values()]
    # A role that was unset stays unset.
    config |= dict.fromkeys(styles.default_roles(tokenizer.swe_encoder.vocabulary, tokenizer.style))
    config |= {role: named.pop(role) for role in ROLES if role in named}
    config |= {"additional_special_tokens": listed, "extra_special_tokens": named}
    config["added_tokens_decoder"] = {id_: token.flags for id_, token in tokenizer._added.by_id.items()}
    config["tokenizer_class"] = versions.GENERIC_CLASS if portable else type(tokenizer).__name__
    config["swe_format"] = FOLDER_VERSION
    return config


def _is_json(value: object) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True


def _model_overrules_class(folder: StrPath) -> bool:
    try:
        return str(read_config(Path(folder, "config.json")).get("model_type")) in versions.OVERRULING_MODEL_TYPES
    except ValueError:  # the model's file is not ours to judge
        return False


def _add_auto_map(config: dict[str, Any], files: dict[str, bytes]) -> None:
    """Make AutoTokenizer respect the folder's class. The module is only run for those who pass trust_remote_code."""
    name = config["tokenizer_class"]
    if name == versions.GENERIC_CLASS:
        code = f"from transformers import {name}\n\n\nclass SWEPortableTokenizer({name}):\n    pass\n"
        name = "SWEPortableTokenizer"
    else:
        name = "SWETokenizerFast" if name.endswith("Fast") else "SWETokenizer"
        code = f"from swe_tokenizer import {name}\n"
    files[f"{_SHIM_MODULE}.py"] = code.encode()
    config["auto_map"] = {"AutoTokenizer": [f"{_SHIM_MODULE}.{name}", None]}
