"""Columns of a CSV or TSV file, as spreadsheets save them. Python's csv module does the parsing.

The header is the first row that names the column, and titles, which fill fewer cells, may stand above it. Every later
row is data, unless its cells are exactly the header's names.
"""

import csv
import io
import itertools
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ..faults import BadInputError, UnreadableError, bad_input, no_such_field, shown
from . import blocks
from .blocks import Fields, Part, Row
from .charsets import checked_text

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"  # a delimiter that text does not hold


class _TopRow(NamedTuple):
    line: int  # on which it ends
    delimiter: str
    cells: list[str]

    @property
    def filled(self) -> int:
        """The number of cells that are not blank. The first always counts, since pandas leaves its index unnamed."""
        return 1 + sum(bool(cell.strip()) for cell in self.cells[1:])


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(' \t\n"\ufeff')


def _columns(names: list[str], field: str) -> list[int]:
    """The columns named `field`, or else those named so in another case or width, or with spaces around."""
    exact = [at for at, name in enumerate(names) if name == field]
    return exact or [at for at, name in enumerate(names) if _plain(name) == _plain(field)]


def _top_rows(sample: bytes, delimiter: str) -> Iterator[_TopRow]:
    reader = csv.reader((line.decode(errors="replace") for line in io.BytesIO(sample)), delimiter=delimiter)
    return (_TopRow(reader.line_num, delimiter, cells) for cells in reader if any(map(str.strip, cells)))


def _first_naming(sample: bytes, field: str, after_line: int) -> _TopRow | None:
    """The delimiter is the one under which the column is named first, and beside the most others."""
    naming: list[_TopRow] = []
    for delimiter in _DELIMITERS:
        for row in _top_rows(sample, delimiter):
            if naming and row.line > naming[-1].line:
                break
            if row.line > after_line and _columns(row.cells, field):
                naming.append(row)
    return min(naming, key=lambda row: (row.line, -len(row.cells)), default=None)


def _find_header(sample: bytes, field: str) -> _TopRow:
    header = _first_naming(sample, field, 0)
    if header and header.filled == 1:  # It is only a title if a header with several names follows closely.
        below = _first_naming(b"".join(sample.splitlines(keepends=True)[: header.line + 3]), field, header.line)
        header = below if below and below.filled > 1 else header

    last_line = header.line - 1 if header else 50
    delimiters = header.delimiter if header and header.filled > 1 else _DELIMITERS
    tops = (itertools.takewhile(lambda row: row.line <= last_line, _top_rows(sample, each)) for each in delimiters)
    fullest = max(itertools.chain(*tops), key=lambda row: (row.filled, -row.line), default=None)
    if header and (fullest is None or fullest.filled < max(header.filled, 2)):
        return header if len(header.cells) > 1 else header._replace(delimiter=_ONE_COLUMN)
    names = fullest.cells if fullest else []
    if "\ufffd" in "".join(names) or b"\0" in sample:
        checked_text(sample, "text")
    raise no_such_field("column", field, map(repr, filter(None, names)))


def is_table(sample: bytes, field: str) -> bool:
    """Whether a header near the top names `field` beside other columns, and the next row has as many cells."""
    if _plain(field) not in _plain(sample[:1024].decode(errors="replace")):
        return False
    try:
        header = _find_header(sample, field)
    except UnreadableError:
        return False
    below = next((row for row in _top_rows(sample, header.delimiter) if row.line > header.line), None)
    is_markdown = header.delimiter == "|" and not header.cells[0].strip()
    has_data = below is not None and len(below.cells) == len(header.cells)
    return header.line <= 5 and header.filled > 1 and has_data and not is_markdown


def rows(parts: Iterator[Part], path: str, fields: Fields) -> Iterator[Row]:
    """The cells of these columns that are not blank, row by row."""
    # The module's limit is shared by the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), blocks.MAX_DOCUMENT_SIZE))
    top = list(itertools.islice(parts, 2))
    faults = [part for part in top if isinstance(part, BadInputError)]
    sample = b"".join(part.values[0] for part in top if not isinstance(part, BadInputError))
    try:
        header = _find_header(sample, fields[0])
        table = _Table(header.cells, fields)
    except UnreadableError as error:
        if sample or faults:
            yield faults[0] if faults else bad_input(path, None, error)
        return
    row_line = row_size = 0

    def lines() -> Iterator[str]:
        nonlocal row_size
        for part in itertools.chain(top, parts):
            if isinstance(part, BadInputError):
                raise part.losing(f"from line {row_line} to the end of the file")
            for line in part.values[0].splitlines(keepends=True):
                if (row_size := row_size + len(line)) > blocks.MAX_DOCUMENT_SIZE:
                    fault = bad_input(path, row_line, f"{blocks.too_long()}, or close its quotation mark")
                    raise fault.losing(f"from line {row_line} to the end of the file")
                yield line.decode(errors="surrogateescape")

    spaced = len(header.cells) > 1 and all(name.startswith(" ") for name in header.cells[1:])
    below_header = itertools.islice(lines(), header.line, None)
    reader = csv.reader(below_header, delimiter=header.delimiter, skipinitialspace=spaced, strict=True)
    found = False
    while True:
        row_line, row_size = header.line + reader.line_num + 1, 0
        try:
            cells = next(reader)
            if table.is_header(cells):
                table = _Table(cells, fields)
            elif texts := table.texts(cells):
                found = True
                yield from texts
        except StopIteration:
            break
        except BadInputError as error:
            yield error
            return
        except (csv.Error, UnreadableError) as error:
            remedy = 'put a cell that has a " between quotation marks, and write each " in it twice'
            cause = f"broken quoting ({shown(str(error))}); {remedy}" if isinstance(error, csv.Error) else error
            fault, last_line = bad_input(path, row_line, cause), header.line + reader.line_num
            end = "the end of the file, " if "end of data" in str(error) else ""
            yield fault.losing(f"from line {row_line} to {end}line {last_line}") if last_line > row_line else fault
    if not found:
        yield bad_input(path, None, f"column {fields[0]!r} has no text; choose another with --field")


class _Table:
    """The places of the fields under a header."""

    def __init__(self, names: list[str], fields: Fields) -> None:
        self._places = []
        for field in fields:
            places = _columns(names, field)
            if not places:
                raise no_such_field("column", field, map(repr, filter(None, names)))
            if len(places) > 1:
                raise UnreadableError(f"the header has {len(places)} columns named {field!r}; rename all but one")
            self._places += places
        self._names = sorted(map(_plain, names))
        self._first_field = names[self._places[0]].strip().lstrip("\ufeff")

    def is_header(self, cells: list[str]) -> bool:
        """Joining files with `cat` repeats the header, with a BOM before it."""
        may_be_header = self._first_field in cells or (cells and cells[0].startswith("\ufeff"))
        return bool(may_be_header) and sorted(map(_plain, cells)) == self._names

    def texts(self, cells: list[str]) -> list[bytes]:
        size = len(self._names)
        if len(cells) > size and any(map(str.strip, cells[size:])):
            raise UnreadableError(
                f"this row has {len(cells)} cells and the header {size}; quote a text with the delimiter"
            )
        if len(cells) <= max(self._places):
            if any(map(str.strip, cells)):
                raise UnreadableError(
                    f"this row ends after {len(cells)} of the header's {size} cells; mend or delete it"
                )
            return []
        texts = [cells[at].encode(errors="surrogateescape") for at in self._places if cells[at].strip()]
        for text in texts:
            checked_text(text, "text")
        return texts
