"""The folding rules as a normalizer and a pre-tokenizer.

Typed text stays text under these rules, so a real tag is written between two marks. The marks are characters that
the vocabulary does not know, and where one is typed it first becomes another such character, which has the same id.
"""

from collections.abc import Mapping

from ..encoder import SWEEncoder
from ..matcher.building import build_rewrites
from ..rules import CLEANING_TAGS, TAG_TEXTS, Ranges
from .cleaning import folding_cleaning
from .components import (
    NOT_FOR_JS,
    Component,
    TagWriter,
    map_characters,
    precompiled,
    replace,
    replace_by_target,
    replace_text,
    split,
)
from .construction import Construction, ExportOptions
from .decoding import tag_decoders
from .emoji import check_apart_from_tags, emoji_passes, shared_emoji_passes, single_keys
from .errors import ExportError
from .fences import Fence, close_words_found_in_tags, rename
from .normalization import drop_selectors
from .patterns import ANY, characters, escape, longest_of, none_of, piece_of, rare
from .pieces import PIECE_FENCE, cut_then_rename, symbol_tags, winning_spellings

# Unknown characters of the first kind all give <U2000U2BFF>, and of the second <KIGOU>.
_GRAPHEME_BREAKS: Ranges = ((0x2060, 0x206F), (0x2028, 0x202E))
_COMBINING_MARKS: Ranges = ((0x300, 0x362),)


def folding_construction(encoder: SWEEncoder, options: ExportOptions) -> Construction:
    vocabulary, clean, for_js = encoder.vocabulary, options.clean, options.for_js
    rewrites = build_rewrites(vocabulary, encoder.emoji, write=lambda tag: TAG_TEXTS.get(tag, tag))
    keys = rewrites.keys  # folded and composed, with their spaces still spaces
    known = {*"".join(vocabulary.ids), *"".join(keys), *"".join(encoder.emoji.texts.values())}
    *marks, stand_in = _unknown(_GRAPHEME_BREAKS, known, 5)
    opening, closing, joint, guard = marks
    writer = TagWriter("" if for_js else joint, opening, closing)

    def write(tags: Mapping[str, str]) -> list[Component]:
        """Write the tag of each character. Short ones have passes of their own, which is quicker than guarding them."""
        written = {char: writer.written(tag) for char, tag in tags.items()}
        if for_js:
            return replace_by_target(written)
        short = {char: written.pop(char) for char in tags if " " <= char < "\u0800"}
        return replace_by_target(short) + map_characters(written, guard, drop=joint)

    steps = [replace(rare(marks) + ("" if for_js else NOT_FOR_JS), stand_in)]
    if for_js:
        steps += replace_by_target(vocabulary.folds) + _compose_by_target(rewrites.compositions, guard)
    else:
        steps += _fold_and_compose(vocabulary.folds, rewrites.compositions, guard, known)
    steps.append(drop_selectors())
    rewritten = {**vocabulary.rules.rewrites, "\r\n": "<BR>", **keys}
    if for_js:
        steps += emoji_passes(rewritten, writer, in_order=False)
    else:
        steps += [*shared_emoji_passes(rewritten, writer), writer.anchors_to_brackets()]

    singles = single_keys(rewritten)
    symbols = {char: tag for char, tag in symbol_tags(vocabulary).items() if char not in marks}
    tags = sorted({*keys.values(), *singles.values(), *symbols.values(), *(CLEANING_TAGS if clean else ())})
    check_apart_from_tags(keys, map(writer.written, tags))
    tokens = {spelling: token for spelling, token in winning_spellings(vocabulary).items() if spelling == token}
    compounds = [spelling for spelling in tokens if len(spelling) > 1]
    entangled = next((compound for compound in compounds if not symbols.keys().isdisjoint(compound)), None)
    # Spaces are written last, because their tags would make English more than twice as long for each later pass.
    spaces = replace_text(" ", writer.written(singles.pop(" ")))
    stretch = [] if for_js else [writer.stretch()]
    if not clean and not entangled:
        steps += write(symbols | singles) + stretch
    else:
        steps += write(singles) + stretch + (folding_cleaning(writer) if clean else [])
        steps += [] if entangled else write(symbols)

    renamed = options.renamed(vocabulary, filter(vocabulary.token_ids.__contains__, tags))
    if not entangled:
        fence, pre_tokenizer = Fence(opening, closing), _split(compounds, writer, for_js=for_js)
        if lettered := [tag for tag in tags if tag not in renamed]:
            steps.append(close_words_found_in_tags(lettered, compounds, fence, for_js=for_js))
        steps.append(spaces)
    elif for_js:
        raise ExportError(
            f"{entangled!r} holds a symbol that has no entry of its own, which JavaScript cannot rewrite only where it "
            "stands alone; give each of its characters an entry"
        )
    else:
        # Whether such a symbol becomes a tag depends on where the pieces fall, so the cutting must come first.
        fence = PIECE_FENCE
        cutting, pre_tokenizer = cut_then_rename(symbols | tokens | {writer.written(tag): tag for tag in tags})
        steps += [spaces, *cutting]
    steps += rename(renamed, fence)
    return Construction(steps, pre_tokenizer, tag_decoders(encoder, options, fence), fence.marks)


def _unknown(ranges: Ranges, known: set[str], count: int) -> list[str]:
    unknown = [char for char in characters(ranges) if char not in known]
    if len(unknown) < count:
        first, last = ranges[0]
        raise ExportError(
            f"the file needs {count} characters from U+{first:04X} to U+{last:04X} as marks, but entries and emoji "
            f"keys leave only {len(unknown)}; remove some, such as {min(known.intersection(characters(ranges)))!a}"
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
    unfolded = {mark: mark for mark in voicing}
    first = {old: short[new] + guard if new in short else new for old, new in {**unfolded, **folds}.items()}
    second = {pair[0] + short[pair[1]]: composed for pair, composed in compositions.items()}
    second |= {swapped: mark for mark, swapped in short.items()} | {guard: ""}
    return [
        replace(rare(spare), stand_in),
        *map_characters(first, guard),
        replace(f"(?<={ANY})(?={ANY}{rare(spare)})", guard),  # keeps a prepending character off the kana
        precompiled(second),
    ]


def _compose_by_target(compositions: Mapping[str, str], guard: str) -> list[Component]:
    """Compose with one pass for each result. The guard keeps one that folds to a plain kana from composing again."""
    pairs: dict[str, list[str]] = {}
    for pair, composed in compositions.items():
        pairs.setdefault(composed, []).append(pair)
    passes = [replace(longest_of(found), composed + guard) for composed, found in sorted(pairs.items())]
    return [*passes, replace_text(guard, "")]


def _split(compounds: list[str], writer: TagWriter, *, for_js: bool) -> Component:
    """Keep each tag, longest compound or other character as a piece, and drop the marks between them."""
    unmarked = none_of(writer.opening + writer.closing)
    opening = escape(writer.opening)
    opened = f"(?<={opening})" if for_js else rf"{opening}\K"  # the same, but quicker
    return split([f"{opened}{unmarked}+", piece_of(compounds, start=unmarked)])
