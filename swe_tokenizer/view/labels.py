"""The words of the displays."""

from collections import Counter
from typing import NamedTuple

from .pieces import Tokenized
from .visible import MAX_CHARACTERS, brief

_MAX_CHANGES = 12  # the kinds of change that are listed

# What each mark means, in Japanese and in English. The page draws a sample of each.
_MARKS = {
    "box": ("枠1つがトークン1個。選ぶとidが出ます。", "A box is one token. Select it to see its id."),
    "colours": ("色は隣と見分けるためだけのものです。", "The colours only tell neighbours apart."),
    "×3": ("トークン3個分（多くはバイト）", "Three tokens share these characters, usually as bytes."),
    "underline": (
        "下線の文字は、復元すると上の文字に変わります。",
        "Decoding turns the underlined text into the text above it.",
    ),
    "∅": ("何もない（復元で消える、または増える）", "Nothing: decoding drops text, or adds it."),
    "␣ ⬚": ("空白、全角空白", "A space, and a full-width space."),
    "⇥ ↵": ("タブ、改行", "A tab, and a line end."),
    "⟨U+200D⟩": ("その他の見えない文字", "Another invisible character, by its code point."),
    "◌\u3099": ("濁点などの結合文字", "A combining mark, shown apart from its letter."),
}


class Labels(NamedTuple):
    one_token: str
    tokens: str
    characters_per_token: str
    changed: str
    unchanged: str
    times: str
    cut: str
    columns: tuple[str, str, str]
    shortest: str
    all_ids: str
    legend: str
    marks: dict[str, str]

    def figures(self, result: Tokenized) -> str:
        count = result.count
        tokens = f"{count:,} {self.one_token if count == 1 else self.tokens}"
        return f"{tokens}, {result.characters_per_token:.2f} {self.characters_per_token}" if count else tokens

    def difference(self, count: int, shortest: int) -> str:
        if count == shortest:
            return self.shortest
        more = count - shortest
        return f"+{more:,} (+{more / shortest:.0%})" if shortest else f"+{more:,}"

    def changes(self, result: Tokenized) -> list[str]:
        """The commonest changes in the whole text, such as `髙→高 (2 times)`."""
        counts = Counter((change.original, change.decoded) for change in result.changes)
        listed = [
            f"{brief(original)}→{brief(decoded)}" + (f" ({count:,}{self.times})" if count > 1 else "")
            for (original, decoded), count in counts.most_common(_MAX_CHANGES)
        ]
        return [*listed, "…"] if len(counts) > _MAX_CHANGES else listed

    def cut_notice(self, text: str) -> str:
        """Empty if all of the text is shown."""
        return self.cut.format(shown=MAX_CHARACTERS, total=len(text)) if len(text) > MAX_CHARACTERS else ""


ENGLISH = Labels(
    one_token="token",
    tokens="tokens",
    characters_per_token="characters per token",
    changed="Decoding changes",
    unchanged="Decoding changes nothing",
    times=" times",
    cut="Only the first {shown:,} of {total:,} characters are shown. The figures are for the whole text.",
    columns=("Tokens", "Characters per token", "Over the shortest"),
    shortest="shortest",
    all_ids="Ids of the whole text",
    legend="Legend",
    marks={mark: english for mark, (_, english) in _MARKS.items()},
)
BILINGUAL = Labels(
    one_token="トークン (token)",
    tokens="トークン (tokens)",
    characters_per_token="文字/トークン (characters per token)",
    changed=f"復元で変わる箇所 / {ENGLISH.changed}",
    unchanged=f"元どおりに復元 / {ENGLISH.unchanged}",
    times="回 / times",
    cut="{total:,}文字のうち、先頭の{shown:,}文字だけを表示しています。数値は全文のものです。 / " + ENGLISH.cut,
    columns=("トークン\nTokens", "文字/トークン\nChars per token", "最短との差\nOver the shortest"),
    shortest=f"最短 {ENGLISH.shortest}",
    all_ids=f"全文のid / {ENGLISH.all_ids}",
    legend=f"凡例 / {ENGLISH.legend}",
    marks={mark: "\n".join(meanings) for mark, meanings in _MARKS.items()},
)
