"""English prose and source code, read from the archives of PyPI and npm packages that packages.tsv pins.

    python vocab/recipe/packages.py ARCHIVES

downloads the archives to that folder, with pip and npm. Nothing in them is installed or run.
"""

import csv
import hashlib
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PINS = Path(__file__).with_name("packages.tsv")
WEIGHT = 0.45  # of each package, as a source
LANGUAGES = {".py": "Python", ".js": "JavaScript", ".json": "JSON", ".md": "Markdown", ".html": "HTML", ".css": "CSS"}
CHARACTERS_PER_LANGUAGE = 600_000  # of one package

# Built and vendored files repeat others. Lists of changes and of authors are full of people's names.
_LEFT_OUT = re.compile(
    r"(^|/)(dist|vendor|locale|non-minified-js|minified-js)/|\.min\.|(change|history|author|licen)", re.I
)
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


def read_texts(folder: Path, pin: dict[str, str]) -> list[str]:
    return [text for texts in read_package(folder, pin).values() for text in texts]


def download(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for pin in pinned("train") + pinned("measure"):
        if pin["registry"] == "PyPI":
            only_pure_wheels = ["--no-deps", "--only-binary=:all:", "--platform=any"]
            command = [sys.executable, "-m", "pip", "download", *only_pure_wheels, "{package}=={version}".format(**pin)]
        else:
            command = [shutil.which("npm") or "npm", "pack", "--ignore-scripts", "{package}@{version}".format(**pin)]
        if not (folder / pin["file"]).exists():
            subprocess.run(command, cwd=folder, check=True)


def _members(archive: Path) -> Iterator[tuple[str, bytes]]:
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            yield from ((name, wheel.read(name)) for name in wheel.namelist())
    else:
        with tarfile.open(archive) as tar:
            yield from ((member.name, tar.extractfile(member).read()) for member in tar if member.isfile())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    download(Path(sys.argv[1]))
