"""A plan: all that a call's options and the tokenizer's settings decide, worked out once, and the call itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from transformers import BatchEncoding

from ...added.encoding import TextOptions, Tokens
from ...matcher import fill
from ...matcher.filling import ARRAY, LISTS, OFFSETS, ONE_LIST, Columns, Row
from .alignments import NO_WINDOWS, Shape, aligned_batch
from .truncation import Truncation


@dataclass(frozen=True, slots=True)
class Padding:
    width: int | None  # None for that of the longest row
    multiple: int


@dataclass(frozen=True, slots=True)
class CallPlan:
    split: Callable[[Any], Tokens]
    text_options: TextOptions
    shape: Shape
    frame_sizes: tuple[int, int]  # the number of special tokens in a row of one text, and of two
    padding: Padding | None
    columns: Columns
    returns_length: bool
    tensor_type: str | None
    # A batch with no more than this many bytes of ids cannot need cutting, padding or a warning, and is not measured.
    unmeasured_size: float
    check_length: Callable[[int], None]

    def run(self, texts: Sequence[Any], has_second: list[bool] | None = None, is_batch: bool = False) -> BatchEncoding:  # noqa: FBT001, FBT002
        """The arguments are the fields of `arguments.Inputs`. Most calls are of one text, and need not make one."""
        tokens = self.split(texts)
        rows = examples = tokens.ranges if has_second is None else _paired(tokens.ranges, has_second)
        form = LISTS if is_batch else ONE_LIST
        width = 0
        extras = samples = None
        if len(tokens.ids) > self.unmeasured_size:
            extras = {}
            lengths = self._lengths(rows)
            longest = max(lengths) if lengths else 0
            truncation = self.shape.truncation
            if truncation and longest > truncation.max_length:
                samples, rows = self._truncated(examples, lengths, truncation)
                lengths = self._lengths(rows)
                longest = max(lengths)
            self.check_length(longest)
            width, form = self._width_and_form(lengths, longest, is_batch=is_batch)
            if self.returns_length:
                extras["length"] = self._reported_lengths(lengths, width, is_batch=is_batch)
            if self.shape.returns_overflow:
                extras |= self._overflow(tokens, examples, rows, samples)

        places = tokens.places() if self.text_options.with_places else None
        data = fill(tokens.ids, places, rows, self.shape.layout, width, self.columns, form)
        batch = aligned_batch(data, (tokens, examples, samples, rows, width, self.shape))
        if extras is not None:
            self._finish(batch, extras, form, (len(rows), width))
        return batch

    def _lengths(self, rows: list[Row]) -> list[int]:
        around_one, around_pair = self.frame_sizes
        lengths = []
        for row in rows:
            if len(row) == 2:
                start, end = row
                lengths.append(around_one + (end - start))
            else:
                start, end, second_start, second_end = row
                lengths.append(around_pair + (end - start) + (second_end - second_start))
        return lengths

    def _truncated(
        self, examples: list[Row], lengths: list[int], truncation: Truncation
    ) -> tuple[list[int], list[Row]]:
        """Return the number of each row's example, and the rows."""
        samples, rows = [], []
        for sample, (example, length) in enumerate(zip(examples, lengths, strict=True)):
            if length <= truncation.max_length:
                windows = [example]
            elif not self.shape.makes_windows:
                windows = [truncation.kept(example)]
            elif self.shape.returns_overflow:
                windows = truncation.windows(example)
            else:
                truncation.check_stride(example)  # an Encoding holds its windows even so
                windows = [truncation.kept(example)]
            samples += [sample] * len(windows)
            rows += windows
        return samples, rows

    def _width_and_form(self, lengths: list[int], longest: int, *, is_batch: bool) -> tuple[int, int]:
        width = 0
        if self.padding:
            limit = self.shape.truncation.max_length if self.shape.truncation else longest
            width = min(longest, limit) if self.padding.width is None else self.padding.width
            width += -width % self.padding.multiple
        if self.tensor_type in ("np", "pt") and lengths and (longest <= width or min(lengths) == longest):
            return max(width, longest), ARRAY
        has_rows = is_batch or self.tensor_type or (self.shape.makes_windows and self.shape.returns_overflow)
        return width, LISTS if has_rows else ONE_LIST

    def _reported_lengths(self, lengths: list[int], width: int, *, is_batch: bool) -> list[int]:
        """transformers' fast classes count the padding. Its other classes count it for one text, but not in a batch."""
        if is_batch and not self.shape.makes_windows:
            return lengths
        return [max(length, width) for length in lengths]

    def _overflow(
        self, tokens: Tokens, examples: list[Row], rows: list[Row], samples: list[int] | None
    ) -> dict[str, list[Any]]:
        truncation = self.shape.truncation
        if self.shape.makes_windows:
            return {"overflow_to_sample_mapping": list(samples or range(len(rows)))}
        if not truncation:
            return {}
        if self.tensor_type or (truncation.strategy == "longest_first" and any(len(row) > 2 for row in rows)):
            raise ValueError(f"overflow cannot be given as tensors, or from both texts of a pair. {NO_WINDOWS}")
        ids = memoryview(tokens.ids).cast("I")
        lengths = zip(self._lengths(examples), self._lengths(rows), strict=True)
        return {
            "overflowing_tokens": [ids[slice(*truncation.cut_off(example))].tolist() for example in examples],
            "num_truncated_tokens": [whole - kept for whole, kept in lengths],
        }

    def _finish(self, batch: BatchEncoding, extras: dict[str, Any], form: int, size: tuple[int, int]) -> None:
        """Add the columns that have one value for each row, and make the tensors."""
        data = batch.data
        if form == ONE_LIST and not self.shape.makes_windows:
            extras = {name: column[0] for name, column in extras.items()}
        if form != ARRAY:
            data |= extras
            if self.tensor_type:  # another library's, or rows of different lengths, which transformers explains
                batch.convert_to_tensors(self.tensor_type)
            return
        for name, kind in self.columns:
            data[name] = np.ndarray((*size, 2) if kind == OFFSETS else size, np.int64, data[name])
        for name, column in extras.items():
            data[name] = np.array(column, np.int64)
        if self.tensor_type == "pt":
            import torch

            for name, array in data.items():
                data[name] = torch.tensor(array)  # a copy, on the default device, that owns its memory


def _paired(ranges: list[Row], has_second: list[bool]) -> list[Row]:
    seconds = iter(ranges[len(has_second) :])
    return [first + next(seconds) if is_pair else first for first, is_pair in zip(ranges, has_second, strict=False)]
