"""How added tokens cut a text, which is how the `tokenizers` library does it: leftmost first, then longest."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import count, repeat
from typing import Any, NamedTuple

from ..matcher import sieve, sift
from ..matcher.packs import BY_PIECE, UNMATCHED
from ..matcher.tables import Part, TextOrParts

# Unicode's White_Space, which is narrower than str.isspace.
_WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_OTHER_WORD_CHARACTERS = re.compile("[\u200c\u200dⒶ-ⓩ🄰-🅉🅐-🅩🅰-🆉]")


class Added(NamedTuple):
    id: int
    content: str
    special: bool = False
    lstrip: bool = False  # it takes the whitespace before it
    rstrip: bool = False  # it takes the whitespace after it
    single_word: bool = False  # it does not match next to a letter or digit

    @property
    def flags(self) -> dict[str, Any]:
        """The arguments of an `AddedToken`. Matched after normalizing, an added "SP" would cut `<SP>` apart."""
        return {name: value for name, value in self._asdict().items() if name != "id"} | {"normalized": False}


class Scanner:
    """Cuts texts into the parts that the matcher packs. Adding a token takes the same time however many there are."""

    def __init__(self) -> None:
        self._tokens: dict[str, Added] = {}
        self._lengths: dict[str, list[int]] = {}  # a token's first two characters -> such tokens' lengths, falling
        self._sieve = bytearray(sieve.SIZE)

    def add(self, token: Added) -> None:
        self._tokens[token.content] = token
        start = token.content[:2]
        self._lengths[start] = sorted({*self._lengths.get(start, ()), len(token.content)}, reverse=True)
        sieve.add_to_sieve(self._sieve, token.content)

    def cut_texts(self, texts: Sequence[str], *, split_special_tokens: bool) -> list[TextOrParts]:
        """Return a new list, in which each text that may hold an added token has become its parts."""
        sequences: list[TextOrParts] = [*texts]
        if found := sift(texts, self._sieve):
            for index, starts in found.items():
                parts = self._cut(texts[index], starts, BY_PIECE, split_special_tokens=split_special_tokens)
                sequences[index] = tuple(parts)
        return sequences

    def cut_words(self, words: Sequence[str], *, split_special_tokens: bool) -> tuple[Part, ...]:
        """Return the parts of one text that comes as words. Positions start again in each word."""
        found = sift(words, self._sieve)
        if not found:
            return tuple(zip(words, repeat(UNMATCHED), repeat(0), count()))
        return tuple(
            part
            for number, word in enumerate(words)
            for part in self._cut(word, found.get(number, ()), number, split_special_tokens=split_special_tokens)
        )

    def _cut(self, text: str, starts: Sequence[int], word: int, *, split_special_tokens: bool) -> Iterator[Part]:
        done = 0
        whitespace_end = 0  # of the last run that was stripped, so that no run is read twice
        for start, token in self._matches(text, starts):
            end = start + len(token.content)
            if token.special and split_special_tokens:
                continue
            if token.single_word and any(map(_is_word_character, text[start - 1 : start] + text[end : end + 1])):
                continue
            if token.lstrip:
                start = max(start, done)
                while start > done and text[start - 1] in _WHITESPACE:
                    start -= 1
            if token.rstrip:
                end = max(end, whitespace_end)
                while end < len(text) and text[end] in _WHITESPACE:
                    end += 1
                whitespace_end = end
            if start >= end:  # it is whitespace that the token before it has taken
                continue
            if done < start:
                yield text[done:start], UNMATCHED, done, word
            yield text[start:end], token.id, start, word
            done = end
        if done < len(text):
            yield text[done:], UNMATCHED, done, word

    def _matches(self, text: str, starts: Sequence[int]) -> Iterator[tuple[int, Added]]:
        """Yield the longest token at each of `starts` that is not inside the match before."""
        reached = 0
        for start in starts:
            if start < reached:
                continue
            for length in (*self._lengths.get(text[start : start + 2], ()), 1):
                if token := self._tokens.get(text[start : start + length]):
                    yield start, token
                    reached = start + len(token.content)
                    break

    def library_fault(self) -> str | None:
        """Say on which texts the `tokenizers` library fails with these tokens, if it does on any."""
        tokens = self._tokens.values()
        greedy = next((token for token in tokens if token.rstrip), None)
        blanks = (token for token in tokens if not token.content.strip(_WHITESPACE))
        swallowed = next((token for token in blanks if token.lstrip and not token.rstrip), None)
        if not greedy or not swallowed:
            return None
        example = greedy.content + swallowed.content * 2
        return (
            f"the tokenizers library panics on text such as {example!r}, because {greedy.content!r} strips whitespace "
            f"on its right and {swallowed.content!r} is whitespace that strips only on its left; "
            f"add {swallowed.content!r} again with lstrip=False or rstrip=True"
        )


def _is_word_character(char: str) -> bool:
    category = unicodedata.category(char)
    return category[0] in "LM" or category in ("Nd", "Nl", "Pc") or bool(_OTHER_WORD_CHARACTERS.match(char))
