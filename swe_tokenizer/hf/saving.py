"""A live tokenizer as a `SavedFolder`, in one form that transformers 4.57 and 5 both read."""

import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..saved import SavedFolder
from ..saved.layout import CLASS_FILE, MODEL_CONFIG_FILE
from ..saved.settings import ROLES, read_config
from . import styles, versions
from .base import SWETokenizerBase
from .exported import exported_json

TARGET_KEY = "swe_target"  # set by `convert --target js`, and kept by later saves
_SETTINGS = (
    *("style", "compat", "do_clean_text", "add_bos_token", "add_eos_token", "model_max_length", "model_input_names"),
    *("padding_side", "truncation_side", "split_special_tokens", "clean_up_tokenization_spaces"),
)
# Constructor arguments that describe one load or one version of transformers, or whose live values are written.
_UNSAVED = (
    *("name_or_path", "backend", "is_local", "files_loaded", "chat_template", "added_tokens_decoder"),
    *("vocab_file", "emoji_file", "dropout"),
    *("additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens", *ROLES),
)
_unexportable: set[str] = set()  # the reasons that have been warned of


def to_folder(tokenizer: SWETokenizerBase, *, portable: bool) -> SavedFolder:
    """Return all that a folder will hold. A portable one names the stock class, and must have a tokenizer.json."""
    exported = _exported_file(tokenizer, portable=portable)
    settings = _general_settings(tokenizer) | _token_settings(tokenizer, portable=portable)
    settings["tokenizer_class"] = versions.GENERIC_CLASS if portable else type(tokenizer).__name__
    templates = tokenizer.chat_template or {}
    if isinstance(templates, str):
        templates = {"default": templates}
    return SavedFolder(tokenizer.swe_encoder, settings, templates, exported)


def model_type_in(folder: str | Path) -> str | None:
    try:
        return read_config(Path(folder, MODEL_CONFIG_FILE)).get("model_type")
    except ValueError:  # the model's file is not ours to judge
        return None


def beside_model(saved: SavedFolder, model_type: object) -> SavedFolder:
    """Make AutoTokenizer respect the folder's class. The module is only run for those who pass trust_remote_code."""
    if str(model_type) not in versions.OVERRULING_MODEL_TYPES:
        return saved
    name = saved.settings["tokenizer_class"]
    if name == versions.GENERIC_CLASS:
        code = f"from transformers import {name}\n\n\nclass SWEPortableTokenizer({name}):\n    pass\n"
        name = "SWEPortableTokenizer"
    else:
        name = "SWETokenizerFast" if name.endswith("Fast") else "SWETokenizer"
        code = f"from swe_tokenizer import {name}\n"
    auto_map = {"AutoTokenizer": [f"{Path(CLASS_FILE).stem}.{name}", None]}
    return replace(saved, settings=saved.settings | {"auto_map": auto_map}, class_code=code)


def _exported_file(tokenizer: SWETokenizerBase, *, portable: bool) -> bytes | None:
    from ..export import ExportError

    target = tokenizer.init_kwargs.get(TARGET_KEY, "rust")
    try:
        content = exported_json(tokenizer.swe_added, clean=tokenizer.do_clean_text, target=target)
    except ExportError as error:
        if portable:
            raise
        if str(error) not in _unexportable:
            _unexportable.add(str(error))
            warnings.warn(f"saved without tokenizer.json, so it loads only as SWETokenizer: {error}", stacklevel=4)
        return None
    content["post_processor"] = styles.post_processor(tokenizer)
    return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode()


def _general_settings(tokenizer: SWETokenizerBase) -> dict[str, Any]:
    given = tokenizer.init_kwargs.items()
    settings = {name: value for name, value in given if name not in _UNSAVED and _is_json(value)}
    settings |= {name: getattr(tokenizer, name) for name in _SETTINGS}
    settings |= tokenizer.optional_settings()
    if tokenizer.style == "bert":  # they have no effect there, and loading refuses them
        settings |= {"add_bos_token": False, "add_eos_token": False}
    return settings


def _token_settings(tokenizer: SWETokenizerBase, *, portable: bool) -> dict[str, Any]:
    added = tokenizer.swe_added
    listed, named = tokenizer.listed_and_named_tokens()
    for role, token in named.items():
        if added.find_id(token) is None:
            raise ValueError(f"{role} is {token!r}, which has no id; add it with add_special_tokens before saving")
        if token not in added.by_content:
            warnings.warn(
                f"{role} is the ordinary token {token!r}. Loading makes it special, which changes the ids of text "
                "that holds it; choose a control token, or set it with add_special_tokens",
                stacklevel=4,
            )
    if portable:  # the stock class knows only the special tokens that the configuration lists
        listed = [token for token in tokenizer.all_special_tokens if token not in named.values()]
    # A role that was unset stays unset.
    settings: dict[str, Any] = dict.fromkeys(styles.default_roles(tokenizer.swe_encoder.vocabulary, tokenizer.style))
    settings |= {role: named.pop(role) for role in ROLES if role in named}
    settings |= {"additional_special_tokens": listed, "extra_special_tokens": named}
    settings["added_tokens_decoder"] = {id_: token.flags for id_, token in added.by_id.items()}
    return settings


def _is_json(value: object) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True
