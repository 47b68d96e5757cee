"""Find the files that a list of inputs stands for."""

import logging
import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ...basics.files import StrPath
from ..faults import STDIN, Report, bad_input, refuse, shown

Inputs = StrPath | Iterable[StrPath]

COMPRESSED_SUFFIXES = (".gz", ".xz", ".zst", ".zstd", ".bz2")
FORMAT_OF_SUFFIX = {
    ".txt": "text",
    ".text": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
}

log = logging.getLogger(__name__)


class Source(NamedTuple):
    """One input file. `size` is None for a pipe, which can be read only once."""

    path: str
    size: int | None = None
    modified: int = 0
    changed: int = 0

    @classmethod
    def at(cls, path: str) -> "Source":
        if path == STDIN:
            return cls(path)
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return cls(path)
        return cls(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def named_format(path: str) -> str | None:
    """The format that a name promises: `a.JSONL.gz` gives "jsonl", `wiki_00` gives None."""
    stem, suffix = os.path.splitext(path.lower())
    if suffix in COMPRESSED_SUFFIXES:
        suffix = os.path.splitext(stem)[1]
    return FORMAT_OF_SUFFIX.get(suffix)


def as_paths(inputs: Inputs) -> list[str]:
    return [os.fspath(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]


def find_sources(
    inputs: Inputs,
    report: Report = refuse,
    *,
    txt_only: bool = False,
    ignore: Callable[[str], bool] = lambda path: False,
) -> list[Source]:
    """The files of `inputs` in the order given, a folder's in the byte order of their names.

    `txt_only` takes from a folder what the original command took: every `*.txt`, hidden or not.
    `ignore` leaves out entries of a folder, such as the output being written there.
    """
    paths = as_paths(inputs)
    if not paths:
        raise ValueError("no input was given; name a file or a folder, or - for standard input")
    sources = []
    for path in paths:
        is_folder = path != STDIN and os.path.isdir(path)
        for file in _files_in(path, report, ignore, txt_only=txt_only) if is_folder else [path]:
            try:
                sources.append(Source.at(file))
            except OSError as error:
                report(bad_input(file, None, f"{error.strerror}; check the path"))
    if len(paths) > 1:
        counts = Counter(os.path.abspath(source.path) for source in sources)
        if repeated := [path for path, count in counts.items() if count > 1]:
            log.warning("%d file(s) will be read more than once, such as %s", len(repeated), shown(repeated[0]))
    return sources


def _files_in(folder: str, report: Report, ignore: Callable[[str], bool], *, txt_only: bool) -> list[str]:
    def walk(path: str) -> Iterator[os.DirEntry[str]]:
        try:
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: os.fsencode(entry.name))
        except OSError as error:
            report(bad_input(path, None, f"cannot list this folder: {error.strerror}"))
            return
        for entry in entries:
            # macOS leaves a binary "._name" beside each file that it copies to another system.
            if entry.name.startswith("._" if txt_only else ".") or ignore(entry.path):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from walk(entry.path)
            else:
                yield entry

    def wanted(name: str) -> bool:
        if txt_only:
            return name.endswith(".txt")
        # Beside a corpus, a bare .json file is metadata; a compressed one is JSON Lines.
        return named_format(name) is not None and not name.endswith(".json")

    taken: list[str] = []
    others: list[str] = []
    for entry in walk(folder):
        (taken if wanted(entry.name.lower()) and not entry.is_dir() else others).append(entry.path)
    if not taken:
        kinds = ".txt" if txt_only else ".txt, .jsonl or .parquet"
        advice = f"; to read files such as {shown(others[0])}, name them" if others else ""
        report(bad_input(folder, None, f"this folder has no {kinds} file{advice}"))
    elif others:
        log.warning(
            "%s: left out %d other file(s) or linked folder(s), such as %s; name them to read them",
            shown(folder),
            len(others),
            shown(others[0]),
        )
    return taken
