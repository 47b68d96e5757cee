"""Turning a vocabulary and an emoji table into the tables that drive a matcher."""

from collections.abc import Callable

from .. import rules
from ..rules.edits import Draft
from ..vocabulary import Vocabulary
from ..vocabulary.emoji import EmojiTable
from ..vocabulary.normalization import NO_NORMALIZATION, Normalization
from .rewriting import Rewriter
from .tables import Rewrites, Tables

_MARKED_TAGS = rules.WHITESPACE_TAGS + rules.CLEANING_TAGS
_CONTROL_MARKERS = range(0xDC00, 0xDFFF)  # past those of the emoji classes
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
    if not vocabulary.rules.reads_typed_tags:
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
    rule_set, folds = vocabulary.rules, vocabulary.folds
    chars = {old: write(new) if rules.is_tag(new) else new for old, new in rule_set.rewrites.items()}
    compositions = {pair: folds.get(composed, composed) for pair, composed in rule_set.compositions.items()}
    rewrites = Rewrites(
        chars | folds, compositions, rule_set.selectors, rule_set.selector_bases, {}, rule_set.keys_in_order
    )
    keys = Draft(_KEY_SEPARATOR.join(emoji.tags))
    if not rule_set.keys_in_order:
        keys = Rewriter(rewrites).map_characters(keys)
    written = {tag: write(tag) for tag in emoji.texts}
    for (key, tag), folded in zip(emoji.tags.items(), keys.text.split(_KEY_SEPARATOR), strict=False):
        if problem := rule_set.key_problem(key, folded, emoji.tags, vocabulary.control_ids):
            emoji.fail(key, f"{key!r} {problem}")
        if rewrites.keys.setdefault(folded, written[tag]) != written[tag]:
            emoji.fail(key, f"{key!r} folds to the same text as an earlier key of another class; keep one")
    return rewrites


def normalization_rewrites(normalization: Normalization) -> Rewrites:
    return Rewrites(
        normalization.characters,
        normalization.compositions,
        normalization.selectors,
        selector_bases=rules.KANJI,
        keys={},
        keys_in_order=False,
        composes_again=True,
    )


def _control_markers(vocabulary: Vocabulary, normalization: Normalization) -> dict[str, str]:
    """With `fold_width`, control tokens become markers first, so that ＜｜endoftext｜＞ folds to ordinary text."""
    if not normalization.fold_width:
        return {}
    if len(vocabulary.control_ids) > len(_CONTROL_MARKERS):
        raise ValueError(
            f"{vocabulary.source} has {len(vocabulary.control_ids)} control tokens, and fold_width allows "
            f"{len(_CONTROL_MARKERS)}; leave fold_width off, and normalize the text beforehand"
        )
    return dict(zip(vocabulary.control_ids, map(chr, _CONTROL_MARKERS), strict=False))


def build_passes(
    vocabulary: Vocabulary, emoji: EmojiTable, normalization: Normalization, write: Callable[[str], str] = marker
) -> tuple[Rewrites, ...]:
    """Return those that can change a text, of the passes for control tokens, normalization and the rules."""
    controls = _control_markers(vocabulary, normalization)
    passes = (
        Rewrites({}, {}, (), (), keys=controls, keys_in_order=False, finds_controls=True),
        normalization_rewrites(normalization),
        build_rewrites(vocabulary, emoji, write),
    )
    return tuple(each for each in passes if each.chars or each.compositions or each.selectors or each.keys)


def build_tables(vocabulary: Vocabulary, emoji: EmojiTable, normalization: Normalization = NO_NORMALIZATION) -> Tables:
    ids = vocabulary.ids
    for tag in dict.fromkeys(emoji.tags.values()):
        if tag not in ids:
            emoji.fail(tag, f"the class {tag} has no entry in {vocabulary.source}; use the emoji file made for it")

    rule_set, controls = vocabulary.rules, vocabulary.control_ids
    tags = {name: id_ for name, id_ in vocabulary.bracketed.items() if rule_set.is_tag(name) and name not in controls}
    markers = {marker(tag): ids[tag] for tag in (*_MARKED_TAGS, *emoji.texts) if tag in tags}
    control_markers = {char: controls[name] for name, char in _control_markers(vocabulary, normalization).items()}
    return Tables(
        passes=build_passes(vocabulary, emoji, normalization),
        pieces=ids,
        not_pieces=frozenset(tags | controls),
        markers=markers | control_markers,
        max_piece=rule_set.max_piece,
        longest_wins=rule_set.longest_wins,
        tags=tags if rule_set.reads_typed_tags else {},
        controls={} if control_markers else controls,
        tags_end_pieces=rule_set.controls_end_pieces,
        fallbacks=tuple((first, last, ids[tag]) for first, last, tag in rule_set.fallbacks),
        byte_ids=[vocabulary.byte_ids[value] for value in range(255)],
        decoded=decoded_bytes(vocabulary, emoji),
    )


def decoded_bytes(vocabulary: Vocabulary, emoji: EmojiTable) -> list[bytes]:
    """What each id decodes to, as UTF-8 or as one raw byte."""
    texts = {**vocabulary.rules.tag_texts, **emoji.texts}
    special = {tag: text.encode() for tag, text in texts.items()}
    special.update((tag, bytes([value])) for value, tag in enumerate(rules.BYTE_TAGS))
    return [special.get(entry[0]) or entry[0].encode() for entry in vocabulary.spellings]
