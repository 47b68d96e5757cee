"""The settings `fold_width` and `fold_variants`, and their tables.

The tables are files that never change, so ids do not depend on the Unicode version of Python or of any other runtime.
"""

import json
from functools import cache
from typing import Any, NamedTuple

from ..rules import KANJI, SELECTORS, Ranges
from . import catalog

# Of the trainer's variants, these are folded: radicals that are typed for a kanji, ゐ and ゑ, and kanji. The others are
# enclosed symbols such as ① and ㊑, and half-width forms, which are left to `fold_width`.
_VARIANT_RANGES: Ranges = ((0x2E80, 0x2FDF), (0x3090, 0x3091), *KANJI)


class Normalization(NamedTuple):
    """What is done to a text before a vocabulary's own rules. Treat the tables as read-only."""

    fold_width: bool = False
    fold_variants: bool = False

    @property
    def settings(self) -> dict[str, bool]:
        """Those that are on, as keyword arguments and as saved files have them."""
        return {name: True for name, is_on in self._asdict().items() if is_on}

    @property
    def characters(self) -> dict[str, str]:
        """A character -> the characters that replace it. None of those is replaced in turn."""
        return _characters(self)

    @property
    def compositions(self) -> dict[str, str]:
        """A character and a combining mark -> one character, which may compose with the next mark too."""
        compositions: dict[str, str] = _read_table("nfkc.json")["compositions"] if self.fold_width else {}
        return compositions

    @property
    def selectors(self) -> Ranges:
        """The variation selectors that are dropped after a kanji."""
        return SELECTORS if self.fold_variants else ()

    @property
    def hidden_capitals(self) -> dict[str, str]:
        """A character that folds to capitals, such as ℃ -> what it folds to, in lower case."""
        return _hidden_capitals(self)

    def lowercased(self, text: str) -> str:
        """Lower the text, so that it has no capitals once it is folded either.

        Each character is lowered alone, as the `tokenizers` library does: no final sigma, and İ grows to two.
        """
        lowered = text.replace("Σ", "σ").lower()
        return lowered.translate(_lowering_table(self)) if self.fold_width else lowered

    def sources_of(self, characters: set[str]) -> set[str]:
        """Return the characters with which a text can start, if its normalized form starts with one of these."""
        found = set(characters)
        while bases := {pair[0] for pair, composed in self.compositions.items() if composed in found} - found:
            found |= bases
        return found | {old for old, new in self.characters.items() if new[0] in found}


NO_NORMALIZATION = Normalization()


def checked_normalization(*, fold_width: object, fold_variants: object) -> Normalization:
    """Refuse a value such as "false", which would silently turn its setting on."""
    for name, value in (("fold_width", fold_width), ("fold_variants", fold_variants)):
        if value not in (True, False):
            raise TypeError(f"{name} must be True or False, not {value!r:.60}")
    return Normalization(bool(fold_width), bool(fold_variants))


@cache
def _characters(normalization: Normalization) -> dict[str, str]:
    widths = _read_table("nfkc.json")["characters"] if normalization.fold_width else {}
    variants = _variants() if normalization.fold_variants else {}
    to_standard = str.maketrans(variants)
    return variants | {old: new.translate(to_standard) for old, new in widths.items()}


@cache
def _hidden_capitals(normalization: Normalization) -> dict[str, str]:
    lowered = {old: NO_NORMALIZATION.lowercased(new) for old, new in normalization.characters.items()}
    return {old: new for old, new in lowered.items() if new != normalization.characters[old]}


@cache
def _lowering_table(normalization: Normalization) -> dict[int, str]:
    return str.maketrans(normalization.hidden_capitals)


def _variants() -> dict[str, str]:
    return {
        variant: standard
        for standard, variants in _read_table("characters.json")["variants"].items()
        for variant in variants
        if any(first <= ord(variant) <= last for first, last in _VARIANT_RANGES)
    }


@cache
def _read_table(name: str) -> Any:
    return json.loads((catalog.bundled_folder() / name).read_bytes())
