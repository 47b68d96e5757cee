"""Parquet for `datasets`: one row a document, in the column input_ids."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..arrow import pa, pq
from .ids import Batch, Ids

COLUMN = "input_ids"
MAX_ROW = 1 << 22
"""A row must fit in memory, so a longer document goes on in the next rows."""
ROW_GROUP = 1 << 20


def write(path: Path, batches: Iterable[Batch], manifest: dict[str, Any]) -> None:
    schema = pa.schema([(COLUMN, pa.list_(pa.int32()))])
    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        for ids, ends in _row_groups(batches):
            offsets = np.concatenate([[0], ends]).astype(np.int32)
            rows = pa.ListArray.from_arrays(_arrow(offsets), _arrow(ids.astype(np.int32)))
            writer.write_table(pa.Table.from_arrays([rows], schema=schema), len(ends))


def _arrow(numbers: Ids) -> object:
    # pa.array would import pandas, which takes longer than a small corpus does.
    return pa.Array.from_buffers(pa.int32(), len(numbers), [None, pa.py_buffer(numbers)])


def _row_groups(batches: Iterable[Batch]) -> Iterator[tuple[Ids, Ids]]:
    """Ids and row ends, cut at the first row end past `ROW_GROUP`, wherever batches end."""
    parts: list[Ids] = []
    ends = np.empty(0, np.int64)
    size = 0
    for batch in batches:
        parts.append(batch.ids)
        ends = np.concatenate([ends, batch.ends + size])
        size += len(batch.ids)
        while size >= ROW_GROUP:
            rows = int(np.searchsorted(ends, ROW_GROUP))
            start = int(ends[rows - 1]) if rows else 0
            end = min(int(ends[rows]) if rows < len(ends) else size + 1, start + MAX_ROW)
            if end > size:
                break
            ids = np.concatenate(parts) if len(parts) > 1 else parts[0]
            yield ids[:end], np.append(ends[:rows], end)
            parts, ends, size = [ids[end:]], ends[ends > end] - end, size - end
    if size:
        yield np.concatenate(parts), ends


def read(path: Path, end_id: int) -> Iterator[Ids]:
    """Each document's ids. Raises ValueError with the cause alone."""
    begun: list[Ids] = []
    for row in _rows(path):
        begun.append(row)
        if len(row) != MAX_ROW or row[-1] == end_id:
            yield np.concatenate(begun)
            begun = []
    if begun:
        yield np.concatenate(begun)


def _rows(path: Path) -> Iterator[Ids]:
    with path.open("rb") as file:
        try:
            table = pq.ParquetFile(file)
            if COLUMN not in table.schema_arrow.names:
                raise ValueError(f"it has no column {COLUMN}")
            for group in range(table.num_row_groups):
                for rows in table.read_row_group(group, [COLUMN]).column(COLUMN).chunks:
                    if rows.null_count or not pa.types.is_integer(rows.type.value_type):
                        raise ValueError(f"{COLUMN} does not hold lists of ids")
                    ids, offsets = rows.values.to_numpy(), rows.offsets.to_pylist()
                    yield from map(ids.__getitem__, map(slice, offsets, offsets[1:]))
        except (pa.ArrowException, OSError, ValueError, LookupError, AttributeError) as error:
            raise ValueError(f"it is not a whole Parquet file of ids ({error!s:.100})") from None
