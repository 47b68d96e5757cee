"""The characters that matter to each family's cleaning. With them, the encoder passes over the rest of a text.

A character too many only costs time. One too few changes ids, so a change to a pattern may need one here.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ..unicode import BLOCK_RANGE, DIGITS, Ranges


class Alphabet(NamedTuple):
    needed: str = ""  # every match holds one of these
    others: str = ""  # the rest of what a match can hold, or a pattern looks for just before or after one

    def needing(self, more: Iterable[str]) -> "Alphabet":
        return Alphabet(self.needed + "".join(more), self.others)


def _characters(ranges: Ranges) -> str:
    return "".join(chr(code) for first, last in ranges for code in range(first, last + 1))


_ASCII = _characters(((ord("!"), ord("~")),))
_KATAKANA = _characters(((ord("ァ"), ord("ヺ")),)) + "ー"
_BLOCKS = _characters((BLOCK_RANGE,))
_DATES_AND_PRICES = "年月日火水木金土千万億円税込抜"

FOLDING = Alphabet(
    needed=":@0123456789０１２３４５６７８９" + _BLOCKS,
    others=_ASCII + _KATAKANA + _DATES_AND_PRICES + "（）／－，．¥￥明治大正昭和平成令㍻㍼㍽㍾㋿元百兆滑周形柱錐盤",
)
# Here 円, ドル and ユーロ are prices by themselves, and a typed <BLOCK> joins a run of blocks.
PUBLISHED = Alphabet(
    needed=":@0123456789円ドユ<" + _BLOCKS,
    others=_ASCII + _characters(DIGITS) + _DATES_AND_PRICES + "ルーロ㈪㈫㈬㈭㈮㈯㈰",
)
