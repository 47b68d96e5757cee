"""Sorting the arguments of a call into examples. An example is one text or a pair, and a text may come as words."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Inputs(NamedTuple):
    texts: Sequence[Any]  # the first text of each example, followed by the second texts of those that have one
    has_second: list[bool] | None = None  # for each example, or None if none has
    is_batch: bool = False


def from_arguments(text: Any, pair: Any, *, are_words: bool) -> Inputs:
    """Read `tokenizer(text, pair)`."""
    if not isinstance(text, (list, tuple)):
        is_batch = False
    elif are_words:
        is_batch = bool(text) and isinstance(text[0], (list, tuple))
    else:
        is_batch = not text or type(text[0]) is not int
    if not is_batch:
        return from_example(text, pair)
    if pair is None:
        return from_batch(text, are_words=are_words)
    if not isinstance(pair, (list, tuple)) or len(pair) != len(text):
        raise ValueError(f"text is a batch of {len(text)}, so text_pair must be a list of as many")
    return _joined(text, pair)


def from_example(text: Any, pair: Any) -> Inputs:
    return Inputs((text, pair), has_second=[True]) if pair else Inputs((text,))


def from_batch(examples: Sequence[Any], *, are_words: bool) -> Inputs:
    """Read a list in which each example is a text or a pair of texts."""
    if set(map(type, examples)) <= {str}:
        return Inputs(examples, is_batch=True)
    firsts, seconds = [], []
    for example in examples:
        is_pair = _is_pair(example, are_words=are_words)
        if is_pair and len(example) > 2:
            raise ValueError(
                f"an example is one text or a pair, not {len(example)}; for words, pass is_split_into_words"
            )
        firsts.append(example[0] if is_pair else example)
        seconds.append(example[1] if is_pair and len(example) == 2 else None)
    return _joined(firsts, seconds)


def _is_pair(example: Any, *, are_words: bool) -> bool:
    if not isinstance(example, (list, tuple)) or not example or type(example[0]) is int:
        return False
    if not are_words or not isinstance(example[0], str):
        return True
    return len(example) == 2 and isinstance(example[1], (list, tuple))


def _joined(firsts: Sequence[Any], seconds: Sequence[Any]) -> Inputs:
    has_second = [second is not None for second in seconds]
    texts = [*firsts, *(second for second in seconds if second is not None)]
    return Inputs(texts, has_second if any(has_second) else None, is_batch=True)
