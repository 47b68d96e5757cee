"""Cut a source into blocks of whole lines or rows, which can be parsed apart from each other.

The cuts depend only on the content, not on its encoding, line ends or compression, nor on how
it arrives. That is what lets workers share a file and a second run find the same shards.
"""

import codecs
import contextlib
import json
import logging
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..faults import BadInputError, UnreadableError, bad_input, shown
from . import streams
from .charsets import Transcoder, codec_name
from .inputs import Source, named_format
from .streams import Advance

BLOCK_SIZE = 1 << 20
MAX_DOCUMENT_SIZE = 16 << 20
INPUT_FORMATS = ("text", "lines", "jsonl", "parquet")

_JSON_OBJECT = re.compile(rb'\s*(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:.')
_PARQUET = re.compile(rb"PAR1[\x15\x00]")
_ARCHIVE = re.compile(rb"PK\x03\x04|.{257}ustar[\0 ]", re.DOTALL)

log = logging.getLogger(__name__)


@dataclass
class Reading:
    """How to read sources."""

    field: str = "text"
    encoding: str | None = None
    input_format: str | None = None
    allow_empty: bool = False
    """An empty text file is an empty document."""
    whole_text: int = 4 * BLOCK_SIZE
    """A text file comes in one block up to this size."""
    split_text: bool = True
    """A larger one comes in parts. Otherwise it is refused."""
    prompt: bool = False
    """Give lines from a pipe as they arrive; the cuts then depend on timing."""

    def __post_init__(self) -> None:
        if self.encoding is not None:
            self.encoding = codec_name(self.encoding)
        if self.input_format not in (None, *INPUT_FORMATS):
            raise ValueError(f"unknown input format {self.input_format!r}; use {', '.join(INPUT_FORMATS)}")


class Block(NamedTuple):
    """Lines in UTF-8 with LF ends, not yet validated, or the values of Parquet rows."""

    path: str
    format: str
    encoding: str
    line: int
    """The number of the first line or row."""
    line_ends: int
    data: bytes | list[bytes | None]
    last: bool = True
    """False where a text file's one document goes on in the next block."""

    @property
    def values(self) -> list[bytes | None]:
        return self.data if isinstance(self.data, list) else [self.data]

    @property
    def size(self) -> int:
        return sum(len(value or b"") + 1 for value in self.values) - 1


def too_long() -> str:
    return f"this is past the limit of {MAX_DOCUMENT_SIZE >> 20} MiB for a line or record; split it"


def cut(source: Source, reading: Reading, advance: Advance = lambda size: None) -> Iterator[Block | BadInputError]:
    """The blocks of `source`, and between them the faults that keep any part from being in a block."""
    path = source.path
    prompt = reading.prompt and source.size is None
    with contextlib.closing(streams.raw_chunks(path, prompt=prompt, advance=advance)) as raw:
        format = reading.input_format or named_format(path)
        compressed, chunks = streams.decompressed(raw)
        head, chunks = streams.peek(chunks, streams.has_magic)
        if head and (format == "parquet" or _PARQUET.match(head)):
            in_place = source.size is not None and not compressed
            unread = source.size - len(head) if source.size and in_place else 0
            yield from _cut_rows(_parquet_values(path if in_place else chunks, reading.field, unread, advance), path)
        elif _ARCHIVE.match(head):
            yield bad_input(path, 1, "this is a zip or tar archive; unpack it, and name the folder")
        else:
            yield from _cut_text(chunks, path, format, reading, prompt=prompt)


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    after_cr = False
    for chunk in filter(None, chunks):
        if after_cr:
            chunk = chunk.removeprefix(b"\n")
        after_cr = chunk.endswith(b"\r")
        yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk


def _sniff(data: bytes, reading: Reading) -> str:
    """Tell JSON Lines from text by the first line, for a source whose name does not."""
    if not _JSON_OBJECT.match(data):
        return "text"
    if not reading.prompt or reading.field != Reading.field:
        return "jsonl"
    # Someone who types JSON to see its tokens has not given a record with a missing field.
    with contextlib.suppress(ValueError, RecursionError):
        if reading.field in json.loads(data.lstrip().partition(b"\n")[0]):
            return "jsonl"
    return "text"


