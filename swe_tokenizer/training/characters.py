"""What the trainer knows before it reads any text: variants, and the pieces that get an entry whatever the corpus."""

import json
from dataclasses import dataclass
from typing import Any, Self

from ..basics.files import read_text
from ..vocabulary import catalog

TABLE_VERSION = 1


def _read_table(name: str) -> dict[str, Any]:
    path = catalog.bundled_folder() / name
    table: dict[str, Any] = json.loads(read_text(path, "character table"))
    if table["version"] != TABLE_VERSION:
        raise ValueError(f"{path}: version {table['version']!r} is not {TABLE_VERSION}; reinstall swe-tokenizer")
    return table


@dataclass(frozen=True)
class Characters:
    """The content of vocab/characters.json."""

    core: frozenset[str]  # ASCII, kana and the commonest symbols
    standard: frozenset[str]  # the Jōyō kanji, radicals and the symbols of JIS X 0208
    variants: dict[str, str]  # a standard form -> the characters that fold to it

    @classmethod
    def load(cls) -> Self:
        table = _read_table("characters.json")
        return cls(frozenset(table["core"]), frozenset(table["standard"]), table["variants"])


def unfolded_characters() -> frozenset[str]:
    """The content of vocab/lossless-characters.json: name kanji, and common variants, symbols and emoji."""
    return frozenset("".join(_read_table("lossless-characters.json")["groups"].values()))
