"""What the trainer knows before it reads any text: scripts, variants, and the rows that every vocabulary has."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from .. import rules
from ..basics.files import read_text
from ..vocabulary import catalog
from ..vocabulary.emoji import EmojiTable

TABLE_VERSION = 1

# These come first in every trained vocabulary, so their ids are the same in all. [PAD] is 0, as BertConfig assumes.
FIXED_ROWS = (
    *("[PAD]", rules.START_TOKEN, rules.END_TOKEN, "[CLS]", "[SEP]", "[MASK]", rules.RULES_ROW),
    *(f"<|reserved{number}|>" for number in range(1, 9)),
    *rules.TEXT_TAGS,
    *(f"<|emoji{number}|>" for number in range(1, 13)),
    *rules.BYTE_TAGS,
)

_HIRAGANA = "ぁ-ゖゝゞ"
_KATAKANA = "ァ-ヺーヽヾ"
_KANJI = "々\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_SCRIPTS_OF_PAIRS = (_KANJI, "0-9", "０-９")
_SCRIPTS_OF_TRIPLES = (_HIRAGANA, _KATAKANA, "A-Za-z", "Ａ-Ｚａ-ｚ")

LONGEST_RUN = 32  # a longer one is counted in parts
RUN = re.compile("|".join(f"[{script}]{{2,{LONGEST_RUN}}}" for script in _SCRIPTS_OF_TRIPLES + _SCRIPTS_OF_PAIRS))
TAKES_TRIPLES = re.compile(f"[{''.join(_SCRIPTS_OF_TRIPLES)}]")
KANA = re.compile("[ぁ-ゖァ-ヺ]")

# Whitespace and box drawing have tags, and U+01C0 and U+2016 are what the symbol tags decode to. Controls, line
# separators and the BOM would not survive every tool that reads a vocabulary file by lines.
_NO_ROW = re.compile("[\x00-\x20\x7f-\x9f\u01c0\u2016\u2028\u2029\u2500-\u259f\ufeff\ufffd-\uffff]")


@dataclass(frozen=True)
class Characters:
    """The content of vocab/characters.json and vocab/emoji.json."""

    core: frozenset[str]  # ASCII, kana and the commonest symbols
    standard: frozenset[str]  # the Jōyō kanji, radicals and the symbols of JIS X 0208
    variants: dict[str, str]  # a standard form -> the characters that fold to it
    emoji: EmojiTable

    @classmethod
    def load(cls) -> Self:
        path = catalog.bundled_folder() / "characters.json"
        table = json.loads(read_text(path, "character table"))
        if table["version"] != TABLE_VERSION:
            raise ValueError(f"{path}: version {table['version']!r} is not {TABLE_VERSION}; reinstall swe-tokenizer")
        emoji = EmojiTable.read(path.with_name("emoji.json"))
        return cls(frozenset(table["core"]), frozenset(table["standard"]), table["variants"], emoji)

    def may_have_row(self, character: str) -> bool:
        return not _NO_ROW.match(character) and character not in self.emoji.tags

    def rows(self, pieces: Iterable[str]) -> list[str]:
        """A whole vocabulary: the fixed rows, then each piece with its variants, as in "応,應"."""
        return [*FIXED_ROWS, *(",".join([piece, *self.variants.get(piece, "")]) for piece in pieces)]
