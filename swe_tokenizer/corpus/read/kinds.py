"""Tell what kind of file a source is, and hand it to the reader of that kind."""

import codecs
import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from functools import partial

from ..faults import BadInputError, bad_input, warn
from . import blocks, records, spreadsheets, streams
from .blocks import Part, Reading
from .charsets import SAMPLE, Transcoder
from .inputs import Source, extension, named_format
from .streams import Advance

_COLUMN_FILE = re.compile(rb"(?P<parquet>PAR1[\x15\x00])|(?P<arrow>ARROW1\0\0|\xff{4}...\0)", re.DOTALL)
_ARCHIVE = re.compile(rb"PK\x03\x04|.{257}ustar(?:  )?\0", re.DOTALL)
_LFS_POINTER = re.compile(rb"(?:\xef\xbb\xbf)?version https://git-lfs\.github\.com/spec/v1\s+(?:ext-.*\s+)*oid ")
_JSON_STRING = rb'"(?:[^"\\\n]|\\.)*+"'
_JSON_OBJECT = re.compile(rb"\s*(?:\[\s*)?\{\s*" + _JSON_STRING + rb"\s*:.")
_JSON_STRINGS = re.compile(rb"\s*\[\s*" + _JSON_STRING + rb'\s*(?:,\s*"|\]\s*\Z)')
_ACROSS_LINES = re.compile(rb'\s*(?:\[\s*["{\[\]]|\{[ \t]*\n\s*")')
_ARRAY_THEN_RECORD = re.compile(rb"\s*\[.*\][ \t]*\n\s*(?:\[\s*)?\{")  # JSON Lines that starts with an array


def cut(source: Source, reading: Reading, advance: Advance = lambda size: None) -> Iterator[Part]:
    """The blocks of `source`, and between them a fault for each stretch that cannot be in a block."""
    path = source.path
    prompt = reading.prompt and source.size is None and reading.input_format not in ("csv", "tsv")
    with contextlib.closing(streams.raw_chunks(path, prompt=prompt, advance=advance)) as raw:
        compressed, chunks = streams.decompressed(raw)
        head, chunks = streams.peek(chunks, streams.has_magic)
        signature = _COLUMN_FILE.match(head)
        format = signature.lastgroup if signature else reading.input_format or named_format(path)
        if _LFS_POINTER.match(head) and reading.input_format != "text":
            yield bad_input(path, None, "this is a Git LFS pointer, not the data; fetch that with `git lfs pull`")
        elif _ARCHIVE.match(head):
            remedy = "unpack it, and name the folder. If it is an Excel workbook, save the sheet as CSV"
            yield bad_input(path, 1, f"this is a zip or tar archive; {remedy}")
        elif head and format in ("parquet", "arrow"):
            from . import columns

            if compressed or source.size is None:
                batches = columns.copied_batches(chunks, format, reading.field)
            else:
                batches = columns.stored_batches(path, format, reading.field, len(head), advance)
            yield from blocks.cut_rows(columns.rows(batches, path, format, reading.field), path)
        else:
            transcoder = Transcoder(reading.encoding, partial(reading.notices.guessed, path), prompt=prompt)
            for part in _cut_text(transcoder(chunks), path, format, reading, prompt=prompt):
                yield part if isinstance(part, BadInputError) else part._replace(encoding=transcoder.encoding)


def _cut_text(
    chunks: Iterator[bytes], path: str, format: str | None, reading: Reading, *, prompt: bool
) -> Iterator[Part]:
    head, chunks = streams.peek(chunks, lambda head: len(head) >= SAMPLE or (prompt and b"\n" in head))
    if head.startswith(codecs.BOM_UTF8):
        head = next(chunks).removeprefix(codecs.BOM_UTF8)
        chunks = itertools.chain([head], chunks)
    sample = _line_feeds(head[:SAMPLE])
    if format is None:
        format = _format_by_content(sample, path, reading)
    elif format == "text" and not reading.input_format:
        _warn_of_records(sample, path, reading.field)
    if not (format == "text" and reading.keep_line_ends):
        chunks = _with_line_feeds(chunks)

    if format in ("json", "jsonl") and _ACROSS_LINES.match(sample) and not _ARRAY_THEN_RECORD.match(sample):
        return blocks.cut_rows(records.streamed_rows(chunks, path, reading.field), path)
    if format in ("csv", "tsv"):  # Long notes may stand above the header.
        sample, chunks = streams.peek(chunks, lambda head: len(head) >= blocks.MAX_DOCUMENT_SIZE)
    parts = blocks.cut_lines(chunks, path, "jsonl" if format == "json" else format, reading, prompt=prompt)
    if format in ("csv", "tsv") and (sample.strip() or len(sample) >= SAMPLE):
        return blocks.cut_rows(spreadsheets.rows(parts, sample[: blocks.MAX_DOCUMENT_SIZE], path, reading.field), path)
    return parts


def _line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    after_cr = False
    for chunk in filter(None, chunks):
        if after_cr:
            chunk = chunk.removeprefix(b"\n")
        after_cr = chunk.endswith(b"\r")
        yield _line_feeds(chunk)


def _format_by_content(sample: bytes, path: str, reading: Reading) -> str:
    """The format of a source whose name does not tell it."""
    field_chosen = reading.field != Reading.field
    if reading.prompt and not field_chosen:
        # Someone who types JSON to see its tokens has not given a record with a missing field.
        with contextlib.suppress(ValueError, RecursionError):
            if _JSON_OBJECT.match(sample) and reading.field in json.loads(sample.lstrip().partition(b"\n")[0]):
                return "json"
        return "text"
    if _JSON_OBJECT.match(sample) or _JSON_STRINGS.match(sample):
        return "json"
    # Source code and logs can look like a table, and their names say that they are something else.
    if not extension(path) and spreadsheets.is_table(sample, None if field_chosen else reading.field):
        return "csv"
    if field_chosen:
        warn(path, "is read as text, so --field is not used; for a table, give --input-format csv")
    else:
        _warn_of_records(sample, path, reading.field)
    return "text"


def _warn_of_records(sample: bytes, path: str, field: str) -> None:
    # Excel names tab-separated files *.txt. With a field chosen, a table that lacks it is worth a warning too.
    any_table = field != Reading.field and b"\t" in sample[:1024]
    if _JSON_OBJECT.match(sample):
        warn(path, "looks like JSON but is read as text; for its records, name it *.jsonl")
    elif spreadsheets.is_table(sample, None if any_table else field):
        warn(path, "looks like a table but is read as text; for its rows, give --input-format csv")
