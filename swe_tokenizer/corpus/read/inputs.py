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
from ..faults import STDIN, Report, bad_input, log, refuse, shown
from ..input_formats import INPUT_FORMATS

Inputs = StrPath | Iterable[StrPath]

COMPRESSED_SUFFIXES = (".gz", ".xz", ".zst", ".zstd", ".bz2")
FORMAT_OF_SUFFIX = {f".{name}": name for name in INPUT_FORMATS if name != "lines"}
FORMAT_OF_SUFFIX |= {".txt": "text", ".ndjson": "jsonl"}

# Beside a corpus, a table or a .json file is its index or its labels, not more of its text.
# In a saved dataset that the user named, a text file is its licence or a note.
_NAMED_DATASET, _CORPORA, _TABLES, _BARE_JSON = range(4)
_DATASET_FILE = re.compile(r"^state\.json$|\.arrow$")
_PAPERWORK = re.compile(
    r"((readme|licen[cs]e)([-_.][\w.-]*)?|changes|changelog|copying|notice)(\.(txt|text|md|rst))?", re.ASCII
)
# The words by which the `datasets` library knows a split, and the Hub's names for shards.
_SPLIT = re.compile(r"(?<![a-z])(train|training|validation|valid|val|dev|test|testing|eval|evaluation)(?![a-z])")
_SHARD = re.compile(r"(.+)-\d{5}-of-\d{5}")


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
    input_format: str | None = None,
    txt_only: bool = False,
    ignore: Callable[[str], bool] = lambda path: False,
) -> list[Source]:
    """The files of `inputs` in the order given, a folder's in the byte order of their names.

    With an `input_format`, a folder gives its files that have no suffix too.
    `txt_only` takes from a folder what the original command took: every `*.txt`, hidden or not.
    `ignore` leaves out entries of a folder, such as the output being written there.
    """
    paths = as_paths(inputs)
    if not paths:
        raise ValueError("no input was given; name a file or a folder, or - for standard input")
    sources = []
    for path in paths:
        is_folder = path != STDIN and os.path.isdir(path)
        files = _files_in(path, report, ignore, input_format, txt_only=txt_only) if is_folder else [path]
        for file in files:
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


def _files_in(
    folder: str, report: Report, ignore: Callable[[str], bool], input_format: str | None, *, txt_only: bool
) -> list[str]:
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
            if len(splits := [entry.name for entry in entries if entry.is_dir() and entry.name[0] != "."]) > 1:
                raise _several_splits(path, splits, os.path.join(path, "train" if "train" in splits else splits[0]))
        for entry in entries:
            # macOS leaves a binary "._name" beside each file that it copies to another system.
            if entry.name.startswith("._" if txt_only else ".") or ignore(entry.path):
                continue
            if entry.is_dir(follow_symlinks=False):
                walk(entry.path)
            elif entry.is_dir():
                ranks[entry.path] = None
            elif txt_only:
                ranks[entry.path] = _CORPORA if entry.name.lower().endswith(".txt") else None
            elif not _is_paperwork(entry.name):
                ranks[entry.path] = _rank(entry.name.lower(), input_format)

    walk(folder)
    best = min((rank for rank in ranks.values() if rank is not None), default=-1)
    taken = [path for path, rank in ranks.items() if rank == best]
    others = [path for path, rank in ranks.items() if rank != best]
    if not taken:
        kinds = ".txt" if txt_only else ".txt, .jsonl or .parquet"
        tables = "" if txt_only else ", nor a .csv, .tsv, .arrow or .json one"
        advice = f"; {_how_to_read(others[0])}" if others else ""
        report(bad_input(folder, None, f"this folder has no {kinds} file{tables}{advice}"))
    elif not txt_only:
        _check_splits(folder, taken)
        if best != _NAMED_DATASET and sum(map(_size, others)) > sum(map(_size, taken)):
            cause = f"the files that would be left out outweigh those that would be read, such as {shown(taken[0])}"
            raise bad_input(folder, None, f"{cause}; name those, or, {_how_to_read(max(others, key=_size))}")
    if taken and others:
        left_out = f"left out {len(others)} other file(s) or linked folder(s), such as {shown(others[0])}"
        log.warning("%s: %s; name them to read them", shown(folder), left_out)
    return taken


def _is_paperwork(name: str) -> bool:
    return _PAPERWORK.fullmatch(name.lower()) is not None and named_format(name) in (None, "text")


def _rank(name: str, input_format: str | None) -> int | None:
    """Of a folder's files, only those of the lowest rank are read. None is for a name that is never read."""
    format = named_format(name) if extension(name) else input_format
    if format is None:
        return None
    if name.endswith(".json"):  # A compressed one is a corpus.
        return _BARE_JSON
    return _TABLES if format in ("csv", "tsv", "arrow") else _CORPORA


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _how_to_read(path: str) -> str:
    return f"to read files such as {shown(path)}, {'name them' if extension(path) else 'give --input-format'}"


def _check_splits(folder: str, files: list[str]) -> None:
    """Refuse a folder that holds a training split and another, or test data would enter the corpus."""
    examples: dict[str, str] = {}
    for file in files:
        name = os.path.relpath(file, folder).lower()
        if words := _SPLIT.findall(name) or _SHARD.findall(os.path.basename(name)):
            examples.setdefault(words[-1].replace("training", "train"), file)
    if "train" in examples and len(examples) > 1:
        raise _several_splits(folder, examples, examples["train"])


def _several_splits(folder: str, splits: Iterable[str], example: str) -> ValueError:
    cause = f"this folder holds the splits {shown(', '.join(sorted(splits)))}"
    return bad_input(
        folder, None, f"{cause}; name the files or the folder of the one to read, such as {shown(example)}"
    )


def _dataset_files(folder: str, names: list[str], report: Report) -> list[str]:
    """The files that hold the rows of a folder of `datasets`. Its other .arrow files are what `map` left."""
    state = os.path.join(folder, "state.json")
    if "state.json" not in names:  # `save_to_disk` writes that, and `load_dataset` does not.
        names = [name for name in names if name.endswith(".arrow") and not name.startswith(("cache-", "."))]
        if len(splits := {re.sub(r"(-\d+-of-\d+)?\.arrow$", "", name) for name in names}) > 1:
            example = next((name for name in names if "train" in name), names[0])
            raise _several_splits(folder, splits, os.path.join(folder, example))
        return [os.path.join(folder, name) for name in names]
    try:
        files = json.loads(read_text(state, "state file"))["_data_files"]
        return [os.path.join(folder, os.path.basename(file["filename"])) for file in files]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        report(bad_input(state, None, "this does not list the dataset's files; save the dataset again"))
        return []
