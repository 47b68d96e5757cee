"""Which characters a graft takes for Japanese, and which of a host's tokens cut across Japanese words."""

import re

# Each range is made of whole blocks of 64 characters. In UTF-8, all but the last byte of a character name its block, so
# a merge that starts a Japanese character can never fire on another.
RANGES = (
    (0x3000, 0x30FF),  # punctuation and kana
    (0x3400, 0x4DBF),  # rare kanji
    (0x4E00, 0x9FFF),  # kanji
    (0xF900, 0xFAFF),  # compatibility kanji
    (0xFF00, 0xFFBF),  # full-width letters and half-width kana
    (0x20000, 0x3FFFF),  # very rare kanji
)
JAPANESE = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in RANGES) + "]+")

_HIRAGANA, _KATAKANA, _KANJI = "ぁ-ゖ", "ァ-ヺー", "一-鿿"
_ANY_KANA = re.compile(f"[{_HIRAGANA}{_KATAKANA}ｦ-ﾟ]")
_ANY_KANJI = re.compile(f"[\u3400-\u4dbf{_KANJI}\uf900-\ufaff\U00020000-\U0003ffff]")
_CROSSING = re.compile(
    f"[{_HIRAGANA}].|.[{_HIRAGANA}]"  # particles and endings, which a host joins to whatever stands beside them
    f"|[{_KATAKANA}][^{_KATAKANA}]|[^{_KATAKANA}][{_KATAKANA}]"
    f"|、[{_KANJI}]"
)


def is_japanese(text: str) -> bool:
    return JAPANESE.fullmatch(text) is not None


def may_be_chinese(text: str) -> bool:
    """Whether it has no kana, and no kanji that both GB2312 and Big5 lack."""
    kanji = _ANY_KANJI.findall(text)
    is_known = all(char.encode("gb2312", "ignore") or char.encode("big5", "ignore") for char in kanji)
    return is_known and not _ANY_KANA.search(text)


def is_chinese_word(text: str) -> bool:
    """Whether it has two kanji in a row, and one that Japanese does not use."""
    return any(len(run) > 1 and b"?" in run.encode("cp932", "replace") for run in re.findall(f"[{_KANJI}]+", text))


def may_cross_words(text: str) -> bool:
    """Whether a token that is none of our pieces is likely to join the end of one word to the start of the next.

    A run of katakana is seldom two words. A run of kanji may be a Chinese word, which the host should keep. A space at
    the start belongs to the word, as it does in the host's English.
    """
    return _CROSSING.search(text.removeprefix(" ")) is not None


def block_of(char: str) -> list[str]:
    """The 64 characters whose UTF-8 differs from this one's only in the last byte."""
    first = ord(char) // 64 * 64
    return [chr(code) for code in range(first, first + 64)]
