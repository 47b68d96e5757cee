"""Words for whole-word masking, found from the ids alone and with no analyser.

The pieces of one run of kanji, of katakana, of letters or of digits are one word, and so are the bytes of one
character. Every other piece, such as one in hiragana, is a word by itself: `東京|大学|の|スー|パー` is three words.
"""

import re
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .base import SWETokenizerBase

# Kinds of character. A mark, such as an accent or a variation selector, belongs to the character before it.
OTHER, KANJI, KATAKANA, LETTER, DIGIT, MARK = range(6)

_KANJI = re.compile("[々〆〇〻\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_KATAKANA = re.compile("[ァ-ヺー-ヿㇰ-ㇿｦ-ﾝ]")
_HIRAGANA = re.compile("[ぁ-ゖゝ-ゟ]")
_SPACING_MARKS = "ﾞﾟ゛゜"
_NOT_A_BYTE = -1


@cache
def _kind_of(char: str) -> int:
    if char in _SPACING_MARKS or unicodedata.category(char).startswith("M"):
        return MARK
    if _KANJI.match(char):
        return KANJI
    if _KATAKANA.match(char):
        return KATAKANA
    if char.isdecimal():
        return DIGIT
    return LETTER if char.isalpha() and not _HIRAGANA.match(char) else OTHER


def _edge_kinds(text: str) -> tuple[int, int]:
    """The kinds with which a text starts and ends. It ends with MARK only if it holds nothing else."""
    if not text:
        return OTHER, OTHER
    from_the_end = (kind for kind in map(_kind_of, reversed(text)) if kind != MARK)
    return _kind_of(text[0]), next(from_the_end, MARK)


class WordFinder:
    """Finds the words in rows of one tokenizer's ids."""

    def __init__(self, tokenizer: "SWETokenizerBase") -> None:
        self.size = len(tokenizer)
        texts = tokenizer.batch_decode([[id_] for id_ in range(self.size)], clean_up_tokenization_spaces=False)
        self._edges = np.array([_edge_kinds(text) for text in texts], np.int8)
        stand_ins = [*tokenizer.tag_token_ids.values(), *tokenizer.emoji_token_ids.values()]
        self._edges[stand_ins] = OTHER  # <KIGOU> decodes to a letter
        self._bytes = np.full(self.size, _NOT_A_BYTE, np.int16)
        for value, id_ in tokenizer.byte_token_ids.items():
            self._bytes[id_] = value

    def starts(self, ids: NDArray[np.int64], is_text: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Say of each id whether a word starts there. No word reaches over a place where `is_text` is false."""
        edges = self._edges[ids]
        first, last = edges[..., 0], edges[..., 1]
        values = self._bytes[ids]
        continues_character = (values >= 0x80) & (values < 0xC0)
        for row, start in np.argwhere((values != _NOT_A_BYTE) & ~continues_character).tolist():
            end = start + 1
            while end < ids.shape[1] and continues_character[row, end]:
                end += 1
            character = bytes(values[row, start:end].tolist()).decode(errors="replace")
            edges[row, start:end] = _edge_kinds(character)
        for row, at in np.argwhere(last[:, 1:] == MARK).tolist():
            last[row, at + 1] = last[row, at]

        joins = continues_character | (first == MARK)
        joins[:, 1:] |= (first[:, 1:] == last[:, :-1]) & (first[:, 1:] != OTHER)
        joins[:, 1:] &= is_text[:, :-1]
        joins[:, :1] = False
        starts: NDArray[np.bool_] = ~(joins & is_text)
        return starts
