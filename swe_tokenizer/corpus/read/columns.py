"""One column of a Parquet file, or of an Arrow file such as `datasets` saves. Importing this needs pyarrow."""

import json
import re
import tempfile
from collections.abc import Iterator
from typing import Any

from ...basics.files import is_full_disk
from ..arrow import pa, pq
from ..faults import UnreadableError, bad_input, no_such_field, shown
from . import blocks, records, streams
from .blocks import Fields, Row
from .streams import Advance

_SEAM = re.compile(rb"\0PAR1PAR1|\0ARROW1ARROW1")  # where one file ends and another begins
_JSON = "extension<arrow.json>"  # how `datasets` stores objects whose keys differ, such as messages with tool calls
_LISTS = (pa.list_(pa.null()).id, pa.large_list(pa.null()).id, pa.list_(pa.null(), 1).id)


def stored_batches(path: str, format: str, fields: Fields, counted: int, advance: Advance) -> Iterator[Any]:
    """Of a file on disk. `advance` hears of the bytes after the first `counted`."""
    with open(path, "rb") as file:
        for batch in _batches(file, format, fields):
            advance(max(file.tell() - counted, 0))
            counted = max(file.tell(), counted)
            yield batch
        advance(file.tell() - counted)


def copied_batches(chunks: Iterator[bytes], format: str, fields: Fields) -> Iterator[Any]:
    """Of a pipe or a compressed file, which is copied first: most such files are read from their end."""
    with tempfile.TemporaryFile() as file:
        file.writelines(chunks)
        file.seek(0)
        yield from _batches(file, format, fields)


def _batches(file: Any, format: str, fields: Fields) -> Iterator[Any]:
    if format == "parquet":
        yield from _parquet_batches(file, fields)
    elif file.peek().startswith(b"ARROW1"):
        reader = pa.ipc.open_file(file)
        yield from map(reader.get_batch, range(reader.num_record_batches))
    else:
        while file.peek():  # Arrow's other format, the stream, has no footer, so several can follow each other.
            reader, end = pa.ipc.open_stream(file), file.tell()
            for batch in reader:
                end = file.tell()
                yield batch
            if file.tell() - end not in (4, 8):  # pyarrow takes the end of the file for the mark
                raise ValueError("its end mark is missing")
    # Where files have been joined, the last one's footer may have led to the first one's rows.
    rest = b""
    while chunk := file.read(streams.CHUNK):
        if _SEAM.search(rest := rest[-16:] + chunk):
            raise ValueError("it is several files in one")


