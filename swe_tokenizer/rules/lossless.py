"""The lossless rules: the longest piece, else bytes, with nothing rewritten."""

import re
from collections.abc import Mapping

from .edits import Finder
from .rule_set import MAX_SPELLING, Entries, RuleSet
from .tags import BYTE_TAGS, BYTE_TOKENS, control_entries

LOSSLESS_ENTRY = "<|swe:lossless:1|>"
FIXED_ENTRIES = (*control_entries(LOSSLESS_ENTRY), *BYTE_TAGS)  # what a new file begins with
SPACE_SIGN = "▁"  # stands for a space in token strings, as the converters of other runtimes expect

_ESCAPES = {"\\": "\\\\", " ": "\\s", "\t": "\\t", "\n": "\\n", "\r": "\\r", ",": "\\,"}
_UNESCAPES = {written: char for char, written in _ESCAPES.items()}
# Also whatever an editor might strip, hide, or take for a line end.
_TO_ESCAPE = re.compile(r"[\\,\x00-\x20\x7f-\xa0\u1680\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]")
_TO_UNESCAPE = re.compile(r"\\u[0-9A-Fa-f]{4}|\\.?|[\x00-\x20,]")
_BYTE_TAGS = frozenset(BYTE_TAGS)
_BYTE_TOKENS = frozenset(BYTE_TOKENS)


def escape(piece: str) -> str:
    r"""Return the entry that stands for a piece: " a,\n" gives "\sa\,\n"."""
    return _TO_ESCAPE.sub(lambda match: _ESCAPES.get(match[0]) or f"\\u{ord(match[0]):04X}", piece)


def _unescape(match: re.Match[str]) -> str:
    written = match[0]
    if written in _UNESCAPES:
        return _UNESCAPES[written]
    if written[0] != "\\":
        raise ValueError(f"a bare {written!r}; remove it or, if it belongs to the piece, write it as {escape(written)}")
    if len(written) == len("\\uXXXX"):
        char = chr(int(written[2:], 16))
        if not ("!" <= char <= "~" or "\ud800" <= char <= "\udfff"):
            return char
    known = " ".join(_UNESCAPES)
    raise ValueError(f"the bad escape {written}; there are {known}, and \\uXXXX for what is not printable ASCII")


class LosslessRules(RuleSet):
    name = "lossless"
    description = "lossless, version 1"
    entry = LOSSLESS_ENTRY
    uses_emoji_table = False
    lowest_folder_version = 2
    can_be_extended = True
    has_variants = False
    max_piece = MAX_SPELLING
    longest_wins = True
    is_closed_under_prefixes = True
    controls_end_pieces = True
    tag_texts: Mapping[str, str] = {}
    space_sign = SPACE_SIGN

    def read_spellings(self, file: Entries) -> list[list[str]]:
        spellings = []
        for id_, entry in enumerate(file.entries):
            try:
                spellings.append([_TO_UNESCAPE.sub(_unescape, entry) if _TO_UNESCAPE.search(entry) else entry])
            except ValueError as error:
                file.fail(id_, f"{entry!r:.60} holds {error}")
        return spellings

    def is_tag(self, spelling: str) -> bool:
        return spelling in _BYTE_TAGS

    def needed_entries(self) -> list[str]:
        return list(BYTE_TAGS)

    def check_entries(self, file: Entries) -> dict[str, str]:
        ids, names = file.ids, _BYTE_TAGS | file.control_ids.keys()
        for id_, (piece,) in enumerate(file.spellings):
            if ids[piece] != id_:
                file.fail(ids[piece], f"{piece!r} stands on line {id_ + 1} too; keep one")
            if piece in names:
                continue
            if SPACE_SIGN in piece:
                file.fail(
                    id_, f"{piece!r} holds {SPACE_SIGN}, which token strings use for a space; write a space as \\s"
                )
            if piece in _BYTE_TOKENS:
                file.fail(id_, f"{piece!r} is the token string of a byte; remove it")
            prefix = piece[:-1]
            if prefix in names:
                file.fail(id_, f"{piece!r} starts with {prefix}, which is no piece; remove it")
            if prefix and prefix not in ids:
                file.fail(
                    id_,
                    f"{piece!r} has an entry and its prefix {prefix!r} has none, but a lossless vocabulary is closed "
                    "under prefixes; add the prefix, or add pieces with swe-tokenizer train --extend",
                )
        return {}

    def cleaning_finders(self) -> Mapping[str, Finder]:
        raise ValueError(
            "a lossless vocabulary cannot clean text: cleaning replaces URLs, dates and the like by tags, and it has "
            "no tags, since it throws nothing away. Clean the text beforehand, or use a vocabulary such as swe-32k"
        )
