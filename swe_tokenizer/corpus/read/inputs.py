"""Find the files that a list of inputs stands for."""

import json
import os
import re
import stat
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...basics.checks import is_url
from ...basics.files import StrPath, read_text
from ..faults import STDIN, Report, bad_input, log, refuse, shown, warn
from ..input_formats import INPUT_FORMATS

Inputs = StrPath | Iterable[StrPath]

COMPRESSED_SUFFIXES = (".gz", ".xz", ".zst", ".zstd", ".bz2")
FORMAT_OF_SUFFIX = {f".{name}": name for name in INPUT_FORMATS if name != "lines"}
FORMAT_OF_SUFFIX |= {".txt": "text", ".ndjson": "jsonl"}

# Beside a corpus, a table or a .json file is its index or its labels, not more of its text.
# In a saved dataset that the user named, a text file is its licence or a note.
_NAMED_DATASET, _CORPORA, _TABLES, _BARE_JSON = range(4)
_DATASET_FILE = re.compile(r"^state\.json$|\.arrow$")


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


def extension(path: str) -> str:
    """`a.JSONL.gz` gives ".jsonl", and `wiki_00.gz` gives an empty string."""
    stem, suffix = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if suffix in COMPRESSED_SUFFIXES else suffix


def named_format(path: str) -> str | None:
    """The format that a name promises, if any."""
    return FORMAT_OF_SUFFIX.get(extension(path))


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
                remedy = "download it first, or pipe it to -" if is_url(file) else "check the path"
                report(bad_input(file, None, f"{error.strerror}; {remedy}"))
    if len(paths) > 1:
        counts = Counter(os.path.abspath(source.path) for source in sources)
        if repeated := [path for path, count in counts.items() if count > 1]:
            log.warning("%d file(s) will be read more than once, such as %s", len(repeated), shown(repeated[0]))
    return sources


def _files_in(folder: str, report: Report, ignore: Callable[[str], bool], *, txt_only: bool) -> list[str]:
    ranks: dict[str, int | None] = {}
    is_dataset = any(os.path.exists(os.path.join(folder, name)) for name in ("dataset_info.json", "dataset_dict.json"))

    def walk(path: str) -> None:
        try:
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: os.fsencode(entry.name))
        except OSError as error:
            report(bad_input(path, None, f"cannot list this folder: {error.strerror}"))
            return
        names = [entry.name for entry in entries]
        if not txt_only and "dataset_info.json" in names and any(map(_DATASET_FILE.search, names)):
            ranks.update(dict.fromkeys(_dataset_files(path, names, report), _NAMED_DATASET if is_dataset else _TABLES))
            entries = [entry for entry in entries if not entry.name.endswith((".arrow", ".json"))]
        elif not txt_only and "dataset_dict.json" in names:
            entries = [entry for entry in entries if entry.name != "dataset_dict.json"]
            if len(splits := [shown(entry.name) for entry in entries if entry.is_dir()]) > 1:
                warn(path, f"has the splits {', '.join(splits)}; to read only one, name its folder")
        for entry in entries:
            # macOS leaves a binary "._name" beside each file that it copies to another system.
            if entry.name.startswith("._" if txt_only else ".") or ignore(entry.path):
                continue
            if entry.is_dir(follow_symlinks=False):
                walk(entry.path)
            else:
                ranks[entry.path] = None if entry.is_dir() else _rank(entry.name.lower(), txt_only=txt_only)

    walk(folder)
    best = min((rank for rank in ranks.values() if rank is not None), default=-1)
    taken = [path for path, rank in ranks.items() if rank == best]
    others = [path for path, rank in ranks.items() if rank != best]
    if not taken:
        kinds = ".txt" if txt_only else ".txt, .jsonl or .parquet"
        tables = "" if txt_only else ", nor a .csv, .tsv, .arrow or .json one"
        advice = f"; to read files such as {shown(others[0])}, name them" if others else ""
        report(bad_input(folder, None, f"this folder has no {kinds} file{tables}{advice}"))
    elif others:
        left_out = f"left out {len(others)} other file(s) or linked folder(s), such as {shown(others[0])}"
        log.warning("%s: %s; name them to read them", shown(folder), left_out)
    return taken


def _rank(name: str, *, txt_only: bool) -> int | None:
    """Of a folder's files, only those of the lowest rank are read. None is for a name that is never read."""
    if txt_only:
        return _CORPORA if name.endswith(".txt") else None
    format = named_format(name)
    if format is None:
        return None
    if name.endswith(".json"):  # A compressed one is a corpus.
        return _BARE_JSON
    return _TABLES if format in ("csv", "tsv", "arrow") else _CORPORA


def _dataset_files(folder: str, names: list[str], report: Report) -> list[str]:
    """The files that hold the rows of a folder of `datasets`. Its other .arrow files are what `map` left."""
    state = os.path.join(folder, "state.json")
    if "state.json" not in names:  # `save_to_disk` writes that, and `load_dataset` does not.
        names = [name for name in names if name.endswith(".arrow") and not name.startswith(("cache-", "."))]
        if len(splits := {re.sub(r"(-\d+-of-\d+)?\.arrow$", "", name) for name in names}) > 1:
            warn(folder, f"has the splits {shown(', '.join(sorted(splits)))}; to read only one, name its files")
        return [os.path.join(folder, name) for name in names]
    try:
        files = json.loads(read_text(state, "state file"))["_data_files"]
        return [os.path.join(folder, os.path.basename(file["filename"])) for file in files]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        report(bad_input(state, None, "this does not list the dataset's files; save the dataset again"))
        return []
