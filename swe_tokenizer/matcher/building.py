"""Turning a vocabulary and an emoji table into the tables that drive a matcher."""

from collections.abc import Callable

from .. import rules
from ..rules.edits import Draft
from ..vocabulary import Vocabulary
from ..vocabulary.emoji import EmojiTable
from .rewriting import Rewriter
from .tables import Rewrites, Tables

_MARKED_TAGS = rules.WHITESPACE_TAGS + rules.CLEANING_TAGS
_KEY_SEPARATOR = "\udfff"  # neither text nor a marker


def marker(tag: str) -> str:
    """The lone surrogate that stands for a whitespace, cleaning or emoji tag in rewritten text."""
    emoji = rules.EMOJI_TAG.fullmatch(tag)
    return chr(0xD800 + (len(_MARKED_TAGS) + int(emoji[1]) if emoji else _MARKED_TAGS.index(tag)))


def needs_literal_tags(vocabulary: Vocabulary, emoji: EmojiTable) -> bool:
    """Whether markers would give other ids than the V1 and V2 rules, which write tags out in full.

    They would if something could match part of a written tag, as the key ">_<" does in "<SP>_<SP>".
    No published file has such a key or spelling.
    """
    if vocabulary.rules is rules.BUNDLED:
        return False
    written = (*_MARKED_TAGS, *emoji.texts)
    keys = [key for key in emoji.tags if key.isascii() or "<" in key or ">" in key]
    keys = [key for key in keys if "<" in key or ">" in key or key.replace("|", "a").isalnum()]
    if any(rules.can_overlap(key, tag) for key in keys for tag in written):
        return True
    return any(
        rules.runs_into(spelling, tag) or (spelling != tag and spelling.startswith(tag))
        for spelling in vocabulary.bracketed
        if "<" in spelling[1:] or ">" in spelling[:-1]
        for tag in written
    )


def build_rewrites(vocabulary: Vocabulary, emoji: EmojiTable, write: Callable[[str], str] = marker) -> Rewrites:
    """Return the rewriting stage's tables, with each tag as `write` gives it."""
    chars = {old: write(new) if rules.is_tag(new) else new for old, new in vocabulary.rules.rewrites.items()}
    written = {tag: write(tag) for tag in emoji.texts}
    if vocabulary.rules is not rules.BUNDLED:
        return Rewrites(chars, {}, (), (), {key: written[tag] for key, tag in emoji.tags.items()}, keys_in_order=True)

    folds = vocabulary.folds
    compositions = {pair: folds.get(composed, composed) for pair, composed in rules.COMPOSITIONS.items()}
    rewrites = Rewrites(chars | folds, compositions, rules.SELECTORS, rules.KANJI, {}, keys_in_order=False)
    mapped = Rewriter(rewrites).map_characters(Draft(_KEY_SEPARATOR.join(emoji.tags))).text.split(_KEY_SEPARATOR)
    for (key, tag), as_matched in zip(emoji.tags.items(), mapped, strict=False):
        _check_bundled_key(key, as_matched, vocabulary, emoji)
        if rewrites.keys.setdefault(as_matched, written[tag]) != written[tag]:
            emoji.fail(key, f"{key!r} folds to the same text as an earlier key of another class; keep one")
    return rewrites


def _check_bundled_key(key: str, as_matched: str, vocabulary: Vocabulary, emoji: EmojiTable) -> None:
    if "\n" in key or "\r" in key:
        emoji.fail(key, f"{key!r} holds a line end; an emoji stays within one line")
    if len(as_matched) == 1 and as_matched != key and as_matched not in emoji.tags:
        emoji.fail(
            key, f"{key!r} folds to an ordinary character, which would become an emoji; drop the key or the fold"
        )
    if as_matched.isascii() or "<" in key or "[" in key or ">" in key or "]" in key:
        for control in vocabulary.control_ids:
            if (key[0] in control or control[0] in key) and rules.can_overlap(key, control):
                emoji.fail(key, f"{key!r} could swallow part of the control token {control}; remove it")


def build_tables(vocabulary: Vocabulary, emoji: EmojiTable) -> Tables:
    ids = vocabulary.ids
    for tag in dict.fromkeys(emoji.tags.values()):
        if tag not in ids:
            emoji.fail(tag, f"the class {tag} has no row in {vocabulary.source}; use the emoji file made for it")

    tags = {name: id_ for name, id_ in vocabulary.bracketed.items() if rules.is_tag(name)}
    typed = {} if vocabulary.rules is rules.BUNDLED else tags
    return Tables(
        rewrites=build_rewrites(vocabulary, emoji),
        spellings=ids,
        markers={marker(tag): ids[tag] for tag in (*_MARKED_TAGS, *emoji.texts) if tag in ids},
        max_piece=vocabulary.rules.max_piece,
        longest_wins=vocabulary.rules.longest_wins,
        tags={tag: id_ for tag, id_ in typed.items() if tag not in vocabulary.control_ids},
        controls=vocabulary.control_ids,
        fallbacks=tuple((first, last, ids[tag]) for first, last, tag in vocabulary.rules.fallbacks),
        byte_ids=[vocabulary.byte_ids[value] for value in range(255)],
        decoded=decoded_bytes(vocabulary, emoji),
    )


def decoded_bytes(vocabulary: Vocabulary, emoji: EmojiTable) -> list[bytes]:
    """What each id decodes to, as UTF-8 or as one raw byte."""
    special = {tag: text.encode() for tag, text in (rules.TAG_TEXTS | emoji.texts).items()}
    special.update((tag, bytes([value])) for value, tag in enumerate(rules.BYTE_TAGS))
    return [special.get(row[0]) or row[0].encode() for row in vocabulary.spellings]