def _cut_text(
    chunks: Iterator[bytes], path: str, format: str | None, reading: Reading, *, prompt: bool
) -> Iterator[Block | BadInputError]:
    transcoder = Transcoder(reading.encoding, prompt=prompt)
    buffer = bytearray()
    line = 1
    blank, begun, overlong = True, False, False

    def take(size: int, *, last: bool) -> Block:
        nonlocal line, blank, format
        with memoryview(buffer) as view:
            data = bytes(view[:size])
        del buffer[:size]
        if last:
            data = data.removesuffix(b"\x1a")  # MS-DOS ended a file with Ctrl-Z
        if line == 1:
            data = data.removeprefix(codecs.BOM_UTF8)
            if format == "text" and not reading.input_format and _JSON_OBJECT.match(data):
                log.warning("%s looks like JSON but is read as text; for its records, name it *.jsonl", shown(path))
        format = format or _sniff(data, reading)
        blank = blank and (not data or (format != "text" and data.isspace()))
        ends = len(data) - len(data.replace(b"\n", b""))  # Twice as quick as count.
        line += ends
        return Block(path, format, transcoder.encoding, line - ends, ends, data, last)

    try:
        for chunk in _with_line_feeds(transcoder(chunks)):
            if overlong:
                _, found, chunk = chunk.partition(b"\n")
                overlong = not found
            buffer += chunk
            while buffer:
                if not format and len(buffer) > BLOCK_SIZE:
                    format = _sniff(bytes(buffer[:BLOCK_SIZE]), reading)
                size = reading.whole_text if format == "text" and line == 1 else BLOCK_SIZE
                if len(buffer) <= size and not prompt:
                    break
                if format == "text" and not reading.split_text:
                    raise UnreadableError(
                        f"the file is past the limit of {size >> 20} MiB for a vocabulary "
                        "whose spellings span lines; split it"
                    )
                end = buffer.rfind(b"\n", 0, size) + 1 or buffer.find(b"\n", size) + 1
                if (end - 1 if end else len(buffer)) > MAX_DOCUMENT_SIZE:
                    yield bad_input(path, line, too_long())
                    del buffer[: end or len(buffer)]
                    line, blank, overlong = line + 1, False, not end
                elif end:
                    begun = True
                    yield take(end, last=False)
                else:
                    break
    except UnreadableError as error:
        fault = bad_input(path, line + buffer.count(b"\n"), error)
        intact = take(buffer.rfind(b"\n") + 1, last=True)
        # Whole records before the damage are good. Of a text, only finish what was begun.
        if intact.format != "text" or begun:
            yield intact
        yield fault
        return
    final = take(len(buffer), last=True)
    if blank and not reading.allow_empty:
        yield bad_input(path, None, "it is empty; leave it out, or check how it was made")
    elif final.data or begun or blank:
        yield final


def _cut_rows(rows: Iterator[bytes | None], path: str) -> Iterator[Block | BadInputError]:
    row, used = 1, 0
    values: list[bytes | None] = []
    fault = None
    try:
        for value in rows:
            values.append(value)
            used += len(value or b"") + 32
            if used >= BLOCK_SIZE:
                yield Block(path, "parquet", "utf-8", row, 0, values)
                row, used, values = row + len(values), 0, []
    except UnreadableError as error:
        fault = bad_input(path, row + len(values), error, "row")
    if values:
        yield Block(path, "parquet", "utf-8", row, 0, values)
    if fault:
        yield fault


def _parquet_values(content: str | Iterator[bytes], field: str, size: int, advance: Advance) -> Iterator[bytes | None]:
    """A column of the file at a path, or of a stream, which must first be copied: Parquet is read from its end."""
    from ..arrow import pa, pq

    with open(content, "rb") if isinstance(content, str) else tempfile.TemporaryFile() as file:
        if not isinstance(content, str):
            file.writelines(content)
        try:
            table = pq.ParquetFile(file, buffer_size=streams.CHUNK, pre_buffer=False)
            schema, rows, done = table.schema_arrow, table.metadata.num_rows, 0
            if schema.names.count(field) != 1:
                names = shown(", ".join(schema.names)[:200])
                raise UnreadableError(f"no column {field!r}; choose one with --field: {names}")
            kind = schema.field(field).type
            kind = kind.value_type if pa.types.is_dictionary(kind) else kind
            if str(kind).removeprefix("large_").removesuffix("_view") not in ("string", "binary"):
                raise UnreadableError(
                    f"column {field!r} holds {shown(str(kind))}, not text; choose another with --field"
                )
            if not rows:
                raise UnreadableError("it has no rows; leave it out, or check how it was made")
            for group in range(table.num_row_groups):
                about = table.metadata.row_group(group)
                count = min(max(about.num_rows * BLOCK_SIZE // max(about.total_byte_size, 1), 1), 256)
                for batch in table.iter_batches(count, [group], [field], use_threads=False):
                    done += batch.num_rows
                    advance(size * batch.num_rows // rows)
                    yield from batch.column(field).cast(pa.large_binary()).to_pylist()
            if done != rows:
                raise ValueError(f"{done} of {rows} rows are there")
        except (pa.ArrowException, OSError, ValueError) as error:
            cause = shown(str(error).strip()[:200])
            raise UnreadableError(f"this is not a whole Parquet file ({cause}); fetch it again") from None
