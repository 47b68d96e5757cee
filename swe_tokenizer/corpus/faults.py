"""How reading names what is wrong with its input."""

import itertools
import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from ..basics.files import StrPath

STDIN = "-"

log = logging.getLogger(__name__)


class BadInputError(ValueError):
    """A file or a document that cannot be read. The message names the file and the line."""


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


def warn(path: str, remark: str) -> None:
    """Say something about a file that can be read. `remark` goes on from its name."""
    log.warning("%s %s", source_name(path), remark)


class Notices:
    """What a run says once, however many files it is true of. The workers of a run agree through a shared `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._told: set[str] = set()

    def guessed(self, path: str, encoding: str, excerpt: str) -> None:
        """The excerpt lets the user see a wrong guess at a glance."""
        if self._is_first(encoding):
            log.warning(
                "%s: guessed the encoding %s, which gives '%s'; if that is wrong, give the right one with --encoding. "
                "Other files in %s are not listed",
                source_name(path),
                encoding,
                shown(excerpt.splitlines()[0] if excerpt else ""),
                encoding,
            )

    def _is_first(self, subject: str) -> bool:
        if subject in self._told:
            return False
        self._told.add(subject)
        try:
            if self._folder:
                (self._folder / f"told-{subject}").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


def no_such_field(kind: str, field: str, names: Iterable[str]) -> UnreadableError:
    """`kind` is "field" or "column", and `names` are those that exist."""
    return UnreadableError(f"no {kind} {field!r}; {choose_field(names)}")


def choose_field(names: Iterable[str]) -> str:
    listed = shown(", ".join(itertools.islice(names, 100))[:400]) or "it has none"
    return f"choose one with --field: {listed}"
