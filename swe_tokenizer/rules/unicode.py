"""The ranges and pairs of Unicode that the rules use."""

import unicodedata

Ranges = tuple[tuple[int, int], ...]  # code points, both ends included

BLOCK_RANGE = (0x2500, 0x259F)
KANJI: Ranges = ((0x3005, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
SELECTORS: Ranges = ((0xFE00, 0xFE0F), (0xE0100, 0xE01EF))

# The decimal digits of Unicode 14, fixed here so that ids do not depend on the version of Python or of a regex engine.
_ZEROS = (
    *(0x30, 0x660, 0x6F0, 0x7C0, *range(0x966, 0xDE7, 0x80), 0xE50, 0xED0, 0xF20, 0x1040, 0x1090, 0x17E0, 0x1810),
    *(0x1946, 0x19D0, 0x1A80, 0x1A90, 0x1B50, 0x1BB0, 0x1C40, 0x1C50, 0xA620, 0xA8D0, 0xA900, 0xA9D0, 0xA9F0, 0xAA50),
    *(0xABF0, 0xFF10, 0x104A0, 0x10D30, 0x11066, 0x110F0, 0x11136, 0x111D0, 0x112F0, 0x11450, 0x114D0, 0x11650),
    *(0x116C0, 0x11730, 0x118E0, 0x11950, 0x11C50, 0x11D50, 0x11DA0, 0x16A60, 0x16AC0, 0x16B50),
    *(*range(0x1D7CE, 0x1D7F7, 10), 0x1E140, 0x1E2F0, 0x1E950, 0x1FBF0),
)
DIGITS: Ranges = tuple((zero, zero + 9) for zero in _ZEROS)

# Unicode promises never to add or change a composition of existing characters, so this list is fixed.
COMPOSITIONS = {
    chr(base) + mark: composed
    for base in range(0x3041, 0x30FF)
    for combining, half_width in (("\u3099", "ﾞ"), ("\u309a", "ﾟ"))
    if len(composed := unicodedata.normalize("NFC", chr(base) + combining)) == 1
    for mark in (combining, half_width)
}


def character_class(ranges: Ranges) -> str:
    """Write ranges that hold no regex punctuation as a class: ((0x30, 0x39),) gives "[0-9]"."""
    return "[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in ranges) + "]"
