"""One column of a CSV or TSV file, as spreadsheets save them. Python's csv module does the parsing."""

import csv
import itertools
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ..faults import BadInputError, UnreadableError, bad_input, no_such_field, shown
from . import blocks
from .blocks import Part, Row
from .charsets import checked_text

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
_HEADER_ROWS = 50


class _Header(NamedTuple):
    """A row that may be the header."""

    line: int
    """The line on which it ends."""
    delimiter: str
    names: list[str]
    agreement: float
    """The share of the rows below it that have as many cells, or 0 if it has only one."""

    @property
    def fits(self) -> bool:
        return self.agreement > 0.5

    @property
    def may_be_title(self) -> bool:
        """Excel pads a title with empty cells, so that it fits as well as the header does."""
        return self.fits and _filled(self.names) == 1

    @property
    def is_plain(self) -> bool:
        """Whether the content alone shows that this heads a table. One in Markdown, which starts with |, is text."""
        is_markdown = self.delimiter == "|" and not self.names[0].strip()
        return self.agreement >= 0.75 and self.line <= 5 and _width(self.names) > 1 and not is_markdown

    def columns(self, field: str) -> list[int]:
        """The columns named `field`, or else those named so in another case or width, or with spaces around."""
        exact = [at for at, name in enumerate(self.names) if name == field]
        return exact or [at for at, name in enumerate(self.names) if _plain(name) == _plain(field)]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(' \t\n"\ufeff')


def _width(cells: list[str]) -> int:
    """The number of cells up to the last that is not blank."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _filled(cells: list[str]) -> int:
    """The number of cells that are not blank. The first always counts, since pandas leaves its index unnamed."""
    return 1 + sum(bool(cell.strip()) for cell in cells[1:])


def _possible_headers(sample: bytes) -> list[_Header]:
    """The rows near the top with only titles above them, likeliest first. A title fills fewer cells than the header."""
    lines = [line.decode(errors="replace") for line in sample.splitlines(keepends=True)]
    headers = []
    for delimiter in _DELIMITERS + _ONE_COLUMN:
        reader = csv.reader(lines, delimiter=delimiter)
        numbered = ((reader.line_num, cells) for cells in reader if _width(cells))
        top = list(itertools.islice(numbered, _HEADER_ROWS))
        title_size = 0
        for at, (line, cells) in enumerate(top):
            if delimiter == _ONE_COLUMN or (len(cells) > 1 and _filled(cells) > title_size):
                alike = [len(row) == len(cells) for _, row in top[at + 1 :]]
                agreement = sum(alike) / len(alike) if alike and len(cells) > 1 else 0
                headers.append(_Header(line, delimiter, cells, agreement))
            if _filled(cells) > 1:
                title_size = max(title_size, _filled(cells))
    # Below the header of a real table, a line that holds just the field's name is part of some cell.
    table_line = min((header.line for header in headers if header.fits), default=len(lines))
    headers = [header for header in headers if header.fits or header.line <= table_line]
    return sorted(headers, key=lambda header: (not header.fits, header.may_be_title, header.line, -len(header.names)))


def is_table(sample: bytes, field: str | None = None) -> bool:
    """Whether text that is not named as a table plainly is one, with the column `field` if that is given."""
    if field and _plain(field) not in _plain(sample[:1024].decode(errors="replace")):
        return False
    headers = (header for header in _possible_headers(sample) if field is None or header.columns(field))
    return any(header.is_plain for header in headers)


def _find_header(sample: bytes, field: str) -> tuple[_Header, int]:
    headers = _possible_headers(sample)
    for header in headers:
        columns = header.columns(field)
        if len(columns) > 1:
            raise UnreadableError(f"the header has {len(columns)} columns named {field!r}; rename all but one")
        if columns:
            return header, columns[0]
    # A table with one column has no header that fits; its first row is then the likeliest.
    fitting = [header for header in headers if header.fits]
    likeliest = max(fitting, key=lambda header: _filled(header.names)) if fitting else next(iter(headers), None)
    names = likeliest.names if likeliest else []
    if "\ufffd" in "".join(names) or b"\0" in sample:
        checked_text(sample, "text")
    raise no_such_field("column", field, map(repr, filter(None, names)))


class _Lines:
    """Gives a file's lines to the csv module, and counts them."""

    def __init__(self, parts: Iterator[Part], path: str) -> None:
        self._parts = parts
        self._path = path
        self.number = 0
        self.row_line = 1
        self._row_size = 0

    def start_row(self) -> None:
        self.row_line, self._row_size = self.number + 1, 0

    def __iter__(self) -> Iterator[str]:
        for part in self._parts:
            if isinstance(part, BadInputError):
                raise part
            for line in part.values[0].splitlines(keepends=True):
                self.number += 1
                self._row_size += len(line)
                if self._row_size > blocks.MAX_DOCUMENT_SIZE:
                    raise bad_input(self._path, self.row_line, f"{blocks.too_long()}, or close its quotation mark")
                yield line.decode(errors="surrogateescape")


def rows(parts: Iterator[Part], sample: bytes, path: str, field: str) -> Iterator[Row]:
    """The cells of column `field` that are not blank. `sample` is the start of the file that `parts` are cut from."""
    # The module's limit is shared by the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), blocks.MAX_DOCUMENT_SIZE))
    try:
        header, column = _find_header(sample, field)
    except UnreadableError as error:
        yield bad_input(path, None, error)
        return
    lines = _Lines(parts, path)
    spaced = len(header.names) > 1 and all(name.startswith(" ") for name in header.names[1:])
    text = iter(lines)
    reader = csv.reader(text, delimiter=header.delimiter, skipinitialspace=spaced, strict=True)
    names = list(map(_plain, header.names))
    found = False
    while True:
        try:
            while lines.number < header.line:
                next(text)
            lines.start_row()
            cells = next(reader)
            if cell := _cell(cells, column, names):
                found = True
                yield cell
        except StopIteration:
            break
        except BadInputError as error:
            yield error
            return
        except csv.Error as error:
            remedy = 'put a cell that has a " between quotation marks, and write each " in it twice'
            yield bad_input(path, lines.row_line, f"broken quoting ({shown(str(error))}); {remedy}")
        except UnreadableError as error:
            yield bad_input(path, lines.row_line, error)
    if not found:
        yield bad_input(path, None, f"column {field!r} has no text; choose another with --field")


def _cell(cells: list[str], column: int, names: list[str]) -> bytes | None:
    """A row's text, or None if that is blank or the row is the header again, as joined files have it."""
    width = _width(cells)
    if width > len(names):
        raise UnreadableError(
            f"this row has {width} cells and the header {len(names)}; put a text that has the delimiter in quotes"
        )
    if width and len(cells) <= column:
        raise UnreadableError(f"this row ends after {len(cells)} of the header's {len(names)} cells; mend or delete it")
    if width <= column or not cells[column].strip():
        return None
    if (
        len(names) > 1
        and len(cells[column]) < 100
        and _plain(cells[0]) == names[0]
        and list(map(_plain, cells)) == names
    ):
        return None
    data = cells[column].encode(errors="surrogateescape")
    checked_text(data, "text")
    return data
