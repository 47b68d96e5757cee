"""The bundled rules as a normalizer and a pre-tokenizer.

Typed text stays text under these rules, so a real tag is written between two marks. The marks are characters that
the vocabulary does not know, and where one is typed it first becomes another such character, which has the same id.
"""

from collections.abc import Iterable, Mapping

from ..encoder import SWEEncoder
from ..matcher.building import build_rewrites
from ..rules import CLEANING_TAGS, KANJI, SELECTORS, WHITESPACE_TAGS, Ranges, character_class
from .cleaning import bundled_cleaning
from .components import Component, TagWriter, grapheme_guard, precompiled, replace, replace_by_target, replace_text
from .emoji import emoji_passes, single_keys
from .errors import ExportError
from .patterns import any_of, characters, either, escape, longest_of, none_of
from .pieces import cut_then_rename, symbol_tags, winning_spellings

# Unknown characters of the first kind all give <U2000U2BFF>, and of the second <KIGOU>.
_GRAPHEME_BREAKS: Ranges = ((0x2060, 0x206F), (0x2028, 0x202E))
_COMBINING_MARKS: Ranges = ((0x300, 0x362),)


def bundled_steps(encoder: SWEEncoder, clean: bool, for_js: bool) -> tuple[list[Component], Component]:
    vocabulary = encoder.vocabulary
    rewrites = build_rewrites(vocabulary, encoder.emoji, write=str)
    keys = _keys_as_matched(encoder)
    known = {*"".join(vocabulary.ids), *"".join(keys)}
    *marks, stand_in = _unknown(_GRAPHEME_BREAKS, known, 5)
    opening, closing, joint, guard = marks
    writer = TagWriter("" if for_js else joint, opening, closing)

    def map_characters(mapping: Mapping[str, str]) -> list[Component]:
        if for_js or not mapping:
            return replace_by_target(mapping)
        return [grapheme_guard(mapping, guard), precompiled({**mapping, guard: ""})]

    steps = [replace(either(map(escape, marks)), stand_in)]
    if for_js:
        steps += replace_by_target(vocabulary.folds) + _compose_by_target(rewrites.compositions)
    else:
        steps += _fold_and_compose(vocabulary.folds, rewrites.compositions, guard, known)
    selector = character_class(SELECTORS)
    steps.append(replace(f"(?={selector})(?<={character_class(KANJI)}){selector}+", ""))
    steps += emoji_passes(keys, writer, in_order=False)

    singles = single_keys(keys, writer)
    tags = [*WHITESPACE_TAGS, *dict.fromkeys(keys.values()), *(CLEANING_TAGS if clean else ())]
    _check_apart_from_tags(singles, [*tags, *(tag for _, _, tag in vocabulary.rules.fallbacks)])
    steps += writer.line_breaks()
    steps += [replace_text(char, writer.written(rewrites.chars[char])) for char in " \t" if char not in singles]
    symbols = {char: tag for char, tag in symbol_tags(vocabulary).items() if char not in marks}
    tokens = {spelling: token for spelling, token in winning_spellings(vocabulary).items() if spelling == token}
    compounds = [spelling for spelling in tokens if len(spelling) > 1]
    entangled = next((compound for compound in compounds if not symbols.keys().isdisjoint(compound)), None)
    if clean or entangled:
        steps += map_characters(singles) + (bundled_cleaning(writer) if clean else [])
        singles = {}

    if entangled:  # whether such a symbol becomes a tag depends on where the pieces fall
        if for_js:
            raise ExportError(
                f"{entangled!r} holds a symbol that has no row of its own, which JavaScript cannot rewrite only "
                "where it stands alone; give each of its characters a row"
            )
        cutting, pre_tokenizer = cut_then_rename(symbols | tokens | {writer.written(tag): tag for tag in tags})
        return steps + cutting, pre_tokenizer
    steps += map_characters({char: writer.written(tag) for char, tag in symbols.items()} | singles)
    return steps, _split(compounds, writer)


def _keys_as_matched(encoder: SWEEncoder) -> dict[str, str]:
    return {encoder.normalize(key): tag for key, tag in encoder.emoji.tags.items()}


def _check_apart_from_tags(singles: Iterable[str], tags: list[str]) -> None:
    for key in singles:
        if key.isascii() and (tag := next((tag for tag in tags if key in tag), None)):
            raise ExportError(f"the emoji key {key!r} can match part of {tag} once that is written; remove the key")


def _unknown(ranges: Ranges, known: set[str], count: int) -> list[str]:
    unknown = [char for char in characters(ranges) if char not in known]
    if len(unknown) < count:
        first, last = ranges[0]
        raise ExportError(
            f"the file needs {count} characters from U+{first:04X} to U+{last:04X} as marks, but rows and emoji keys "
            f"leave only {len(unknown)}; remove some, such as {min(known.intersection(characters(ranges)))!a}"
        )
    return unknown[:count]


def _fold_and_compose(
    folds: Mapping[str, str], compositions: Mapping[str, str], guard: str, known: set[str]
) -> list[Component]:
    """Fold, then compose kana with their voicing marks, in two character maps.

    A kana and its mark are six bytes, one too many for a key. So the first map swaps each voicing mark for a
    combining mark of two bytes, and the second composes with that or swaps it back.
    """
    voicing = sorted({pair[1] for pair in compositions})
    *spare, stand_in = _unknown(_COMBINING_MARKS, known, len(voicing) + 1)
    short = dict(zip(voicing, spare, strict=True))
    first = dict.fromkeys(spare, stand_in)
    for old, new in (*zip(voicing, voicing, strict=True), *folds.items()):
        first[old] = short[new] + guard if new in short else new
    second = {pair[0] + short[pair[1]]: composed for pair, composed in compositions.items()}
    second |= {swapped: mark for mark, swapped in short.items()} | {guard: ""}
    return [grapheme_guard(first, guard), precompiled(first), precompiled(second)]


def _compose_by_target(compositions: Mapping[str, str]) -> list[Component]:
    pairs: dict[str, list[str]] = {}
    for pair, composed in compositions.items():
        pairs.setdefault(composed, []).append(pair)
    return [replace(longest_of(found), composed) for composed, found in sorted(pairs.items())]


def _split(compounds: list[str], writer: TagWriter) -> Component:
    """Keep each tag, longest compound or other character as a piece, and drop the marks between them."""
    unmarked = none_of(writer.opening + writer.closing)
    pieces = [f"(?<={any_of(writer.opening)}){unmarked}+", *([longest_of(compounds)] if compounds else []), unmarked]
    return {"type": "Split", "pattern": {"Regex": "|".join(pieces)}, "behavior": "Removed", "invert": True}
