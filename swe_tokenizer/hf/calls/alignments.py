"""The result of a call, whose words and positions are worked out only when they are asked for."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, SupportsIndex

import msgspec
from tokenizers import Encoding
from tokenizers.processors import PostProcessor
from transformers import BatchEncoding

from ...added.encoding import KnownTokens, Tokens
from ...basics.lazy import lazy_attribute
from ...matcher import fill, filling
from ...matcher.filling import Columns, Layout, Row
from .truncation import Truncation

NO_WINDOWS = (
    "SWETokenizer returns what it cuts off as overflowing_tokens, not as further rows. For overflow windows, as in "
    "question answering, use SWETokenizerFast: SWETokenizerFast.from_pretrained(folder) loads the same folder"
)

_WORDS: Columns = (("words", filling.WORDS),)
_SEQUENCES: Columns = (("sequences", filling.SEQUENCES),)
_ENCODING: Columns = (  # named as an Encoding's pickle names them
    ("ids", filling.IDS),
    ("type_ids", filling.TYPE_IDS),
    ("attention_mask", filling.ATTENTION),
    ("special_tokens_mask", filling.SPECIAL),
    ("offsets", filling.OFFSETS),
    ("tokens", filling.PACK_INDEXES),
    *_WORDS,
    *_SEQUENCES,
)


class Shape(NamedTuple):
    """The options of a call that decide how its tokens stand in rows."""

    layout: Layout
    frame_strings: dict[int, str]  # of the special tokens and the pad token
    truncation: Truncation | None
    returns_overflow: bool
    makes_windows: bool  # overflow is further rows, and otherwise a column of ids


def encoding_from(fields: dict[str, Any]) -> Encoding:
    """The library has no constructor for an Encoding, only the JSON of its pickle."""
    encoding = Encoding()
    encoding.__setstate__(msgspec.json.encode(fields))
    return encoding


def with_trimmed_offsets(split: Callable[[Any], Tokens], processor: PostProcessor) -> Callable[[Any], Tokens]:
    """`split` for a post-processor, such as RoBERTa's, that takes whitespace out of each token's offsets."""
    bare = Layout(((filling.FIRST, 0),), ())

    def split_and_trim(texts: Any) -> Tokens:
        tokens = split(texts)
        strings, places = tokens.strings(), array("I", tokens.places())
        for start, end in tokens.ranges:
            fields = fill(tokens.ids, tokens.places(), [(start, end)], bare, 0, _ENCODING, filling.ONE_LIST)
            fields |= {"tokens": strings[start:end], "sequence_ranges": {}, "overflowing": []}
            trimmed = processor.process(encoding_from(fields), add_special_tokens=False)
            for at, span in zip(range(start, end), trimmed.offsets, strict=False):
                places[3 * at], places[3 * at + 1] = span
        return KnownTokens(tokens.ids, tokens.ranges, places.tobytes(), strings)

    return split_and_trim


@dataclass
class _Made:
    strings: list[str]  # of the pack's tokens
    encodings: list[Any]  # for each row, or None until it is read
    is_complete: bool = False


class Alignments:
    """What `BatchEncoding` takes for its list of `Encoding` objects. Each is made when it is first read."""

    def __init__(
        self, tokens: Tokens, examples: list[Row], samples: list[int] | None, rows: list[Row], width: int, shape: Shape
    ) -> None:
        """`examples` are the rows before truncation. If that changed any, `samples` has each row's example."""
        self._tokens = tokens
        self._examples = examples
        self._samples = samples
        self._rows = rows
        self._width = width
        self.shape = shape
        self._made: _Made | None = None
        self._word_ids: list[Any] = []  # of all rows, until each is handed out

    def __reduce__(self) -> tuple[Any, ...]:
        return Alignments, (self._tokens, self._examples, self._samples, self._rows, self._width, self.shape)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        row, made = self._row(index), self._started()
        if made.encodings[index] is None:
            later = self._later_windows(range(len(self))[index])
            overflowing = [self._fields(window, made.strings, []) for window in later]
            made.encodings[index] = encoding_from(self._fields(row, made.strings, overflowing))
        return made.encodings[index]

    def as_list(self) -> list[Encoding]:
        made = self._started()
        if not made.is_complete:  # callers index this list in a loop, so it is gone through only once
            made.encodings[:] = self[:]
            made.is_complete = True
        return made.encodings

    def _started(self) -> _Made:
        if self._made is None:
            self._made = _Made(self._tokens.strings(), [None] * len(self))
        return self._made

    def count_sequences(self) -> int | None:
        return len(self._rows[0]) // 2 if self._rows else None

    def word_ids(self, index: int) -> list[int | None]:
        """All rows are filled at the first request, which is quicker. A row that is read again is filled again."""
        if not self._word_ids:
            tokens, layout = self._tokens, self.shape.layout
            filled = fill(tokens.ids, tokens.places(), self._rows, layout, self._width, _WORDS, filling.LISTS)
            self._word_ids = filled["words"]
        try:
            words: list[int | None] | None = self._word_ids[index]
            self._word_ids[index] = None
        except IndexError:
            words = None
        if words is None:
            words = self._fill(self._row(index), self._tokens.places(), _WORDS)["words"]
        return words

    def sequence_ids(self, index: int) -> list[int | None]:
        sequences: list[int | None] = self._fill(self._row(index), None, _SEQUENCES)["sequences"]
        return sequences

    def _row(self, index: int) -> Row:
        try:
            return self._rows[index]
        except IndexError:
            hint = f". {NO_WINDOWS}" if self.shape.returns_overflow and not self.shape.makes_windows else ""
            raise IndexError(f"there is no row {index} in this batch of {len(self)}{hint}") from None

    def _fill(self, row: Row, places: bytes | None, wanted: Columns) -> dict[str, Any]:
        return fill(self._tokens.ids, places, [row], self.shape.layout, self._width, wanted, filling.ONE_LIST)

    def _later_windows(self, index: int) -> list[Row]:
        """What `Encoding.overflowing` holds. With both texts cut that would be quadratic, so it must be asked for."""
        truncation, samples = self.shape.truncation, self._samples
        if not truncation or not samples or not self.shape.makes_windows:
            return []
        example = self._examples[samples[index]]
        is_first_window = index == 0 or samples[index - 1] != samples[index]
        if not is_first_window or (truncation.cuts_both_texts(example) and not self.shape.returns_overflow):
            return []
        return truncation.windows(example)[1:]

    def _fields(self, row: Row, strings: list[str], overflowing: list[dict[str, Any]]) -> dict[str, Any]:
        fields = self._fill(row, self._tokens.places(), _ENCODING)
        fields["tokens"] = [
            self.shape.frame_strings[id_] if at is None else strings[at]
            for id_, at in zip(fields["ids"], fields["tokens"], strict=True)
        ]
        fields["sequence_ranges"] = _ranges_of(fields.pop("sequences"), len(row) // 2)
        fields["overflowing"] = overflowing
        return fields


def _ranges_of(sequence_ids: Sequence[int | None], count: int) -> dict[int, dict[str, int]]:
    ranges = {}
    for sequence in range(count):
        length = sequence_ids.count(sequence)
        start = sequence_ids.index(sequence) if length else 0
        ranges[sequence] = {"start": start, "end": start + length}
    return ranges


class AlignedBatch(BatchEncoding):  # type: ignore[misc]
    """A `BatchEncoding` on `Alignments`. Libraries also make these from a plain dict, and then it adds nothing."""

    @lazy_attribute
    def _encodings(self) -> Any:
        return Alignments(*self._call)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """`torch.save` uses protocol 2, and `torch.load` refuses classes that its user has not named."""
        if int(protocol) <= 2:
            return BatchEncoding, (), {"data": self.data, "encodings": self.encodings}
        return super().__reduce_ex__(protocol)

    def __getitem__(self, item: Any) -> Any:
        try:
            if isinstance(item, str):
                return self.data[item]
        except KeyError:
            has_other_overflow = self._lacks_windows() and self._encodings.shape.returns_overflow
            if item == "overflow_to_sample_mapping" and has_other_overflow:
                raise KeyError(f"{item}: {NO_WINDOWS}") from None
            raise
        if isinstance(item, slice) and self._lacks_windows():  # as from every class of SWETokenizer's kind
            return {name: column[item] for name, column in self.data.items()}
        return super().__getitem__(item)

    def _lacks_windows(self) -> bool:
        return isinstance(self._encodings, Alignments) and not self._encodings.shape.makes_windows

    @property
    def encodings(self) -> list[Encoding] | None:
        if isinstance(self._encodings, Alignments):
            return self._encodings.as_list()
        encodings: list[Encoding] | None = self._encodings
        return encodings

    @property
    def n_sequences(self) -> Any:
        return self._encodings.count_sequences() if isinstance(self._encodings, Alignments) else super().n_sequences

    # Recipes read these two for every row, so they make no Encoding.

    def word_ids(self, batch_index: int = 0) -> Any:
        rows = self._encodings
        return rows.word_ids(batch_index) if isinstance(rows, Alignments) else super().word_ids(batch_index)

    def sequence_ids(self, batch_index: int = 0) -> Any:
        rows = self._encodings
        return rows.sequence_ids(batch_index) if isinstance(rows, Alignments) else super().sequence_ids(batch_index)


def aligned_batch(
    data: dict[str, Any], call: tuple[Tokens, list[Row], list[int] | None, list[Row], int, Shape]
) -> AlignedBatch:
    """Make one as unpickling does. The constructor would copy each column in, which costs more than encoding.

    `call` holds the arguments of its `Alignments`, which most results never need.
    """
    batch: AlignedBatch = object.__new__(AlignedBatch)
    batch.__dict__ = {"data": data, "_call": call}
    return batch
