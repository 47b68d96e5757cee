"""Tokens that stand between marks in the normalized text: renaming them, and keeping added words out of them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations
from string import ascii_letters, digits
from typing import NamedTuple

from .components import Component, replace
from .patterns import any_of, either, escape, longest_of, none_of

_FIRST_CODE = 0xE000  # of the private characters that number the renamed tokens
_WORD_CHARACTERS = ascii_letters + digits


class Fence(NamedTuple):
    """The marks around a token. Without an opening mark every token is closed, and opens where the last one closed."""

    opening: str
    closing: str

    @property
    def marks(self) -> tuple[str, ...]:
        return tuple(self.opening + self.closing)

    def opens_before(self, text: str) -> str:
        """Match nothing, at the end of `text` where a token starts with it."""
        if self.opening:
            return f"(?<={escape(self.opening + text)})"
        return f"(?<!{none_of(self.closing)}{escape(text)})"

    def around(self, token: str) -> str:
        """Match the token where it stands whole, without its marks."""
        return f"{escape(token)}(?={escape(self.closing)}){self.opens_before(token)}"


def rename(names: Mapping[str, str], fence: Fence) -> list[Component]:
    """Return the normalizers that give each token its name, as in `{"<SP>": " "}`.

    A replacement takes the offsets of the last character matched. So that a token keeps its start, its first
    character is replaced on its own, and leaves a code that tells a later pass what the rest is to become.
    """
    flag, rest = fence.closing * 2, none_of(fence.closing) + "*"
    firsts, rests, nothing_more = [], [], []
    for number, (token, name) in enumerate(sorted(names.items())):
        code = chr(_FIRST_CODE + number)
        first = f"{escape(token[0])}(?={escape(token[1:] + fence.closing)}){fence.opens_before(token[0])}"
        firsts.append(replace(first, name[0] + flag + code))
        if name[1:]:
            rests.append(replace(escape(flag + code) + rest, name[1:]))
        else:
            nothing_more.append(code)
    if nothing_more:
        rests.append(replace(escape(flag) + any_of(nothing_more) + rest, ""))
    return firsts + rests


def close_words_found_in_tags(
    tags: Iterable[str], compounds: Collection[str], fence: Fence, *, for_js: bool
) -> Component:
    """Put a closing mark after each typed word that is also part of a tag, such as SP, or the AI of <EMAIL>.

    The stock add_tokens normalizes its word, and then looks for it in the normalized text. With the mark it can no
    longer match inside a tag. The mark goes only where no piece could reach across, so no id changes.
    """
    runs = [run for tag in tags for run in re.findall(f"[{_WORD_CHARACTERS}]+", tag)]
    words = {run[start:end] for run in runs for start, end in combinations(range(len(run) + 1), 2)}
    followers = {
        compound[at] for compound in compounds for at in range(1, len(compound)) if compound[at - 1] in _WORD_CHARACTERS
    }
    letter = any_of(_WORD_CHARACTERS)
    at_end = rf"(?!{any_of({*_WORD_CHARACTERS, *followers})}|\|?>{escape(fence.closing)})"
    if not for_js:
        return replace(rf"(?<!{letter}){longest_of(words)}{at_end}\K", fence.closing)
    # JavaScript has no \K, and Oniguruma looks behind only for a fixed length.
    by_length = defaultdict(list)
    for word in sorted(words):
        by_length[len(word)].append(word)
    behind = (f"(?<={'|'.join(some)})(?<!{letter}{{{length + 1}}})" for length, some in sorted(by_length.items()))
    return replace(f"(?<={letter}){at_end}{either(behind)}", fence.closing)
