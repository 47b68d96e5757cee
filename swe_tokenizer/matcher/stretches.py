"""Finding the stretches of a text that cleaning could change. `split_in_python` does the same as csrc/stretches.c.

A *stretch* is a run of characters of a cleaning alphabet, of which at least one is needed for a match. In
今日は1,000円で本を買った that is 1,000円, but not 日. In Japanese prose the stretches are a few per cent of the text,
so it pays to join them, run the patterns over that, and put them back.
"""

from collections.abc import Callable
from itertools import groupby

from ..rules.cleaning.alphabets import Alphabet

SIZE = 1 << 16  # characters past that share an entry with another, which can only make a stretch longer
SEPARATOR = "。"  # is in no alphabet, so to a pattern it is as good as the true neighbour of a stretch

_IN_ALPHABET, _NEEDED = 1, 2


def alphabet_table(alphabet: Alphabet) -> bytes:
    table = bytearray(SIZE)
    for char in alphabet.others:
        table[ord(char) % SIZE] = _IN_ALPHABET
    for char in alphabet.needed:
        table[ord(char) % SIZE] = _IN_ALPHABET | _NEEDED
    return bytes(table)


def split_in_python(text: str, table: bytes, /) -> list[str]:
    """Return what comes before the first stretch, that stretch, what comes before the next, and so on to the end."""
    parts: list[str] = []
    done = start = 0
    for _, group in groupby((table[ord(char) % SIZE] for char in text), bool):
        run = list(group)
        end = start + len(run)
        if max(run) & _NEEDED:
            parts += text[done:start], text[start:end]
            done = end
        start = end
    return [*parts, text[done:]]


def clean_stretches(parts: list[str], clean: Callable[[str], str]) -> str:
    """Join the parts of a text again, with its stretches cleaned in one call."""
    if stretches := parts[1::2]:
        parts[1::2] = clean(SEPARATOR.join(stretches)).split(SEPARATOR)
    return "".join(parts)
