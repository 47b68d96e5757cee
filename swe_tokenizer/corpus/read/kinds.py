"""Tell what kind of file a source is, and hand it to the reader of that kind."""

import codecs
import contextlib
import itertools
import json
import re
from collections.abc import Iterator

from ..faults import BadInputError, UnreadableError, bad_input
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
                batches = columns.copied_batches(chunks, format, reading.fields)
            else:
                batches = columns.stored_batches(path, format, reading.fields, len(head), advance)
            yield from blocks.cut_rows(columns.rows(batches, path, format, reading.fields), path)
        else:
            transcoder = Transcoder(reading.encoding, prompt=prompt)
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
    if not reading.input_format and format in (None, "text"):
        try:
            format = _format_by_content(sample, path, reading)
        except UnreadableError as error:
            return iter([bad_input(path, None, error)])
    assert format is not None
    if not (format == "text" and reading.keep_line_ends):
        chunks = _with_line_feeds(chunks)

    if format in ("json", "jsonl") and _ACROSS_LINES.match(sample) and not _ARRAY_THEN_RECORD.match(sample):
        return blocks.cut_rows(records.streamed_rows(chunks, path, reading.fields), path)
    parts = blocks.cut_lines(chunks, path, "jsonl" if format == "json" else format, reading, prompt=prompt)
    if format in ("csv", "tsv"):
        return blocks.cut_rows(spreadsheets.rows(parts, path, reading.fields), path)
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
    """The format of a source that is named as text, or whose name tells nothing."""
    field, is_field_chosen = reading.fields[0], reading.fields != blocks.DEFAULT_FIELDS
    is_named_text = named_format(path) == "text"
    if reading.prompt and not is_field_chosen and not is_named_text:
        # Someone who types JSON to see its tokens has not given a record with a missing field.
        with contextlib.suppress(ValueError, RecursionError):
            if _JSON_OBJECT.match(sample) and field in json.loads(sample.lstrip().partition(b"\n")[0]):
                return "json"
        return "text"

    if _JSON_OBJECT.match(sample) or _JSON_STRINGS.match(sample):
        if is_named_text:
            raise UnreadableError("it is named as text but starts as JSON; give --input-format jsonl, or text")
        return "json"
    if spreadsheets.is_table(sample, field):
        if extension(path):  # Excel names its tab-separated files *.txt, and source code can look like a table.
            raise UnreadableError(f"it starts as a table with the column {field!r}; give --input-format csv, or text")
        return "csv"
    if is_field_chosen and (not extension(path) or b"\t" in sample.partition(b"\n")[0]):
        raise UnreadableError(f"it shows no field or column {field!r}; check --field, or give --input-format")
    return "text"
