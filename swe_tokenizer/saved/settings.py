"""A saved folder's settings, read and checked, whichever class and version of transformers wrote them."""

import json
import math
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from ..added.table import content_of
from ..basics.files import StrPath, check_not_notice, read_text
from ..rules import END_TOKEN, START_TOKEN
from ..vocabulary import COMPATS, GPT_NEOX_JAPANESE, GPTSAN_JAPANESE, Vocabulary
from .layout import ADDED_TOKENS_FILE, CONFIG_FILE, MODEL_CONFIG_FILE, SPECIAL_TOKENS_FILE, TOKENIZER_FILE

_VERSIONS = (1, 2, 3)  # stored in tokenizer_config.json as "swe_format"
EDITS_KEY = "swe_backend"  # the post-processor and the decoder, where a program has replaced them
# Settings that an earlier release would ignore, and the version that each makes a folder. They are saved only in use.
LATER_SETTINGS = {"token_strings": 2, "do_lower_case": 2, "fold_width": 3, "fold_variants": 3, EDITS_KEY: 3}
# With these names a portable folder lists its unnamed special tokens, where a plain list would be lost.
LISTED_TOKEN_PREFIX = "swe_listed_"

_COMPAT_OF_CLASS = {"GPTNeoXJapaneseTokenizer": GPT_NEOX_JAPANESE, "GPTSanJapaneseTokenizer": GPTSAN_JAPANESE}
_COMPAT_OF_MODEL = {"gpt_neox_japanese": GPT_NEOX_JAPANESE, "gptsan-japanese": GPTSAN_JAPANESE}

_NO_TOKEN = "<|nottoken|>"

ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")

# What the classes of transformers assume where a folder of theirs is silent.
_LEGACY_ROLES = {
    GPT_NEOX_JAPANESE: {
        "bos_token": START_TOKEN,
        "eos_token": END_TOKEN,
        "unk_token": END_TOKEN,
        "pad_token": END_TOKEN,
    },
    GPTSAN_JAPANESE: {
        "bos_token": START_TOKEN,
        "eos_token": END_TOKEN,
        "unk_token": _NO_TOKEN,
        "pad_token": "<|separator|>",
        "sep_token": "<|segmenter|>",
    },
}


class _SavedToken(TypedDict):
    content: str
    special: NotRequired[bool]
    lstrip: NotRequired[bool]
    rstrip: NotRequired[bool]
    single_word: NotRequired[bool]


class _NamedTemplate(TypedDict):
    name: str
    template: str


_Token = str | _SavedToken


class _Settings(TypedDict, total=False):
    """The types of the settings that matter. Unchecked, a hand-written "false" would switch cleaning on."""

    style: str
    compat: str | None
    token_strings: Literal["tags", "text"]
    do_lower_case: bool | None
    fold_width: bool | None
    fold_variants: bool | None
    do_clean_text: bool | None
    add_bos_token: bool | None
    add_eos_token: bool | None
    split_special_tokens: bool | None
    clean_up_tokenization_spaces: bool | None
    model_max_length: int | float | None
    model_input_names: list[str]
    chat_template: str | list[_NamedTemplate] | None
    added_tokens_decoder: dict[int, _Token]
    additional_special_tokens: list[_Token] | None
    extra_special_tokens: list[_Token] | dict[str, _Token] | None
    model_specific_special_tokens: dict[str, _Token] | None
    swe_checksums: dict[str, str]
    swe_vocabulary: dict[str, str]
    swe_target: str
    swe_backend: dict[Literal["post_processor", "decoder"], dict[str, Any] | None]


def _check_types(settings: dict[str, Any], source: StrPath) -> None:
    import msgspec

    roles = {name: value for name, value in settings.items() if name in ROLES}
    try:
        msgspec.convert(settings, _Settings, str_keys=True)
        msgspec.convert(roles, dict[str, _Token | None])
    except msgspec.ValidationError as error:
        raise ValueError(f"{Path(source, CONFIG_FILE)}: {error}; correct the file, or save the folder again") from None


def read_config(path: StrPath) -> dict[str, Any]:
    """Return the JSON object in a configuration file, or an empty one if there is no such file."""
    if not Path(path).is_file():
        return {}
    text = read_text(path, "JSON configuration file")
    check_not_notice(text, path)
    try:
        config = json.loads(text)
        json.dumps(config, ensure_ascii=False).encode()  # an escape can spell a lone surrogate
    except RecursionError:
        raise ValueError(f"{path}: JSON nested too deeply; save the folder again") from None
    except ValueError as error:
        raise ValueError(
            f"{path}, line {getattr(error, 'lineno', 1)}: not JSON ({error}); save the folder again"
        ) from None
    if not isinstance(config, dict):
        raise ValueError(f"{path}, line 1: not a JSON object; save the folder again")
    return config


def _saved_compat(config: dict[str, Any], model_config: dict[str, Any], source: StrPath) -> str | None:
    """Return the `compat` option that keeps a folder's ids, given its tokenizer's and its model's configuration."""
    if "swe_format" in config:
        if not isinstance(config["swe_format"], int | float):
            raise ValueError(f"{Path(source, CONFIG_FILE)}: swe_format must be a number; correct the file")
        if config["swe_format"] not in _VERSIONS:
            raise ValueError(
                f"{source}: saved in format {config['swe_format']!r:.20}, but this release reads formats up to "
                f"{_VERSIONS[-1]}; upgrade swe-tokenizer"
            )
        compat: str | None = config.get("compat")
        if compat is not None and str(compat) not in COMPATS:
            raise ValueError(f"{source}: unknown compat {compat!r:.60} in {CONFIG_FILE}; upgrade swe-tokenizer")
        return compat
    if class_name := config.get("tokenizer_class") or model_config.get("tokenizer_class"):
        return _COMPAT_OF_CLASS.get(str(class_name))
    return _COMPAT_OF_MODEL.get(str(model_config.get("model_type")))


