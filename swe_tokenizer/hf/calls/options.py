"""From the options of a call, and the tokenizer's settings, to a `CallPlan`."""

import json
import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

from transformers import PreTrainedTokenizerBase, TensorType

from ...added.encoding import TextEncoder, TextOptions, Tokens
from ...basics.checks import check_dropout
from ...matcher import filling
from ...matcher.filling import Layout, Template
from .. import styles, versions
from ..backend import Edits, build_component
from .alignments import Shape, with_trimmed_offsets
from .plan import CallPlan, Padding
from .truncation import Truncation

_ID_BYTES = 4


def make_plan(
    tokenizer: PreTrainedTokenizerBase, options: dict[str, Any], edits: Edits, *, lowercase: bool, windows: bool
) -> CallPlan:
    """With `windows`, overflow is returned as further rows."""
    # Each option is taken out as it is read, so that those left at the end are unknown.
    given = dict(options)
    given |= given.pop("tokenizer_kwargs", None) or {}
    given.pop("max_target_length", None)
    verbose = given.pop("verbose", True)
    multiple = _count(given.pop("pad_to_multiple_of", None), "pad_to_multiple_of")
    padding_strategy, truncation_strategy, max_length = versions.strategies(tokenizer, given, multiple, verbose=verbose)
    padding = None
    if padding_strategy != "do_not_pad":
        width = _count(max_length, "max_length") if padding_strategy == "max_length" else None
        padding = Padding(width, multiple or 1)

    adds_special_tokens = bool(given.pop("add_special_tokens", True))
    single, pair = styles.templates(tokenizer, edits, add_special_tokens=adds_special_tokens)
    layout = Layout(single, pair)
    side = given.pop("padding_side", None) or tokenizer.padding_side
    if padding:
        layout = Layout(single, pair, tokenizer.pad_token_id, tokenizer.pad_token_type_id, _is_left(side, "padding"))

    frame_sizes = _frame_size(single), _frame_size(pair)
    stride = _count(given.pop("stride", 0), "stride") or 0
    truncation = None
    if truncation_strategy != "do_not_truncate" and (limit := _count(max_length, "max_length")) is not None:
        from_left = _is_left(tokenizer.truncation_side, "truncation")
        truncation = Truncation(limit, truncation_strategy, stride, from_left, *frame_sizes)

    columns = _columns(tokenizer, given)
    returns_overflow = bool(given.pop("return_overflowing_tokens", False))
    returns_length = bool(given.pop("return_length", False))
    tensors = given.pop("return_tensors", None)
    text_options = _text_options(tokenizer, given, lowercase=lowercase, with_places="offset_mapping" in dict(columns))
    split: Callable[[Any], Tokens] = TextEncoder(tokenizer.swe_added, text_options).split
    if given.pop("sanitize_control_tokens", False):
        split = versions.sanitizing(tokenizer, split)
    if '"trim_offsets": true' in json.dumps(edits.get("post_processor")):
        split = with_trimmed_offsets(split, build_component("post_processor", edits["post_processor"]))
    if given:
        message = f"{type(tokenizer).__name__} does not know these arguments, and ignores them: {sorted(given)}"
        warnings.warn(message, stacklevel=4)

    is_always_measured = padding or returns_overflow or returns_length or tensors
    longest_allowed = truncation.max_length if truncation else tokenizer.model_max_length or math.inf
    return CallPlan(
        split=split,
        text_options=text_options,
        shape=Shape(layout, _frame_strings(tokenizer, layout), truncation, returns_overflow, windows),
        frame_sizes=frame_sizes,
        padding=padding,
        columns=columns,
        returns_length=returns_length,
        tensor_type=None if tensors is None else TensorType(tensors).value,
        unmeasured_size=-1 if is_always_measured else (longest_allowed - max(frame_sizes)) * _ID_BYTES,
        check_length=versions.length_check(tokenizer, max_length, verbose=verbose),
    )


def _columns(tokenizer: PreTrainedTokenizerBase, given: dict[str, Any]) -> filling.Columns:
    wanted = [("input_ids", filling.IDS)]
    for name, kind in ("token_type_ids", filling.TYPE_IDS), ("attention_mask", filling.ATTENTION):
        asked = given.pop(f"return_{name}", None)
        if asked or (asked is None and name in tokenizer.model_input_names):
            wanted.append((name, kind))
    if given.pop("return_special_tokens_mask", False):
        wanted.append(("special_tokens_mask", filling.SPECIAL))
    if given.pop("return_offsets_mapping", False):
        wanted.append(("offset_mapping", filling.OFFSETS))
    return tuple(wanted)


def _text_options(
    tokenizer: PreTrainedTokenizerBase, given: dict[str, Any], *, lowercase: bool, with_places: bool
) -> TextOptions:
    def chosen(name: str) -> Any:
        value = given.pop(name, None)
        return getattr(tokenizer, name) if value is None else value

    dropout, seed = chosen("dropout"), given.pop("seed", None)
    check_dropout(dropout, seed)
    return TextOptions(
        clean=bool(chosen("do_clean_text")),
        lowercase=lowercase,
        dropout=float(dropout),
        seed=seed,
        split_special_tokens=bool(chosen("split_special_tokens")),
        are_words=bool(given.pop("is_split_into_words", False)),
        with_places=with_places,
    )


def _frame_strings(tokenizer: PreTrainedTokenizerBase, layout: Layout) -> dict[int, str]:
    ids = {layout.pad_id, *(slot for slot, _ in (*layout.single, *layout.pair) if slot >= 0)}
    added = tokenizer.swe_added
    return {id_: added.token(id_) if id_ < added.size else "" for id_ in sorted(ids)}


def _frame_size(template: Template) -> int:
    return sum(slot >= 0 for slot, _ in template)


def _count(value: Any, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():  # as model_max_length often is
        value = int(value)
    if not hasattr(value, "__index__") or operator.index(value) < 0:
        raise ValueError(f"{name} must be a whole number that is not negative, not {value!r:.60}")
    return operator.index(value)


def _is_left(side: object, of: str) -> bool:
    if side not in ("left", "right"):
        raise ValueError(f"{of}_side must be 'left' or 'right', not {side!r}")
    return side == "left"
