"""How reading names what is wrong with its input."""

import itertools
import logging
import os
from collections.abc import Callable, Iterable

from ..basics.files import StrPath

STDIN = "-"

log = logging.getLogger(__name__)


class BadInputError(ValueError):
    """A file or a document that cannot be read. The message names the file and the line."""

    lost = ""  # what is left out if reading goes on, where that is more than one line or record

    def losing(self, lost: str) -> "BadInputError":
        self.lost = lost
        return self

    def as_skipped(self) -> str:
        return f"{self}. The text is lost {self.lost}" if self.lost else str(self)


class UnreadableError(Exception):
    """The cause of a fault alone. Whoever catches it knows the file and the line, and calls `bad_input`."""


Report = Callable[[BadInputError], None]
"""Hears of bad input. Reading goes on after the bad part if it returns."""


def refuse(error: BadInputError) -> None:
    """The `Report` that stops at the first fault."""
    raise error from None


def shown(text: StrPath) -> str:
    """A file name or an excerpt as one printable line, whatever the locale decoded it as."""
    raw = os.fspath(text).encode("utf-8", "surrogateescape")
    return "".join(
        c if c.isprintable() or c == "\u3000" else ascii(c)[1:-1] for c in raw.decode("utf-8", "backslashreplace")
    )


def source_name(path: str) -> str:
    return "standard input" if path == STDIN else shown(path)


def bad_input(path: str, line: int | None, cause: object, unit: str = "line") -> BadInputError:
    name = source_name(path)
    return BadInputError(f"{name}, {unit} {line}: {cause}" if line else f"{name}: {cause}")


def no_such_field(kind: str, field: str, names: Iterable[str]) -> UnreadableError:
    """`kind` is "field" or "column", and `names` are those that exist."""
    return UnreadableError(f"no {kind} {field!r}; {choose_field(names)}")


def choose_field(names: Iterable[str]) -> str:
    listed = shown(", ".join(itertools.islice(names, 100))[:400]) or "it has none"
    return f"choose one with --field: {listed}"