def _single_template(post_processor: dict[str, Any] | None) -> list[dict[str, Any]] | None:
    """The parts that the post-processor of a tokenizer.json makes of one text, if it has a template."""
    steps = (post_processor or {}).get("processors", [post_processor or {}])
    return next((step["single"] for step in steps if "single" in step), None)


def _exported_settings(exported: dict[str, Any], style: object, source: StrPath) -> dict[str, Any]:
    """What the stock class of transformers 5 saves in tokenizer.json alone."""
    try:
        found: dict[str, Any] = {"added_tokens_decoder": {str(t["id"]): t for t in exported.get("added_tokens", ())}}
        if style == "gpt2" and (frame := _single_template(exported.get("post_processor"))):
            found |= {"add_bos_token": "SpecialToken" in frame[0], "add_eos_token": "SpecialToken" in frame[-1]}
    except (TypeError, LookupError, AttributeError):
        raise ValueError(f"{Path(source, TOKENIZER_FILE)}: this file is damaged; save the folder again") from None
    return found


def _whole_length(length: float | None, folder: Path) -> int | None:
    """Editors and other languages write 512 as 512.0, and no limit as 1e+30 or Infinity."""
    if length is None or length == math.inf:
        return None
    if not length >= 0 or length % 1:
        raise ValueError(f"{folder / CONFIG_FILE}: model_max_length is {length}; make it a whole number of tokens")
    return int(length)


def _without_listed_names(settings: dict[str, Any]) -> dict[str, Any]:
    def kept(named: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in named.items() if not name.startswith(LISTED_TOKEN_PREFIX)}

    for key in ("extra_special_tokens", "model_specific_special_tokens"):
        if isinstance(settings.get(key), dict):
            settings = settings | {key: kept(settings[key])}
    return kept(settings)


def folder_version(vocabulary: Vocabulary, settings: dict[str, Any]) -> int:
    """The lowest version that describes a folder, so that the first release still opens all that it reads rightly."""
    for_settings = [version for name, version in LATER_SETTINGS.items() if name in settings]
    return max([vocabulary.rules.lowest_folder_version, *for_settings])


def with_own_pad_token(settings: dict[str, Any], vocabulary: Vocabulary) -> dict[str, Any]:
    """GPT-NeoX-Japanese's class pads with the end token, so the stock collator would hide every end from the loss."""
    is_migrated = settings["compat"] == GPT_NEOX_JAPANESE and "swe_format" not in settings
    pads_with_end = content_of(settings.get("pad_token")) == content_of(settings.get("eos_token"))
    if not (is_migrated and pads_with_end and _NO_TOKEN in vocabulary.control_ids):
        return settings
    saved = {int(id_): content_of(token) for id_, token in settings.get("added_tokens_decoder", {}).items()}
    is_taken = saved.get(vocabulary.control_ids[_NO_TOKEN], _NO_TOKEN) != _NO_TOKEN  # that class can miscount its ids
    return settings if is_taken else settings | {"pad_token": _NO_TOKEN}


def read_settings(folder: Path) -> dict[str, Any]:
    """Return the settings in the form of today's tokenizer_config.json, always with `compat` and the added tokens."""
    settings = read_config(folder / CONFIG_FILE)
    names_its_class = "swe_format" in settings or settings.get("tokenizer_class")
    compat = _saved_compat(settings, {} if names_its_class else read_config(folder / MODEL_CONFIG_FILE), folder)
    if "added_tokens_decoder" not in settings:
        if "swe_checksums" in settings and not (folder / TOKENIZER_FILE).is_file():
            raise FileNotFoundError(
                f"{folder} has no {TOKENIZER_FILE}, and the class that saved it last lists the added tokens only "
                "there; restore that file"
            )
        settings = _exported_settings(read_config(folder / TOKENIZER_FILE), settings.get("style"), folder) | settings
        added = {str(id_): token for token, id_ in read_config(folder / ADDED_TOKENS_FILE).items()}
        added |= settings["added_tokens_decoder"]
        settings |= read_config(folder / SPECIAL_TOKENS_FILE) | {"added_tokens_decoder": added}
    if settings.get("swe_format", 1) == 1:
        settings.pop("do_lower_case", None)  # the classes that wrote such a folder ignored it
    if settings.get("swe_format", 1) < 3:  # and these, which the stock class saves if it is given them
        settings = {name: value for name, value in settings.items() if LATER_SETTINGS.get(name) != 3}
    settings.pop("dropout", None)  # the stock class ignores that argument, and yet saves it
    _check_types(settings, folder)
    settings["model_max_length"] = _whole_length(settings.get("model_max_length"), folder)
    settings = _without_listed_names(settings)
    if compat and "swe_format" not in settings:
        settings = _LEGACY_ROLES[compat] | settings | {"clean_up_tokenization_spaces": False}
    return settings | {"compat": compat}
