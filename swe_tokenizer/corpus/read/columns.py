"""One column of a Parquet file, or of an Arrow file such as `datasets` saves. Importing this needs pyarrow."""

import io
import tempfile
from collections.abc import Iterator
from typing import Any

from ..arrow import pa, pq
from ..faults import UnreadableError, bad_input, no_such_field, shown
from . import blocks, streams
from .blocks import Row
from .streams import Advance

_ARROW_FILE_MARK = b"ARROW1\0\0"


def parquet_rows(path: str, field: str, size: int, advance: Advance) -> Iterator[Row]:
    """Of a file on disk. `advance` hears of `size` in all."""
    with open(path, "rb") as file:
        yield from _rows(_parquet_batches(file, field, size, advance), path, field, "Parquet")


def streamed_parquet_rows(chunks: Iterator[bytes], path: str, field: str) -> Iterator[Row]:
    """Of a pipe or a compressed file, which is copied first: Parquet is read from its end."""

    def batches() -> Iterator[Any]:
        with tempfile.TemporaryFile() as file:
            file.writelines(chunks)
            yield from _parquet_batches(file, field, 0, lambda size: None)

    return _rows(batches(), path, field, "Parquet")


def arrow_rows(chunks: Iterator[bytes], path: str, field: str) -> Iterator[Row]:
    def batches() -> Iterator[Any]:
        file = io.BufferedReader(_ChunkFile(chunks))
        if file.peek().startswith(_ARROW_FILE_MARK):  # Arrow's file format holds its stream format.
            file.read(len(_ARROW_FILE_MARK))
        reader = pa.ipc.open_stream(file)
        _keys(reader.schema, field)
        yield from reader

    return _rows(batches(), path, field, "Arrow")


class _ChunkFile(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size] = rest[:size]
        self._rest = rest[size:]
        return size


def _parquet_batches(file: Any, field: str, size: int, advance: Advance) -> Iterator[Any]:
    table = pq.ParquetFile(file, buffer_size=streams.CHUNK, pre_buffer=False)
    _keys(table.schema_arrow, field)
    rows, done = table.metadata.num_rows, 0
    for group in range(table.num_row_groups):
        about = table.metadata.row_group(group)
        count = min(max(about.num_rows * blocks.BLOCK_SIZE // max(about.total_byte_size, 1), 1), 256)
        for batch in table.iter_batches(count, [group], [field], use_threads=False):
            done += batch.num_rows
            advance(size * batch.num_rows // max(rows, done, 1))
            yield batch
    if done != rows:
        raise ValueError(f"{done} of {rows} rows are there")


def _leaves(fields: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each column's names from the top down, with its type. The members of a struct count as columns."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _leaves(field.type, (*above, field.name))
        else:
            yield (*above, field.name), field.type


def _keys(schema: Any, field: str) -> tuple[str, ...]:
    """The names that lead to `field`, which must hold text."""
    leaves = sorted(_leaves(schema), key=lambda leaf: len(leaf[0]))
    found = [leaf for leaf in leaves if ".".join(leaf[0]) == field]
    if not found or schema.names.count(field) > 1:
        raise no_such_field("column", field, (".".join(keys) for keys, _ in leaves))
    keys, kind = found[0]
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if str(kind).removeprefix("large_").removesuffix("_view") not in ("string", "binary"):
        raise UnreadableError(f"column {field!r} holds {shown(str(kind))}, not text; choose another with --field")
    return keys


def _texts(batch: Any, field: str) -> Iterator[bytes | None]:
    top, *nested = _keys(batch.schema, field)
    column = batch.column(top)
    column.validate()
    for key in nested:
        column = column.flatten()[column.type.get_field_index(key)]
    if pa.types.is_dictionary(column.type):
        column.validate(full=True)
    elif str(column.type).endswith("_view"):
        column.view(pa.binary_view()).validate(full=True)
    else:
        # pyarrow trusts the offsets in a file. As bytes, bad UTF-8 is left to be reported at its row.
        column.view(pa.large_binary() if str(column.type).startswith("large_") else pa.binary()).validate(full=True)
    for start in range(0, len(column), 256):
        yield from column.slice(start, 256).cast(pa.large_binary()).to_pylist()


def _rows(batches: Iterator[Any], path: str, field: str, kind: str) -> Iterator[Row]:
    number = 0
    try:
        for batch in batches:
            for text in _texts(batch, field):
                number += 1
                if text is None:
                    cause = "the text is null; drop the row, or choose another column with --field"
                    yield bad_input(path, number, cause, "row")
                elif len(text) > blocks.MAX_DOCUMENT_SIZE:
                    yield bad_input(path, number, blocks.too_long(), "row")
                else:
                    yield text
        if not number:
            raise UnreadableError("it has no rows; leave it out, or check how it was made")
    except UnreadableError as error:
        yield bad_input(path, number + 1, error, "row")
    except (pa.ArrowException, OSError, ValueError, MemoryError, RecursionError) as error:
        cause = shown(str(error).strip()[:200])
        yield bad_input(path, number + 1, f"this is not a whole {kind} file ({cause}); fetch it again", "row")
