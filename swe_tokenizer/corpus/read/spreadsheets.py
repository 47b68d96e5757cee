"""One column of a CSV or TSV file, as spreadsheets save them. Python's csv module does the parsing."""

import csv
import io
import itertools
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ..faults import BadInputError, UnreadableError, bad_input, no_such_field, shown, warn
from . import blocks
from .blocks import Part, Row
from .charsets import checked_text

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
_HEADER_ROWS = 50


class _Header(NamedTuple):
    """A row that may be the header."""

    line: int  # on which it ends
    delimiter: str
    names: list[str]
    agreement: float  # the share of the rows below it that have as many cells, or 0 if it has only one

    @property
    def fits(self) -> bool:
        return self.agreement > 0.5

    @property
    def rank(self) -> tuple[bool, bool, int, int]:
        """The lowest is the likeliest. Excel pads a title with empty cells, so that it fits as the header does."""
        return not self.fits, self.fits and _filled(self.names) == 1, self.line, -len(self.names)

    @property
    def is_plain(self) -> bool:
        """Whether the content alone shows that this heads a table. One in Markdown, which starts with |, is text."""
        is_markdown = self.delimiter == "|" and not self.names[0].strip()
        return self.agreement >= 0.75 and self.line <= 5 and _width(self.names) > 1 and not is_markdown


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(' \t\n"\ufeff')


def _columns(names: list[str], field: str) -> list[int]:
    """The columns named `field`, or else those named so in another case or width, or with spaces around."""
    exact = [at for at, name in enumerate(names) if name == field]
    return exact or [at for at, name in enumerate(names) if _plain(name) == _plain(field)]


def _width(cells: list[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1].strip()), 0)


def _filled(cells: list[str]) -> int:
    """The number of cells that are not blank. The first always counts, since pandas leaves its index unnamed."""
    return 1 + sum(bool(cell.strip()) for cell in cells[1:])


def _possible_headers(sample: bytes, *, past_notes: bool = False) -> list[_Header]:
    """The rows near the top with only titles above them, likeliest first. A title fills fewer cells than the header."""
    headers = []
    for delimiter in _DELIMITERS + _ONE_COLUMN:
        reader = csv.reader((line.decode(errors="replace") for line in io.BytesIO(sample)), delimiter=delimiter)
        rows = itertools.dropwhile(lambda cells: past_notes and _filled(cells) == 1, filter(_width, reader))
        top = [(reader.line_num, cells) for cells in itertools.islice(rows, _HEADER_ROWS)]
        title_size = 0
        for at, (line, cells) in enumerate(top):
            if delimiter == _ONE_COLUMN or (len(cells) > 1 and _filled(cells) > title_size):
                alike = [len(row) == len(cells) for _, row in top[at + 1 :]]
                agreement = sum(alike) / len(alike) if alike and len(cells) > 1 else 0
                headers.append(_Header(line, delimiter, cells, agreement))
            if _filled(cells) > 1:
                title_size = max(title_size, _filled(cells))
    # Below the header of a real table, a line that holds just the field's name is part of some cell.
    table_line = min((header.line for header in headers if header.fits), default=len(sample))
    return sorted((header for header in headers if header.fits or header.line <= table_line), key=lambda row: row.rank)


def is_table(sample: bytes, field: str | None = None) -> bool:
    """Whether text that is not named as a table plainly is one, with the column `field` if that is given."""
    if field and _plain(field) not in _plain(sample[:1024].decode(errors="replace")):
        return False
    return any(header.is_plain and (not field or _columns(header.names, field)) for header in _possible_headers(sample))


def _find_header(sample: bytes, field: str) -> _Header:
    headers = _possible_headers(sample)
    if not any(_columns(header.names, field) for header in headers):
        headers += [header for header in _possible_headers(sample, past_notes=True) if header.fits]
    if naming := [header for header in headers if _columns(header.names, field)]:
        # A short table that was joined before a wider one is not its title.
        is_header = _Column(naming[0].names, field).is_header
        return min([naming[0], *(other for other in naming if is_header(other.names))], key=lambda header: header.line)
    # A table with one column has no header that fits; its first row is then the likeliest.
    names = max(headers, key=lambda header: header.fits * _filled(header.names)).names if headers else []
    if "\ufffd" in "".join(names) or b"\0" in sample:
        checked_text(sample, "text")
    raise no_such_field("column", field, map(repr, filter(None, names)))


