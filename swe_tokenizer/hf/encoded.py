"""An example that comes to the collator with its ids: reading its columns, and truncating them."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from ..basics.checks import as_id_list, checked_ids
from . import styles

IGNORED = -100  # the label that the losses of transformers pass over

Columns = dict[str, list[int]]  # one value for each token of an example, without padding


def has_token_labels(example: Mapping[str, Any]) -> bool:
    """A single label, as in a classification set that is used for its text, is not one for each token."""
    return np.ndim(example.get("labels", 0)) > 0


def columns_of(example: Mapping[str, Any], index: int, size: int, *, with_types: bool) -> Columns:
    """The labels are the example's own, or else its ids. `size` is the tokenizer's."""
    ids = checked_ids(as_id_list(example["input_ids"]), size)
    columns = {"input_ids": ids, "labels": ids}
    if has_token_labels(example):
        columns["labels"] = as_id_list(example["labels"])
        try:
            checked_ids([0 if label == IGNORED else label for label in columns["labels"]], size)
        except (TypeError, ValueError) as error:
            raise ValueError(f"each label of example {index} must be an id or {IGNORED}, but {error}") from None
    if with_types:
        columns["token_type_ids"] = as_id_list(example.get("token_type_ids", [0] * len(ids)))
    is_present = as_id_list(example.get("attention_mask", [1] * len(ids)))
    for name, column in (*columns.items(), ("attention_mask", is_present)):
        if len(column) != len(ids):
            raise ValueError(
                f"example {index} has {len(ids)} input_ids and {len(column)} {name}; they must have the same length"
            )
    return {name: list(compress(column, is_present)) for name, column in columns.items()}


def truncated(columns: Columns, tokenizer: PreTrainedTokenizerBase, max_length: int | None) -> Columns:
    """Cut as a text is cut: on the tokenizer's `truncation_side`, and inside the tokens that it puts around a text."""
    ids = columns["input_ids"]
    excess = len(ids) - (tokenizer.model_max_length if max_length is None else max_length)
    if excess <= 0:
        return columns
    before, after = styles.ids_around_text(tokenizer)
    first = len(before) if ids[: len(before)] == before else 0
    last = len(ids) - len(after) if ids[len(ids) - len(after) :] == after else len(ids)
    if excess > last - first:
        raise ValueError(f"a max_length of {len(ids) - excess} leaves no room for the special tokens; raise it")
    start = first if tokenizer.truncation_side == "left" else last - excess
    return {name: column[:start] + column[start + excess :] for name, column in columns.items()}
