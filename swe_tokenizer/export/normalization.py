"""`fold_width` and `fold_variants` as normalizers, which go before those of any rule set.

The stock NFKC normalizer will not do, because each runtime has its own version of Unicode. The file carries the tables.
"""

from collections.abc import Mapping

from ..rules import KANJI, SELECTORS, character_class
from ..vocabulary.normalization import Normalization
from .components import NOT_FOR_JS, Component, map_characters, precompiled, replace, replace_by_target, replace_text
from .patterns import ANY, any_of, characters, escape, none_of, rare

# A kana and its voicing mark are six bytes, one too many for the key of a character map. So each voicing mark waits
# as a mark of two bytes that NFKC has removed from the text.
_STAND_INS = {"\u3099": "\u0340", "\u309a": "\u0341"}


def normalizers_for(normalization: Normalization, *, for_js: bool) -> list[Component]:
    if not normalization.settings:
        return []
    steps = (_by_target if for_js else _by_character_maps)(normalization.characters, normalization.compositions)
    return [*steps, drop_selectors()] if normalization.selectors else steps


def lowercasing(normalization: Normalization, *, for_js: bool) -> list[Component]:
    """The steps of `Normalization.lowercased`."""
    steps: list[Component] = [{"type": "Lowercase"}]
    if not normalization.fold_width:
        return steps
    guard = max(normalization.characters)  # the mapping needs one; the folding would replace it anyway
    mapping = normalization.hidden_capitals | {guard: normalization.characters[guard]}
    return steps + (_by_target if for_js else _by_character_maps)(mapping, {})


def drop_selectors() -> Component:
    """Remove the variation selectors that follow a kanji."""
    first = f"{rare(characters(SELECTORS))}(?<={character_class(KANJI)}{ANY})"
    return replace(f"{first}{character_class(SELECTORS)}*", "")


def _by_target(mapping: Mapping[str, str], compositions: Mapping[str, str]) -> list[Component]:
    """JavaScript has no character map, so each result takes a pass. Those with fewer marks are composed first."""
    pairs = sorted(compositions, key=_marks_in(compositions).__getitem__)
    return replace_by_target(mapping) + [replace_text(pair, compositions[pair]) for pair in pairs]


def _by_character_maps(mapping: Mapping[str, str], compositions: Mapping[str, str]) -> list[Component]:
    """Map the characters, and then compose with one mark at a time.

    Any character may be typed, so the guard is one that the mapping replaces, and the first step does that for it.
    It has four bytes. A grapheme that holds it and anything else is then too long to be looked up whole.
    """
    guard = max(mapping)
    free_guard = replace(escape(guard) + NOT_FOR_JS, mapping[guard])
    if not compositions:
        return [free_guard, *map_characters(mapping, guard)]

    shorten = str.maketrans(_STAND_INS)
    shortened = _STAND_INS | {old: new.translate(shorten) for old, new in mapping.items()}
    pairs = {pair.translate(shorten): composed for pair, composed in compositions.items()}
    marks = {pair[1] for pair in pairs}
    around_pairs = replace(f"(?<={any_of(marks)})|(?={none_of(marks)}{any_of(marks)})(?<={ANY})", guard)
    compose = precompiled(pairs | {stand_in: mark for mark, stand_in in _STAND_INS.items()} | {guard: ""})
    rounds = max(_marks_in(compositions).values())
    return [free_guard, *map_characters(shortened, guard), *[around_pairs, compose] * rounds]


def _marks_in(compositions: Mapping[str, str]) -> dict[str, int]:
    """Return for each pair how many marks its result has taken: 1 for ê, and 2 for ế."""
    pair_of = {composed: pair for pair, composed in compositions.items()}

    def count(pair: str) -> int:
        return 1 + count(pair_of[pair[0]]) if pair[0] in pair_of else 1

    return {pair: count(pair) for pair in compositions}