def rows(parts: Iterator[Part], sample: bytes, path: str, field: str) -> Iterator[Row]:
    """The cells of column `field` that are not blank. `sample` is the start of the file that `parts` are cut from."""
    # The module's limit is shared by the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), blocks.MAX_DOCUMENT_SIZE))
    try:
        header = _find_header(sample, field)
        column = _Column(header.names, field)
    except UnreadableError as error:
        yield bad_input(path, None, error)
        return
    if header.line > 3:  # More than a title or two may be a table without the column.
        warn(path, f"has its header in line {header.line}, and what stands above that is left out")
    row_line = row_size = 0

    def lines() -> Iterator[str]:
        nonlocal row_size
        for part in parts:
            if isinstance(part, BadInputError):
                raise part
            for line in part.values[0].splitlines(keepends=True):
                if (row_size := row_size + len(line)) > blocks.MAX_DOCUMENT_SIZE:
                    raise bad_input(path, row_line, f"{blocks.too_long()}, or close its quotation mark")
                yield line.decode(errors="surrogateescape")

    spaced = len(header.names) > 1 and all(name.startswith(" ") for name in header.names[1:])
    below_header = itertools.islice(lines(), header.line, None)
    reader = csv.reader(below_header, delimiter=header.delimiter, skipinitialspace=spaced, strict=True)
    found = warned = False
    while True:
        row_line, row_size = header.line + reader.line_num + 1, 0
        try:
            cells = next(reader)
            has_name = not column.spellings.isdisjoint(cells) and column.names_in(cells)
            if has_name and column.is_header(cells):
                column = _Column(cells, field)
            elif text := column.text(cells):
                found = True
                if not warned and (has_name or len(cells) == 1 < len(column.names)):
                    what, maybe = ("a column's name", "another table") if has_name else ("a lone cell", "a note")
                    warn(path, f"has {what} in line {row_line}, which is read as text; move it out if it is {maybe}")
                    warned = True
                yield text
        except StopIteration:
            break
        except BadInputError as error:
            yield error
            return
        except csv.Error as error:
            remedy = 'put a cell that has a " between quotation marks, and write each " in it twice'
            yield bad_input(path, row_line, f"broken quoting ({shown(str(error))}); {remedy}")
        except UnreadableError as error:
            yield bad_input(path, row_line, error)
    if not found:
        yield bad_input(path, None, f"column {field!r} has no text; choose another with --field")


class _Column:
    """The place of `field` under a header."""

    def __init__(self, names: list[str], field: str) -> None:
        self._at, *others = _columns(names, field)
        if others:
            raise UnreadableError(f"the header has {len(others) + 1} columns named {field!r}; rename all but one")
        self._field, self.names = _plain(field), list(map(_plain, names))
        # For speed, only a row that has one of these spellings gets a closer look.
        usual = {form for name in self.names if name for form in (name, name.upper(), name.title())} | {field, *names}
        self.spellings = {mark + name for name in usual if name.strip() for mark in ("", "\ufeff")}

    def names_in(self, cells: list[str]) -> set[str]:
        """The names of this table's columns in a row. A number shows the row to be data, whatever else it holds."""
        names = set(map(_plain, cells))
        return set() if any(map(str.isdigit, names - set(self.names))) else names & set(self.names) - {""}

    def is_header(self, cells: list[str]) -> bool:
        """Whether a row starts a table that was joined on: it names the field, and another of this table's columns."""
        is_repeat = len(cells) > 1 and list(map(_plain, cells)) == self.names
        return is_repeat or self.names_in(cells) > {self._field}

    def text(self, cells: list[str]) -> bytes | None:
        size = len(self.names)
        if len(cells) > size and (width := _width(cells)) > size:
            raise UnreadableError(f"this row has {width} cells and the header {size}; quote a text with the delimiter")
        if len(cells) <= self._at and _width(cells):
            raise UnreadableError(f"this row ends after {len(cells)} of the header's {size} cells; mend or delete it")
        if len(cells) <= self._at or not cells[self._at].strip():
            return None
        data = cells[self._at].encode(errors="surrogateescape")
        checked_text(data, "text")
        return data
