"""Cut a file into blocks of whole lines or rows, which can be parsed apart from each other.

The cuts depend only on the content, not on its encoding, line ends or compression, nor on how
it arrives. That is what lets workers share a file and a second run find the same shards.
"""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from ..faults import BadInputError, UnreadableError, bad_input
from ..input_formats import INPUT_FORMATS
from .charsets import codec_name

BLOCK_SIZE = 1 << 20
MAX_DOCUMENT_SIZE = 16 << 20
EMPTY = "it is empty; leave it out, or check how it was made"


Fields = tuple[str, ...]
DEFAULT_FIELDS = ("text",)


def as_fields(field: str | Iterable[str]) -> Fields:
    fields = (field,) if isinstance(field, str) else tuple(field)
    if not fields or not all(isinstance(name, str) for name in fields):
        raise TypeError(f"field must be a name or a list of names, not {field!r:.60}")
    if len(set(fields)) < len(fields):
        raise ValueError("a field is named twice, which would repeat its text; name each once")
    return fields


@dataclass
class Reading:
    """How to read files."""

    _: KW_ONLY
    fields: Fields = DEFAULT_FIELDS
    encoding: str | None = None
    input_format: str | None = None
    keep_line_ends: bool = False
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
    """Lines of a file, or the texts of a table's or an array's rows. Both are UTF-8, not yet validated."""

    path: str
    format: str
    """How to parse it: "text", "lines", "jsonl" or "rows"."""
    data: bytes | list[bytes]
    line: int
    """The number of the first line or row."""
    line_ends: int = 0
    encoding: str = "utf-8"
    """That of the file, for messages."""
    first: bool = True
    last: bool = True
    """False where a text file's one document goes on in the next block."""

    @property
    def values(self) -> list[bytes]:
        return self.data if isinstance(self.data, list) else [self.data]

    @property
    def size(self) -> int:
        return sum(map(len, self.values)) + len(self.values) - 1


Part = Block | BadInputError
Row = bytes | BadInputError
"""The text of one row, or why it has none."""


def too_long() -> str:
    return f"this is past the limit of {MAX_DOCUMENT_SIZE >> 20} MiB for a line or record; split it"


def cut_lines(chunks: Iterator[bytes], path: str, format: str, reading: Reading, *, prompt: bool) -> Iterator[Part]:
    """Blocks of whole lines. A line past the limit is a fault as soon as that much of it has been read."""
    buffer = bytearray()
    line = 1
    blank, begun, overlong = True, False, False

    def take(size: int, *, last: bool) -> Block:
        nonlocal line, blank, begun
        with memoryview(buffer) as view:
            data = bytes(view[:size])
        del buffer[:size]
        if last and not (format == "text" and reading.keep_line_ends):
            data = data.removesuffix(b"\x1a")  # MS-DOS ended a file with Ctrl-Z
        ends = len(data) - len(data.replace(b"\n", b""))  # Twice as quick as count.
        block = Block(path, format, data, line, ends, first=not begun, last=last)
        blank = blank and (not data or (format != "text" and data.isspace()))
        line, begun = line + ends, True
        return block

    try:
        for chunk in chunks:
            if overlong:
                _, found, chunk = chunk.partition(b"\n")
                overlong = not found
            buffer += chunk
            while buffer:
                size = reading.whole_text if format == "text" and line == 1 else BLOCK_SIZE
                if len(buffer) <= size and not prompt:
                    break
                if format == "text" and not reading.split_text:
                    raise UnreadableError(
                        f"the file is past the limit of {size >> 20} MiB for a tokenizer "
                        "that cannot be given a text in parts; split it, or give --input-format lines"
                    )
                end = buffer.rfind(b"\n", 0, size) + 1 or buffer.find(b"\n", size) + 1
                if (end - 1 if end else len(buffer)) > MAX_DOCUMENT_SIZE:
                    yield bad_input(path, line, too_long())
                    del buffer[: end or len(buffer)]
                    line, blank, overlong = line + 1, False, not end
                elif end:
                    yield take(end, last=False)
                else:
                    break
    except UnreadableError as error:
        fault = bad_input(path, line + buffer.count(b"\n"), error)
        # Whole records before the damage are good. Of a text, only finish what was begun.
        if format != "text" or begun:
            yield take(buffer.rfind(b"\n") + 1, last=True)
        yield fault.losing(f"from line {line} to the end of the file")
        return
    final = take(len(buffer), last=True)
    if blank and not reading.allow_empty:
        yield bad_input(path, None, EMPTY)
    elif final.data or not final.first or blank:
        yield final


def cut_rows(rows: Iterator[Row], path: str) -> Iterator[Part]:
    """Gather the texts of rows into blocks."""
    values: list[bytes] = []
    first, size = 1, 0
    for number, row in enumerate(rows, 1):
        if isinstance(row, bytes):
            values.append(row)
            size += len(row) + 32
            if size < BLOCK_SIZE:
                continue
        if values:
            yield Block(path, "rows", values, first)
        if isinstance(row, BadInputError):
            yield row
        values, first, size = [], number + 1, 0
    if values:
        yield Block(path, "rows", values, first)