def _parquet_batches(file: Any, fields: Fields) -> Iterator[Any]:
    table = pq.ParquetFile(file, buffer_size=streams.CHUNK, pre_buffer=False)
    columns = []
    for field in fields:
        keys, is_plain = _find(table.schema_arrow, field)
        columns.append(field if is_plain else keys[0])
    done = 0
    for group in range(table.num_row_groups):
        about = table.metadata.row_group(group)
        count = min(max(about.num_rows * blocks.BLOCK_SIZE // max(about.total_byte_size, 1), 1), 256)
        for batch in table.iter_batches(count, [group], list(dict.fromkeys(columns)), use_threads=False):
            done += batch.num_rows
            yield batch
    if done != table.metadata.num_rows:
        raise ValueError(f"{done} of {table.metadata.num_rows} rows are there")


def _leaves(kind: Any, keys: tuple[str, ...], *, in_list: bool) -> Iterator[tuple[tuple[str, ...], Any, bool]]:
    """For each column within `kind`: its names from the top down, its type, and whether it lies in a list."""
    if kind.id in _LISTS:
        yield from _leaves(kind.value_type, keys, in_list=True)
    elif pa.types.is_struct(kind):
        for member in kind:
            yield from _leaves(member.type, (*keys, member.name), in_list=in_list)
    else:
        yield keys, kind.value_type if pa.types.is_dictionary(kind) else kind, in_list


def _find(schema: Any, field: str) -> tuple[tuple[str, ...], bool]:
    """The names that lead to `field`, and whether it is a plain column, with one text in each row."""
    leaves = sorted(_leaves(pa.struct(schema), (), in_list=False), key=lambda leaf: len(leaf[0]))
    for keys, kind, in_list in leaves if schema.names.count(field) <= 1 else ():
        if str(kind) == _JSON and f"{field}.".startswith(".".join(keys) + "."):
            return keys, False
        if ".".join(keys) == field:
            if str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary"):
                return keys, not in_list
            raise UnreadableError(f"column {field!r} holds {shown(str(kind))}, not text; choose another with --field")
    raise no_such_field("column", field, (".".join(keys) for keys, _, _ in leaves))


def _plain_values(column: Any, keys: list[str]) -> Iterator[bytes | None]:
    column.validate()
    for key in keys:
        column = column.flatten()[column.type.get_field_index(key)]
    if pa.types.is_dictionary(column.type):
        column.validate(full=True)
        column = pa.DictionaryArray.from_arrays(column.indices, column.dictionary.cast(pa.large_binary()))
    elif str(column.type).endswith("_view"):
        column.view(pa.binary_view()).validate(full=True)
    else:
        # pyarrow trusts the offsets in a file. As bytes, bad UTF-8 is left to be reported at its row.
        column.view(pa.large_binary() if str(column.type).startswith("large_") else pa.binary()).validate(full=True)
    for start in range(0, len(column), 256):
        yield from column.slice(start, 256).cast(pa.large_binary()).to_pylist()


def _as_json(value: Any, kind: Any) -> Any:
    """A value of type `kind` as it would be read from a JSON file."""
    if isinstance(value, dict) and pa.types.is_struct(kind):
        return {member.name: _as_json(value[member.name], member.type) for member in kind}
    if isinstance(value, list) and kind.id in _LISTS:
        return [_as_json(item, kind.value_type) for item in value]
    return json.loads(value) if isinstance(value, str) and str(kind) == _JSON else value


def _values(batch: Any, field: str) -> Iterator[Any]:
    """For each row, the bytes of a plain column's text, or else a record that holds the field."""
    (top, *nested), is_plain = _find(batch.schema, field)
    column = batch.column(top)
    if is_plain:
        return _plain_values(column, nested)
    column.validate(full=True)
    return ({top: _as_json(value.as_py(), column.type)} for value in column)


def rows(batches: Iterator[Any], path: str, format: str, fields: Fields) -> Iterator[Row]:
    number = 0
    try:
        for batch in batches:
            for values in zip(*(_values(batch, field) for field in fields), strict=True):
                number += 1
                try:
                    yield from _texts(values, fields)
                except UnreadableError as error:
                    yield bad_input(path, number, error, "row")
        if not number:
            raise UnreadableError("it has no rows; leave it out, or check how it was made")
    except UnreadableError as error:
        yield bad_input(path, number + 1, error, "row").losing(f"from row {number + 1} to the end of the file")
    except (pa.ArrowException, OSError, ValueError, OverflowError, MemoryError, RecursionError) as error:
        if is_full_disk(error):  # while a pipe or a compressed file was copied
            raise
        cause = f"this is not a whole {format.title()} file ({shown(str(error).strip().partition('. ')[0][:200])})"
        fault = bad_input(path, number + 1, f"{cause}; fetch it again, or name joined files one by one", "row")
        yield fault.losing(f"from row {number + 1} to the end of the file")


def _texts(values: tuple[Any, ...], fields: Fields) -> list[bytes]:
    are_several = len(fields) > 1
    texts = []
    for value, field in zip(values, fields, strict=True):
        if isinstance(value, bytes):
            texts.append(value)
        elif value is not None:
            texts += records.encoded(records.field_texts(value, field, may_be_null=are_several))
        elif not are_several:
            raise UnreadableError("the text is null; drop the row, or choose another column with --field")
    if are_several:
        texts = [text for text in texts if text.decode(errors="replace").strip()]
    if sum(map(len, texts)) > blocks.MAX_DOCUMENT_SIZE:
        raise UnreadableError(blocks.too_long())
    return texts
