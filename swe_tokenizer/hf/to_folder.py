"""A live tokenizer as a `SavedFolder`, in one form that transformers 4.57 and 5 both read."""

import json
import warnings
from typing import Any

from transformers import PreTrainedTokenizerBase

from ..added.table import AddedTokens
from ..saved import SavedFolder
from ..saved.classes import STOCK_CLASS
from ..saved.settings import EDITS_KEY, LATER_SETTINGS, ROLES
from ..saved.token_strings import saved_token_strings
from ..vocabulary.names import DEFAULT_TOKEN_STRINGS
from . import styles, versions
from .backend import Edits

TARGET_KEY = "swe_target"  # set by `convert --target js`, and kept by later saves
_SETTINGS = (
    *("style", "compat", "do_clean_text", "add_bos_token", "add_eos_token", "model_max_length", "model_input_names"),
    *("padding_side", "truncation_side", "split_special_tokens", "clean_up_tokenization_spaces"),
)
# Constructor arguments that describe one load or one version of transformers, or whose live values are written.
_UNSAVED = (
    *("name_or_path", "backend", "is_local", "files_loaded", "chat_template", "added_tokens_decoder"),
    *("vocab_file", "emoji_file", "dropout", *LATER_SETTINGS),
    *("additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens", *ROLES),
)
_unexportable: set[str] = set()  # the reasons that have been warned of


def to_folder(tokenizer: PreTrainedTokenizerBase, *, portable: bool, jinja_files: bool = True) -> SavedFolder:
    """Return all that a folder will hold. A portable one loads as the stock class, so it must have a tokenizer.json.

    Without `jinja_files`, the chat templates go among the settings.
    """
    edits = tokenizer.swe_backend_edits
    added = tokenizer.swe_added
    if fault := added.scanner.library_fault():
        warnings.warn(f"tokenizer.json cannot agree with this tokenizer: {fault}", stacklevel=3)
    token_strings = saved_token_strings(tokenizer, portable=portable)
    if token_strings != added.token_strings:
        added = AddedTokens(added.encoder, token_strings, added.by_content.values())
    exported = _exported_file(tokenizer, added, edits, portable=portable)

    settings = _general_settings(tokenizer) | _token_settings(tokenizer, portable=portable)
    if token_strings != DEFAULT_TOKEN_STRINGS or "token_strings" in tokenizer.init_kwargs:
        settings["token_strings"] = token_strings
    if edits:
        settings[EDITS_KEY] = edits
    settings["tokenizer_class"] = STOCK_CLASS if portable else type(tokenizer).__name__
    template = tokenizer.chat_template
    templates = {"default": template} if isinstance(template, str) else template or {}
    if templates and not jinja_files:
        listed = [{"name": name, "template": text} for name, text in templates.items()]
        settings["chat_template"] = template if isinstance(template, str) else listed
    return SavedFolder(tokenizer.swe_encoder, settings, templates if jinja_files else {}, exported)


def to_repository(
    tokenizer: PreTrainedTokenizerBase, *, portable: bool = True, jinja_files: bool = True
) -> SavedFolder:
    """Return the folder that a push sends."""
    from ..export import ExportError

    try:
        return to_folder(tokenizer, portable=portable, jinja_files=jinja_files)
    except ExportError as error:
        raise ExportError(
            f"this tokenizer has no exact portable form, so nothing was pushed: {error}. "
            "push_to_hub(..., portable=False) publishes it for those who have this package"
        ) from None


def _exported_file(
    tokenizer: PreTrainedTokenizerBase, added: AddedTokens, edits: Edits, *, portable: bool
) -> bytes | None:
    from ..export import ExportError
    from ..export.document import exported_json

    target = tokenizer.init_kwargs.get(TARGET_KEY, "rust")
    try:
        content = exported_json(
            added,
            clean=tokenizer.do_clean_text,
            lowercase=tokenizer.do_lower_case,
            pieces_are_words=tokenizer.style == "bert",
            target=target,
        )
    except ExportError as error:
        if portable:
            raise
        if str(error) not in _unexportable:
            _unexportable.add(str(error))
            warnings.warn(f"saved without tokenizer.json, so it loads only with this package: {error}", stacklevel=4)
        return None
    content["post_processor"] = styles.post_processor(tokenizer)
    return json.dumps(content | edits, ensure_ascii=False, separators=(",", ":")).encode()


def _general_settings(tokenizer: PreTrainedTokenizerBase) -> dict[str, Any]:
    given = tokenizer.init_kwargs.items()
    settings = {name: value for name, value in given if name not in _UNSAVED and _is_json(value)}
    settings |= {name: getattr(tokenizer, name) for name in _SETTINGS}
    settings |= versions.optional_settings(tokenizer)
    if tokenizer.do_lower_case:
        settings["do_lower_case"] = True
    settings |= tokenizer.swe_encoder.normalization.settings
    if tokenizer.swe_encoder.vocabulary.rules.space_sign:
        settings["add_prefix_space"] = False  # or llama.cpp, which sees "▁" in the tokens, puts a space before a prompt
    if tokenizer.style == "bert":  # they have no effect there, and loading refuses them
        settings |= {"add_bos_token": False, "add_eos_token": False}
    return settings


def _token_settings(tokenizer: PreTrainedTokenizerBase, *, portable: bool) -> dict[str, Any]:
    added = tokenizer.swe_added
    listed, named = versions.listed_and_named_tokens(tokenizer)
    for role, token in named.items():
        if added.find_id(token) is None:
            raise ValueError(f"{role} is {token!r}, which has no id; add it with add_special_tokens before saving")
        if token not in added.by_content:
            raise ValueError(
                f"{role} is the ordinary token {token!r}. Loading would make it special, which changes the ids of "
                "text that holds it; choose a control token, or set it with add_special_tokens"
            )
    if portable:  # the stock class knows only the special tokens that the configuration lists
        listed = [token for token in tokenizer.all_special_tokens if token not in named.values()]
    # A role that was unset stays unset.
    settings: dict[str, Any] = dict.fromkeys(styles.default_roles(tokenizer.swe_encoder.vocabulary, tokenizer.style))
    settings |= {role: named.pop(role) for role in ROLES if role in named}
    settings |= versions.extra_token_settings(listed, named)
    settings["added_tokens_decoder"] = {id_: token.flags for id_, token in added.by_id.items()}
    return settings


def _is_json(value: object) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True
