"""Filling a batch's columns from a pack. `fill_in_python` does the same as csrc/filling.c.

A *row* says which of the pack's tokens it shows: (start, end) for one sequence, and two such ranges for a pair.
A *template* says what the row is made of: the first sequence, the second, and special tokens, each with its type id.
"""

from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

Row = tuple[int, ...]
Template = tuple[tuple[int, int], ...]  # (FIRST, SECOND or a special token's id; type id)
FIRST, SECOND = -1, -2

# What a column can hold. OFFSETS and WORDS need a pack with places. The last three are None off the sequences.
IDS, TYPE_IDS, ATTENTION, SPECIAL, OFFSETS, WORDS, SEQUENCES, PACK_INDEXES = range(8)
Columns = tuple[tuple[str, int], ...]  # (name, what it holds)

# The forms of a column: a list for each row; the list of the only row; or all rows in one bytearray of int64.
LISTS, ONE_LIST, ARRAY = range(3)


class Layout(NamedTuple):
    single: Template
    pair: Template
    pad_id: int = 0
    pad_type_id: int = 0
    pads_on_left: bool = False


def fill_in_python(
    ids: bytes, places: bytes | None, rows: Sequence[Row], layout: Layout, width: int, columns: Columns, form: int, /
) -> dict[str, Any]:
    """Return each column under its name, with every row padded to at least `width`. For ARRAY none may be longer."""
    cells = [list(_cells(ids, places, row, layout)) for row in rows]
    padding = (layout.pad_id, layout.pad_type_id, 0, 1, (0, 0), None, None, None)
    for row_cells in cells:
        at = 0 if layout.pads_on_left else len(row_cells)
        row_cells[at:at] = [padding] * (width - len(row_cells))
    filled: dict[str, Any] = {}
    for name, kind in columns:
        lists = [[cell[kind] for cell in row_cells] for row_cells in cells]
        if form == ARRAY:
            values = chain.from_iterable(lists)
            filled[name] = bytearray(array("q", chain.from_iterable(values) if kind == OFFSETS else values))
        else:
            filled[name] = lists[0] if form == ONE_LIST else lists
    return filled


def _cells(ids: bytes, places: bytes | None, row: Row, layout: Layout) -> Iterator[tuple[Any, ...]]:
    """Yield for each token of a row what every kind of column holds there."""
    id_values, place_values = memoryview(ids).cast("I"), memoryview(places or b"").cast("I")
    for slot, type_id in layout.single if len(row) == 2 else layout.pair:
        if slot >= 0:
            yield slot, type_id, 1, 1, (0, 0), None, None, None
            continue
        sequence = int(slot == SECOND)
        for index in range(row[2 * sequence], row[2 * sequence + 1]):
            start, end, word = place_values[3 * index : 3 * index + 3] if places else (0, 0, 0)
            yield id_values[index], type_id, 1, 0, (start, end), word, sequence, index
