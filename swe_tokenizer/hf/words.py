"""Words for whole-word masking: those of a user's analyser, or else words that are found from the ids alone.

Without an analyser, the pieces of one run of kanji, of katakana, of letters or of digits are one word, and so are the
bytes of one character. Every other piece is a word by itself: `東京|大学|の|スー|パー` is three words.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

from ..basics.stepwise import StepwiseDecoder
from ..rules.edits import Span
from .base import SWETokenizerBase

Splitter = Callable[[str], Iterable[object]]  # each word is a string or, like a node of fugashi, prints as one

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


def script_runs(text: str) -> list[str]:
    """The words of a text without an analyser. A character that is in no run is a word by itself."""
    words: list[str] = []
    last = OTHER
    for char in text:
        kind = _kind_of(char)
        if words and (kind == MARK or kind == last != OTHER):
            words[-1] += char
        else:
            words.append(char)
            last = kind
    return words


class WordFinder:
    """Finds the words in rows of ids from one of our classes. It gives those of `script_runs`, many times sooner."""

    def __init__(self, tokenizer: SWETokenizerBase) -> None:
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


def word_starts(split: Splitter, text: str, offsets: list[Span]) -> list[int]:
    """Give 1 for each token that starts one of the analyser's words or lies outside them all, and 0 for the others."""
    words = split(text)
    if isinstance(words, str):
        raise TypeError(f"words must return a list of words, not the one string {words!r:.60}; split it")
    inside: set[int] = set()
    end = 0
    for word in map(str, words):
        start = text.find(word, end)
        if start < 0:
            raise ValueError(
                f"words gave {word!r:.60}, which is not in {text[end:]!r:.60}; it must return the text's own "
                "characters in order, and not a normalised or dictionary form"
            )
        end = start + len(word)
        inside.update(range(start + 1, end))
    starts = []
    reached = 0
    for start, end in offsets:
        starts.append(int(start >= reached and start not in inside))  # the bytes of a character share its offsets
        reached = end
    return starts


def special_ids(tokenizer: PreTrainedTokenizerBase) -> set[int]:
    """The stock class leaves a special token out of `all_special_ids` unless its settings list it."""
    flagged = (id_ for id_, token in tokenizer.added_tokens_decoder.items() if token.special)
    return {*flagged, *(id_ for id_ in tokenizer.all_special_ids if id_ is not None)}


def word_starts_of_ids(split: Splitter, ids: list[int], tokenizer: PreTrainedTokenizerBase) -> list[int]:
    """Like `word_starts`, for the text that some ids decode to. A special token is a line end in it."""
    special = special_ids(tokenizer)
    stream = StepwiseDecoder(partial(tokenizer.decode, clean_up_tokenization_spaces=False))
    text, offsets = "", []
    for id_ in ids:
        start = len(text)
        text += stream.release() + "\n" if id_ in special else stream.step([id_])
        offsets.append((start, len(text) + len(stream.held)))
    return word_starts(split, text, offsets)
