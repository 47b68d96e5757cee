"""The words of the displays."""

from typing import NamedTuple

from .pieces import Tokenized
from .visible import MAX_CHARACTERS


class Labels(NamedTuple):
    one_token: str
    tokens: str
    characters_per_token: str
    changed: str
    unchanged: str
    cut: str

    def figures(self, result: Tokenized) -> str:
        count = result.count
        tokens = f"{count:,} {self.one_token if count == 1 else self.tokens}"
        return f"{tokens}, {result.characters_per_token:.2f} {self.characters_per_token}" if count else tokens

    def cut_notice(self, text: str) -> str:
        """Empty if all of the text is shown."""
        return self.cut.format(shown=MAX_CHARACTERS, total=len(text)) if len(text) > MAX_CHARACTERS else ""


ENGLISH = Labels(
    one_token="token",
    tokens="tokens",
    characters_per_token="characters per token",
    changed="Decoding changes",
    unchanged="Decoding changes nothing",
    cut="Only the first {shown:,} of {total:,} characters are shown. The figures are for the whole text.",
)
BILINGUAL = Labels(
    one_token="トークン (token)",
    tokens="トークン (tokens)",
    characters_per_token="文字/トークン (characters per token)",
    changed=f"復元で変わる箇所 / {ENGLISH.changed}",
    unchanged=f"元どおりに復元 / {ENGLISH.unchanged}",
    cut="{total:,}文字のうち、先頭の{shown:,}文字だけを表示しています。数値は全文のものです。 / " + ENGLISH.cut,
)
