"""What all the displays share: how much of a text they show, and a sign for each character that cannot be seen."""

import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .pieces import Piece, Tokenized

MAX_CHARACTERS = 5_000
_MAX_CHANGE_CHARACTERS = 30
NOTHING = "∅"

_SIGNS = {" ": "␣", "\u3000": "⬚", "\t": "⇥", "\n": "↵", "\r": "⟨CR⟩"}
_JOINER = "\u200d"


class Glyph(NamedTuple):
    text: str
    is_sign: bool  # it stands for a character that is invisible, or that a terminal or browser would act on


def glyphs(text: str) -> Iterator[Glyph]:
    """One for each character. A joiner or a variation selector needs no sign while it has a character to act on."""
    is_attached = False
    for previous, char in pairwise(" " + text):
        would_compose = len(unicodedata.normalize("NFC", previous + char)) == 1  # か with a mark looks just like が
        is_selector = "VARIATION SELECTOR" in unicodedata.name(char, "")
        category = unicodedata.category(char)
        if char in _SIGNS:
            glyph = Glyph(_SIGNS[char], is_sign=True)
        elif is_attached and (is_selector or char == _JOINER):
            glyph = Glyph(char, is_sign=False)
        elif is_selector or category in ("Cc", "Cf", "Cs", "Zs", "Zl", "Zp") or char == "\ufffd":
            glyph = Glyph(f"⟨U+{ord(char):04X}⟩", is_sign=True)
        elif category.startswith("M") and (would_compose or not is_attached):
            glyph = Glyph(f"◌{char}", is_sign=True)
        else:
            glyph = Glyph(char, is_sign=False)
        is_attached = not glyph.is_sign
        yield glyph


def visible(text: str) -> str:
    return "".join(glyph.text for glyph in glyphs(text))


def visible_name(name: str) -> str:
    return " ".join(map(visible, name.split(" ")))


def brief(text: str) -> str:
    """One side of a change, short enough to stand in a line."""
    more = "…" if len(text) > _MAX_CHANGE_CHARACTERS else ""
    return visible(text[:_MAX_CHANGE_CHARACTERS]) + more or NOTHING


def shown_pieces(result: Tokenized) -> Iterator[Piece]:
    """The pieces that start within the limit. Take `shown_text` of each, as one piece can be a whole text."""
    for piece in result.pieces:
        if piece.start >= MAX_CHARACTERS:
            return
        yield piece


def shown_text(piece: Piece) -> str:
    return piece.text[: MAX_CHARACTERS - piece.start]
