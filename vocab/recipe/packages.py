"""English prose and source code, read from the archives of PyPI and npm packages that packages.tsv pins."""

import csv
import hashlib
import re
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PINS = Path(__file__).with_name("packages.tsv")
LANGUAGES = {".py": "Python", ".js": "JavaScript", ".json": "JSON", ".md": "Markdown", ".html": "HTML", ".css": "CSS"}
CHARACTERS_PER_LANGUAGE = 600_000  # of one package

# Built and vendored files repeat others. Lists of changes and of authors are full of people's names.
_LEFT_OUT = re.compile(r"(^|/)(dist|vendor|locale|non-minified-js|minified-js)/|\.min\.|(change|history|author|licen)", re.I)
_LONGEST_LINE = 2000  # a longer one was written by a program
_ADDRESS = re.compile(r"\S+@\S+\.\w+")


def pinned(use: str) -> list[dict[str, str]]:
    """The rows of packages.tsv whose `use` is "train", or "measure" for those that no vocabulary has seen."""
    with PINS.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["use"] == use]


def read_package(folder: Path, pin: dict[str, str]) -> dict[str, list[str]]:
    """The texts of one package by language: evenly spaced files, up to about CHARACTERS_PER_LANGUAGE of each."""
    archive = folder / pin["file"]
    found = hashlib.sha256(archive.read_bytes()).hexdigest()
    if found != pin["sha256"]:
        raise ValueError(f"{archive} has the SHA-256 {found}, not {pin['sha256']}; download it again")
    by_language = defaultdict(list)
    for name, content in sorted(_members(archive)):
        language = LANGUAGES.get(Path(name).suffix)
        if language and not _LEFT_OUT.search(name):
            text = content.decode()
            if max(map(len, text.split("\n"))) <= _LONGEST_LINE:
                by_language[language].append(_ADDRESS.sub("", text))
    return {
        language: texts[:: 1 + sum(map(len, texts)) // CHARACTERS_PER_LANGUAGE]
        for language, texts in by_language.items()
    }


def _members(archive: Path) -> Iterator[tuple[str, bytes]]:
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            yield from ((name, wheel.read(name)) for name in wheel.namelist())
    else:
        with tarfile.open(archive) as tar:
            yield from ((member.name, tar.extractfile(member).read()) for member in tar if member.isfile())
