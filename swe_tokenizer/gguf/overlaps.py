"""Texts in which llama.cpp finds other added tokens than we do.

It cuts out every match of its longest added token, then of the next longest, and so on, by their length in bytes. We go
through the text from the left. With the tokens 東京 and 京都府, we find the first in 東京都府, and llama.cpp the
second.
"""

from collections.abc import Collection

from ..rules import can_overlap


def overlapping_pair(added: Collection[str], emoji: Collection[str]) -> tuple[str, str] | None:
    """Return an added token, and another that llama.cpp may take in its place, or None if it never does.

    `emoji` are the vocabulary's own tokens that llama.cpp treats as added ones. For us, any added token comes first.
    """
    by_start: dict[str, list[str]] = {}  # a token's first characters -> the longest tokens that go on from there
    for token in sorted(added, key=_size):
        for end in range(1, len(token)):
            by_start[token[:end]] = [token, *by_start.get(token[:end], [])[:1]]  # two, since one may be the left token
    for left in added:
        followers = (right for start in range(1, len(left)) for right in by_start.get(left[start:], ()))
        for rival in followers:
            if rival != left and _size(rival) >= _size(left):  # between equals, llama.cpp's order is arbitrary
                return left, rival
        for rival in emoji:
            if _size(rival) >= _size(left) and can_overlap(left, rival):
                return left, rival
    return None


def _size(token: str) -> int:
    return len(token.encode())
