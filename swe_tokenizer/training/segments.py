"""Which strings the trainer may make into pieces. This binds the trainer only: the matcher takes any piece."""

import re
from dataclasses import dataclass

_HIRAGANA = "ぁ-ゖゝゞ"
_KATAKANA = "ァ-ヺーヽヾ"
_KANJI = "々\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WIDE_LETTERS = "Ａ-Ｚａ-ｚ"

KANA = re.compile("[ぁ-ゖァ-ヺｦ-ﾝ]")
LONGEST_RUN = 32  # a longer one is counted in parts


@dataclass(frozen=True)
class Segments:
    """How text is cut into runs for counting, and which parts of a run may become pieces.

    No piece can reach from one run into the next, so the tokens of a text are the sum of the tokens of its runs.
    """

    run: re.Pattern[str]
    piece: re.Pattern[str]  # matches each allowed piece of two or more characters, and so each of its prefixes

    def runs(self, text: str) -> list[str]:
        """The runs of two or more characters: with `WORDS`, "東京は晴れです。" gives ["東京", "晴れです。"]."""
        return [run for run in self.run.findall(text) if len(run) > 1]


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# For the folding rules. Kanji and digits come in pairs at most; the other scripts go up to the rule set's limit.
_PAIRED = (_KANJI, "0-9", "０-９")
_UNPAIRED = (_HIRAGANA, _KATAKANA, "A-Za-z", _WIDE_LETTERS)
ONE_SCRIPT = Segments(
    run=_any_of(*(f"[{script}]{{2,{LONGEST_RUN}}}" for script in _UNPAIRED + _PAIRED)),
    piece=_any_of(*(f"[{script}]+" for script in _UNPAIRED), *(f"[{script}]{{2}}" for script in _PAIRED)),
)

# For extending a vocabulary under the folding rules, where a field's terms are often longer than two kanji.
ONE_SCRIPT_OF_ANY_LENGTH = Segments(ONE_SCRIPT.run, _any_of(ONE_SCRIPT.piece.pattern, f"[{_KANJI}]+"))

# For the lossless rules.
_ANY = f"{{0,{LONGEST_RUN}}}"
_SOME = f"{{1,{LONGEST_RUN}}}"

_STOP = "[、。，．！？…]"
_CLOSING = "[、。，．！？…」』）]"
_ENDING = f"(?:{_STOP}{_CLOSING}{_ANY})?"  # a bracket straight after a word often closes a title, so it stays apart
_KANA = f"[{_HIRAGANA}][{_HIRAGANA}ー]{_ANY}{_ENDING}"

# Okurigana are the hiragana that finish a word begun in kanji. Hiragana that start like this are taken for a particle.
_PARTICLE = "[はがをにのとでもへやだな]"
_LONGER_PARTICLE = "から|まで|より|さん|する|して|した|され"
_NOUN_AND_VERB = f"[{_KANJI}]{{2,}}[かさしすせ]"  # after two kanji these nearly always start する or から: 発表します
_LATER_PARTICLE = f"[{_KANJI}]+[{_HIRAGANA}ー]+[はがをにの]"  # 戦いを

_LETTER = "[A-Za-zÀ-ÖØ-öø-ɏ]"
_PUNCTUATION = r"[!-/:-@\[-`{-~]"
_WHITESPACE = "[ \t\n\u3000]"

_OF_ONE_KIND = (
    _KANA,
    f"{_CLOSING}{_SOME}",
    f"[{_KATAKANA}]{_SOME}",
    f"[ｦ-ﾟ]{_SOME}",
    f"[{_WIDE_LETTERS}]{_SOME}",
    f"[―─━═]{_SOME}",
)
WORDS = Segments(
    run=_any_of(
        f"[{_KANJI}]{_SOME}(?:(?!{_PARTICLE}){_KANA})?",
        *_OF_ONE_KIND,
        f"[0-9]{_SOME}|[０-９]{_SOME}",
        # An indent and the word after it are one run, because either may take the last space.
        f"{_WHITESPACE}{_ANY}(?:{_LETTER}{_SOME}|{_PUNCTUATION}{_SOME})",
        f"{_WHITESPACE}{_SOME}",
    ),
    piece=_any_of(
        f"(?!{_NOUN_AND_VERB}|{_LATER_PARTICLE})[{_KANJI}]+(?:(?!{_PARTICLE}|{_LONGER_PARTICLE}){_KANA})?",
        *_OF_ONE_KIND,
        "[0-9]{2}|[０-９]{2}",
        f"(?! [A-Z]) ?{_LETTER}+",  # a capital often starts a name, which should start a token too
        " I",  # but this one is nearly always the pronoun
        f"(?!<.*>) ?{_PUNCTUATION}+",  # grammar engines take a token of the shape <…> for a control token
        f"{_WHITESPACE}+",
    ),
)
