"""Parse a block into documents, and explain each line that is not one."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TypeVar

from ..faults import BadInputError, Report, UnreadableError, bad_input, refuse
from . import records
from .blocks import Block, Fields
from .charsets import checked_text

T = TypeVar("T")


def parse(block: Block, fields: Fields, report: Report) -> Iterable[str]:
    """The documents in `block`. A block of a text file gives one text, or none if it is bad."""
    data = block.data
    if isinstance(data, list):
        return _each(block, data, _row, report)
    if block.format == "jsonl":
        return _json_lines(block, data, fields, report)
    if block.format == "text":
        return _text(block, data, report)
    return filter(str.strip, lines(block, report))


def lines(block: Block, report: Report) -> Iterable[str]:
    """The lines of a text block, without their ends."""
    return _each(block, block.values[0].splitlines(), lambda line: checked_text(line, block.encoding), report)


def _text(block: Block, data: bytes, report: Report) -> list[str]:
    read = partial(checked_text, encoding=block.encoding)
    with contextlib.suppress(UnreadableError):
        return [read(data)]
    # A bad byte costs a file of one block everything, but a huge file only the line.
    report_line = refuse if block.first and block.last else report
    try:
        return ["".join(_each(block, data.splitlines(keepends=True), read, report_line))]
    except BadInputError as error:
        report(error.losing("from the start of the file to its end"))
        return []


def _json_lines(block: Block, data: bytes, fields: Fields, report: Report) -> Iterable[str]:
    def read(line: bytes) -> list[str]:
        quick = records.texts_of_lines(line, 1, fields)
        return quick or records.texts_of_line(checked_text(line, block.encoding), fields)

    count = block.line_ends + (not data.endswith(b"\n"))
    quick = records.texts_of_lines(data, count, fields)
    return quick or chain.from_iterable(_each(block, data.splitlines(), read, report))


def _row(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise UnreadableError("the text is not UTF-8, as Parquet and Arrow require; mend the row") from None


def _each(block: Block, items: Iterable[bytes], read: Callable[[bytes], T], report: Report) -> Iterator[T]:
    unit = "row" if block.format == "rows" else "line"
    for number, item in enumerate(items, block.line):
        try:
            yield read(item)
        except UnreadableError as error:
            report(bad_input(block.path, number, error, unit))
