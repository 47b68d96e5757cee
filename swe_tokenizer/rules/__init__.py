"""The three rule sets, and the tags and character classes that they share. docs/rules.md explains them."""

import re
import unicodedata
from typing import NamedTuple

Ranges = tuple[tuple[int, int], ...]  # code points, both ends included

MAX_SPELLING = 64

WHITESPACE_TAGS = ("<SP>", "<BR>", "<TAB>")
CLEANING_TAGS = ("<URL>", "<EMAIL>", "<TEL>", "<DATE>", "<PRICE>", "<BLOCK>")
SYMBOL_TAGS = ("<KIGOU>", "<U2000U2BFF>")
TEXT_TAGS = WHITESPACE_TAGS + CLEANING_TAGS + SYMBOL_TAGS
TAG_TEXTS = {
    "<SP>": " ",
    "<BR>": "\n",
    "<TAB>": "\t",
    "<BLOCK>": "\u2580",
    "<KIGOU>": "\u01c0",
    "<U2000U2BFF>": "\u2016",
}

BYTE_TAGS = tuple(f"<|byte{value}|>" for value in range(256))
BYTE_TOKENS = tuple(f"<0x{value:02X}>" for value in range(256))  # the names that tokenizer.json's byte fallback needs
EMOJI_TAG = re.compile(r"<\|emoji([1-9][0-9]{0,2})\|>")
START_TOKEN, END_TOKEN = "<|startoftext|>", "<|endoftext|>"
RULES_ROW = "<|swe:1|>"
RULES_ROW_PREFIX = "<|swe:"
CONTROL_TOKEN = re.compile(
    r"<\|(?!(?:byte|emoji)[0-9]+\|>)[A-Za-z][A-Za-z0-9_:]*\|>|\[[A-Z][A-Z0-9_]+\]|<(?:/?s|unk|pad|mask|cls|sep|bos|eos)>"
)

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


class Rules(NamedTuple):
    """What differs between the rule sets, cleaning aside."""

    name: str
    max_piece: int  # characters in the longest spelling that can match, tags aside
    longest_wins: bool  # otherwise the smallest id wins
    rewrites: dict[str, str]  # a character -> the tag or character that replaces it; CRLF counts as one CR
    fallbacks: tuple[tuple[int, int, str], ...]  # first and last code point -> the tag for a character with no row


_WHITESPACE = {" ": "<SP>", "\n": "<BR>", "\r": "<BR>", "\t": "<TAB>"}
_PUBLISHED_REWRITES = _WHITESPACE | {"\u3000": "<SP>", "\u2014": "ー", "\u2212": "ー"}
_SYMBOLS = (
    (0xA1, 0xBF, "<KIGOU>"),
    (0x1C0, 0x1C3, "<KIGOU>"),
    (0x2B9, 0x362, "<KIGOU>"),
    (0x2000, 0x2BFF, "<U2000U2BFF>"),
)

V1 = Rules("v1", 2, True, _PUBLISHED_REWRITES, ())
V2 = Rules("v2", 3, False, _PUBLISHED_REWRITES, _SYMBOLS)
BUNDLED = Rules("bundled", 3, False, _WHITESPACE, ((*BLOCK_RANGE, "<BLOCK>"), *_SYMBOLS))


def is_tag(spelling: str) -> bool:
    return len(spelling) > 2 and spelling[0] == "<"


def character_class(ranges: Ranges) -> str:
    """Write ranges that hold no regex punctuation as a class: ((0x30, 0x39),) gives "[0-9]"."""
    return "[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in ranges) + "]"


def runs_into(left: str, right: str) -> bool:
    """Whether `left`, starting earlier in a text, can cover the start of `right`: "a<" runs into "<SP>"."""
    return any(right.startswith(left[at:]) or left.startswith(right, at) for at in range(1, len(left)))


def can_overlap(one: str, other: str) -> bool:
    """Whether some text holds the two strings with a character in common."""
    return one.startswith(other) or other.startswith(one) or runs_into(one, other) or runs_into(other, one)
