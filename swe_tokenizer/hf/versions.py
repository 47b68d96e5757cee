"""All that this package knows about how transformers 4.57 and 5 differ, and of its protected names."""

import functools
import math
import weakref
from collections.abc import Callable
from json import JSONDecodeError
from typing import Any

import transformers
from transformers import AutoTokenizer, BatchEncoding, PretrainedConfig, PreTrainedTokenizerBase
from transformers.models.auto import tokenization_auto

from ..added.encoding import Tokens
from ..basics.files import check_not_notice
from ..saved.classes import our_class
from ..saved.settings import LISTED_TOKEN_PREFIX

IS_V5 = int(transformers.__version__.partition(".")[0]) >= 5

# In 5, `_encode_plus` is handed batches too. In 4.57 they go to `_batch_encode_plus`.
ENCODE_PLUS_TAKES_BATCHES = IS_V5


class SWEConfig(PretrainedConfig):  # type: ignore[misc]
    """A key for the registry, which is by model configuration. No model has it."""


class SWEFastConfig(PretrainedConfig):  # type: ignore[misc]
    """A second key: under one, transformers 5 would hand every folder to the fast class."""


def register(slow: type, fast: type) -> None:
    # By keyword, because 5 put a new parameter before these.
    AutoTokenizer.register(SWEConfig, slow_tokenizer_class=slow, exist_ok=True)
    AutoTokenizer.register(SWEFastConfig, fast_tokenizer_class=fast, exist_ok=True)
    tokenization_auto.get_tokenizer_config = _naming_our_classes(tokenization_auto.get_tokenizer_config)


def _naming_our_classes(read_config: Any) -> Any:
    """Wrap AutoTokenizer's reader of tokenizer_config.json, so that it sees our class in a folder that one saved.

    The file itself names the stock class; saved/classes.py says why. Other tokenizers' settings pass unchanged.
    """

    @functools.wraps(read_config)
    def read(pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            config = read_config(pretrained_model_name_or_path, *args, **kwargs)
        except JSONDecodeError as error:
            check_not_notice(error.doc, pretrained_model_name_or_path)
            raise
        if name := our_class(config):
            config["tokenizer_class"] = name
        return config

    return read


def extra_token_settings(listed: list[str], named: dict[str, str]) -> dict[str, Any]:
    """How tokenizer_config.json holds the special tokens beyond the standard roles, for every version's stock class.

    4.57 finds named tokens only in `extra_special_tokens`. If that key is there, even empty, early versions of 5 drop
    `additional_special_tokens`. So beside named tokens, the unnamed ones are given names too.
    """
    if not named:
        return {"additional_special_tokens": listed}
    numbered = {f"{LISTED_TOKEN_PREFIX}{index}_token": token for index, token in enumerate(listed)}
    return {"additional_special_tokens": listed, "extra_special_tokens": named | numbered}


def extra_token_arguments(listed: list[str], named: dict[str, str]) -> dict[str, Any]:
    """The constructor arguments for special tokens beyond the standard roles: unnamed ones, and named ones."""
    if IS_V5:
        return {"extra_special_tokens": listed, "model_specific_special_tokens": named}
    return {"additional_special_tokens": listed, "extra_special_tokens": named}


def listed_and_named_tokens(tokenizer: PreTrainedTokenizerBase) -> tuple[list[str], dict[str, str]]:
    """The unnamed special tokens, and the named ones with the standard roles among them."""
    named = dict(tokenizer._special_tokens_map)
    listed = tokenizer._extra_special_tokens if IS_V5 else named.pop("additional_special_tokens")
    return [str(token) for token in listed or ()], {name: str(token) for name, token in named.items() if token}


def optional_settings(tokenizer: PreTrainedTokenizerBase) -> dict[str, Any]:
    """The settings that are saved only when they are set. Most of them exist only in some versions."""
    names = ("response_template", "chat_control_tokens", "sanitize_control_tokens")
    settings = {name: getattr(tokenizer, name, None) for name in names}
    settings["processor_class"] = tokenizer._processor_class
    return {name: value for name, value in settings.items() if value}


def strategies(
    tokenizer: PreTrainedTokenizerBase, given: dict[str, Any], multiple: int | None, *, verbose: bool
) -> tuple[str, str, Any]:
    """Take a call's padding, truncation and max_length out of `given`, and return what transformers makes of them."""
    padding, truncation, max_length, _ = tokenizer._get_padding_truncation_strategies(
        padding=given.pop("padding", given.pop("padding_strategy", False)),
        truncation=given.pop("truncation", given.pop("truncation_strategy", None)),
        max_length=given.pop("max_length", None),
        pad_to_multiple_of=multiple or None,
        verbose=verbose,
    )
    return padding.value, truncation.value, max_length


def length_check(tokenizer: PreTrainedTokenizerBase, max_length: int | None, *, verbose: bool) -> Callable[[int], None]:
    """transformers' warning of a row that is too long. It holds the tokenizer weakly, which is then freed at once."""
    warn = weakref.WeakMethod(tokenizer._eventual_warn_about_too_long_sequence)
    limit = tokenizer.model_max_length or math.inf

    def check(length: int) -> None:
        if length > limit and (method := warn()):
            method(range(length), max_length, verbose)

    return check


def sanitizing(tokenizer: PreTrainedTokenizerBase, split: Callable[[Any], Tokens]) -> Callable[[Any], Tokens]:
    """`split` for chats in which transformers 5 has marked the control tokens that users typed."""
    from transformers import tokenization_python

    encode = vars(tokenization_python)["encode_marked_chat"]
    return lambda chats: split([encode(tokenizer, chat) for chat in chats])


def mask_whole_characters(output: BatchEncoding) -> None:
    """transformers 4.57 ends an assistant's mask at the first byte of the last character; carry it to the last byte."""
    masks = output["assistant_masks"]
    is_single = isinstance(masks, list) and not (masks and isinstance(masks[0], list))
    for mask, encoding in zip([masks] if is_single else masks, output.encodings or (), strict=True):
        spans = encoding.offsets
        for index in range(1, len(spans)):
            if spans[index] == spans[index - 1] != (0, 0) and mask[index - 1]:
                mask[index] = 1
