"""Parse a block into documents, and explain each line that is not one."""

import functools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..faults import BadInputError, Report, UnreadableError, bad_input, shown
from . import blocks
from .blocks import Block

_JSON_TYPES = {type(None): "null", bool: "true or false", list: "an array", dict: "an object"}


def parse(block: Block, field: str, report: Report) -> Iterable[str]:
    """The documents in `block`. A block of a text file gives one text, or none if it is bad."""
    data = block.data
    if isinstance(data, list):
        return _each(block, data, _row, report)
    if block.format == "jsonl":
        return _records(block, data, field, report)
    if block.format == "lines":
        return filter(str.strip, lines(block, report))
    try:
        return [_text(data, block.encoding)]
    except UnreadableError:
        faults: list[BadInputError] = []
        read = functools.partial(_text, encoding=block.encoding)
        rest = "".join(_each(block, data.splitlines(keepends=True), read, faults.append))
    # A bad byte costs a file of one block everything, but a huge file only the line.
    is_whole_file = block.line == 1 and block.last
    for fault in faults[:1] if is_whole_file else faults:
        report(fault)
    return [] if is_whole_file else [rest]


def lines(block: Block, report: Report) -> Iterable[str]:
    """The lines of a text block, without their ends."""
    assert isinstance(block.data, bytes)
    read = functools.partial(_text, encoding=block.encoding)
    return _each(block, block.data.splitlines(), read, report)


def _each(block: Block, items: Iterable[Any], read: Callable[[Any], str | None], report: Report) -> Iterator[str]:
    unit = "row" if block.format == "parquet" else "line"
    for number, item in enumerate(items, block.line):
        try:
            text = read(item)
        except UnreadableError as error:
            report(bad_input(block.path, number, error, unit))
        else:
            if text is not None:
                yield text


def _text(data: bytes, encoding: str) -> str:
    if b"\0" in data:
        raise UnreadableError("a NUL byte: this is binary data, not text; leave it out or, for UTF-16, give --encoding")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise UnreadableError(f"this is not valid {encoding}; mend the line, or give the file's --encoding") from None


def _row(value: bytes | None) -> str:
    if value is None:
        raise UnreadableError("the text is null; drop the row, or choose another column with --field")
    if len(value) > blocks.MAX_DOCUMENT_SIZE:
        raise UnreadableError(blocks.too_long())
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise UnreadableError("the text is not UTF-8, as Parquet requires; mend the row") from None


@functools.cache
def _decoder(field: str) -> Any:
    import msgspec

    try:
        record = msgspec.defstruct("Record", [("text", str)], rename={"text": field}, gc=False)
    except ValueError:
        raise ValueError(f"cannot read a field named {field!r}; rename it") from None
    return msgspec.json.Decoder(record)


def _records(block: Block, data: bytes, field: str, report: Report) -> Iterable[str]:
    from msgspec import DecodeError

    decoder = _decoder(field)
    failures = (DecodeError, UnicodeDecodeError, RecursionError)
    try:
        records = decoder.decode_lines(data)
        # decode_lines also takes a record that spans lines, and several on one line.
        if len(records) == block.line_ends + (not data.endswith(b"\n")):
            return [record.text for record in records]
    except failures:
        pass

    def read(line: bytes) -> str | None:
        try:
            return str(decoder.decode(line).text) if line else None
        except failures:
            return _lenient_record(_text(line, block.encoding), field)

    return _each(block, data.splitlines(), read, report)


def _lenient_record(line: str, field: str) -> str | None:
    """Read what Python's json writes (NaN) and what joining files leaves (marks), or say why not."""
    line = line.lstrip("\ufeff").rstrip("\x1a")
    if not line.strip():
        return None
    if line.lstrip().startswith("["):
        raise UnreadableError("this is a JSON array, not one object a line; convert the file with jq -c '.[]'")
    try:
        record = json.loads(line, parse_int=float)
    except json.JSONDecodeError as error:
        raise UnreadableError(
            f"broken JSON at column {error.colno} ({error.msg.removesuffix(' at')}); each line must be one whole object"
        ) from None
    except RecursionError:
        raise UnreadableError("the JSON is nested too deeply; drop the line") from None
    if not isinstance(record, dict):
        raise UnreadableError(f'this is not a JSON object; write {{"{shown(field)}": "..."}}')
    if field not in record:
        names = ", ".join(map(repr, record))[:200] or "it has none"
        raise UnreadableError(f"no field {field!r}; choose one with --field: {names}")
    text = record[field]
    if not isinstance(text, str):
        kind = _JSON_TYPES.get(type(text), "a number")
        raise UnreadableError(f"field {field!r} is {kind}, not a string; mend it, or check --field")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UnreadableError(
            f"the text has half a character, the lone surrogate {text[error.start]!a}; remove it"
        ) from None
    return text
