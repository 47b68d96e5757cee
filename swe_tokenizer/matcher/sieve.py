"""A sieve that finds where an added token might start. `sift_in_python` does the same as csrc/sieve.c.

It knows only the first two characters of each token, so adding one takes constant time, and ordinary text passes
with one look-up a character. It lets a few places through at which no token starts.
"""

from collections.abc import Sequence

SIZE = 1 << 16

# Flags of the table. The first two are under a character, and the third under a pair of characters.
_STARTS_TOKEN, _IS_TOKEN, _STARTS_TOKEN_AS_PAIR = 1, 2, 4


def _pair_key(pair: str) -> int:
    return (ord(pair[0]) * 251 + ord(pair[1])) % SIZE


def add_to_sieve(sieve: bytearray, token: str) -> None:
    sieve[ord(token[0]) % SIZE] |= _STARTS_TOKEN
    if len(token) == 1:
        sieve[ord(token) % SIZE] |= _IS_TOKEN
    else:
        sieve[_pair_key(token)] |= _STARTS_TOKEN_AS_PAIR


def sift_in_python(texts: Sequence[str], sieve: bytearray, /) -> dict[int, list[int]]:
    """Return `{index of a text: positions}` for the texts that have such places. Anything but str is a TypeError."""
    found = {}
    for index, text in enumerate(texts):
        starts = [at for at, char in enumerate(str.__iter__(text)) if sieve[ord(char) % SIZE] & _STARTS_TOKEN]
        if positions := [at for at in starts if _passes(text[at : at + 2], sieve)]:
            found[index] = positions
    return found


def _passes(pair: str, sieve: bytearray) -> bool:
    if sieve[ord(pair[0]) % SIZE] & _IS_TOKEN:
        return True
    return len(pair) == 2 and bool(sieve[_pair_key(pair)] & _STARTS_TOKEN_AS_PAIR)
