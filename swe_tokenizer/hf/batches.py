"""From encoded texts to a model's inputs: truncation, special tokens and padding, a column at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..rules.edits import Span
from .styles import Frame


class Side(NamedTuple):
    """The first or the second text of every example. An example with no second text has None there."""

    ids: list[Any]
    spans: list[Any] | None


def as_examples(text: Any, pair: Any, is_split_into_words: bool) -> tuple[bool, Sequence[Any]]:
    """Return whether the arguments of a call are a batch, and its examples, each a text or a pair of texts."""
    is_batch = isinstance(text, list | tuple) and (
        bool(text) and isinstance(text[0], list | tuple) if is_split_into_words else not (text and type(text[0]) is int)
    )
    if not is_batch:
        return False, [(text, pair or None)]
    if pair is None:
        return True, text
    if not isinstance(pair, list | tuple) or len(pair) != len(text):
        raise ValueError(f"text is a batch of {len(text)}, so text_pair must be a list of as many")
    return True, list(zip(text, pair, strict=True))


def unzip(examples: Sequence[Any], is_split_into_words: bool) -> tuple[Sequence[Any], list[Any] | None]:
    """Return the first texts, and the second ones if any example has one."""
    if set(map(type, examples)) <= {str}:
        return examples, None
    firsts, seconds = [], []
    for example in examples:
        is_pair = isinstance(example, list | tuple) and bool(example) and type(example[0]) is not int
        if is_pair and is_split_into_words:
            is_pair = not isinstance(example[0], str) or (len(example) == 2 and not isinstance(example[1], str))
        if is_pair and len(example) > 2:
            raise ValueError(
                f"an example is one text or a pair, not {len(example)}; for words, pass is_split_into_words"
            )
        firsts.append(example[0] if is_pair else example)
        seconds.append(example[1] if is_pair and len(example) == 2 else None)
    return firsts, seconds if any(second is not None for second in seconds) else None


def kept_lengths(first: int, second: int | None, room: int, strategy: str) -> tuple[int, int]:
    """How much of each text fits in `room` ids. These are the choices that the `tokenizers` library makes."""
    if strategy == "longest_first" and room >= 0:
        shorter = min(first, second or 0, room // 2)
        return (room - shorter, shorter) if second is None or first > second else (shorter, room - shorter)
    other = first if strategy == "only_second" else second or 0
    if room <= other or (strategy == "only_second" and second is None):
        raise ValueError(
            f"truncation={strategy!r} cannot make texts of {first} and {second or 0} tokens fit the {max(room, 0)} "
            "that max_length leaves beside the special tokens; raise max_length or use another strategy"
        )
    return (first, room - first) if strategy == "only_second" else (room - other, other)


@dataclass
class Batch:
    """Encoded examples on their way to becoming columns."""

    first: Side
    second: Side | None
    frames: tuple[Frame, Frame]

    def truncate(self, max_length: int, strategy: str, from_left: bool, stride: int) -> list[tuple[list[int], int]]:
        """Cut each example to `max_length`, returning the ids cut off (after `stride` kept ones) and their count."""
        overflows: list[tuple[list[int], int]] = [([], 0)] * len(self.first.ids)
        single_room = max_length - self.frames[0].size
        for index, ids in enumerate(self.first.ids):
            pair = self.second.ids[index] if self.second else None
            room = single_room if pair is None else single_room - self.frames[1].size
            excess = len(ids) + len(pair or ()) - room
            if excess <= 0:
                continue
            lengths = kept_lengths(len(ids), None if pair is None else len(pair), room, strategy)
            for side, length in zip((self.first, self.second), lengths, strict=True):
                if side and (whole := side.ids[index]) and (cut := len(whole) - length) > 0:
                    kept = slice(cut, None) if from_left else slice(length)
                    overflows[index] = whole[: cut + stride] if from_left else whole[-cut - stride :], excess
                    side.ids[index] = whole[kept]
                    if side.spans:
                        side.spans[index] = side.spans[index][kept]
        return overflows

    def _joined(self, firsts: list[Any], seconds: list[Any] | None, filler: object = None) -> list[list[Any]]:
        """Join each example's values inside the frames, with `filler` in place of the frames' ids if it is given."""
        (open_a, close_a), (open_b, close_b) = (
            [ids if filler is None else [filler] * len(ids) for ids in frame] for frame in self.frames
        )
        if seconds is None:
            return [[*open_a, *a, *close_a] for a in firsts] if open_a or close_a else firsts
        return [
            [*open_a, *a, *close_a] if b is None else [*open_a, *a, *close_a, *open_b, *b, *close_b]
            for a, b in zip(firsts, seconds, strict=True)
        ]

    def input_ids(self) -> list[list[int]]:
        return self._joined(self.first.ids, self.second.ids if self.second else None)

    def offsets(self) -> list[list[Span]]:
        return self._joined(self.first.spans or [], self.second.spans if self.second else None, (0, 0))

    def special_tokens_mask(self) -> list[list[int]]:
        seconds = [None if ids is None else [0] * len(ids) for ids in self.second.ids] if self.second else None
        return self._joined([[0] * len(ids) for ids in self.first.ids], seconds, 1)

    def type_ids(self, lengths: list[int]) -> list[list[int]]:
        if self.second is None:
            return [[0] * length for length in lengths]
        zeros = [len(ids) + self.frames[0].size for ids in self.first.ids]
        return [[0] * count + [1] * (length - count) for count, length in zip(zeros, lengths, strict=True)]


def pad(rows: list[list[Any]], width: int, filler: object, on_left: bool) -> list[list[Any]]:
    if on_left:
        return [[filler] * (width - len(row)) + row for row in rows]
    return [row + [filler] * (width - len(row)) for row in rows]
