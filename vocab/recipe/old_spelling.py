"""Respell modern text roughly as it was printed before 1946, because the corpus has no such text of its own.

The rules are model-made, and cover only the commonest words. They have to be right often enough for ゐる, やうに and
學校 to be counted; the text itself is never kept.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

WEIGHT = 0.5
TABLE = Path(__file__).resolve().parent.parent / "lossless-characters.json"

_VERBS = "[言云思笑違使買合会逢失向伴従払行追食戦願歌扱疑習救誘迷伺構狂酔吸問負争洗拾奪養漂襲貰]|しま|もら"
_E_VERBS = "[考答与加教変換伝数迎堪例仕訴押支備整捕唱]|[さま]"

# Each is a pattern, and what to do to the kana in its group.
_CHANGES = [
    (f"(?:{_VERBS})([わいうえ])", str.maketrans("わいうえ", "はひふへ")),
    (f"(?:{_E_VERBS})(え)", str.maketrans("え", "へ")),
    ("い(う)|か(え)(?=[っりる])|(?<![てで])い(え)(?=[ばなる])", str.maketrans("うえ", "ふへ")),
    ("[てで](い)(?=[るたてなまられ])|[くぐ]ら(い)", str.maketrans("い", "ゐ")),
    ("[てで](お)(?=[るりらっ])", str.maketrans("お", "を")),
    ("(よ)う(?=[なにだで])|(そ)う|(こ)う(?=[いしなや])|(ろ)う", str.maketrans("よそころ", "やさから")),
]
_WORDS = {"しょう": "せう", "ずつ": "づつ", "まず": "まづ", "いずれ": "いづれ", "なお": "なほ", "じゃ": "ぢや"}
_FULL_SIZE = str.maketrans("っゃゅょ", "つやゆよ")


def old_kana(text: str) -> str:
    """For example, "思っているようだ" gives "思つてゐるやうだ"."""
    for pattern, table in _CHANGES:
        text = re.sub(pattern, lambda match, table=table: _change_group(match, table), text)
    for modern, old in _WORDS.items():
        text = text.replace(modern, old)
    return text.translate(_FULL_SIZE)


def _change_group(match: re.Match[str], table: dict[int, int]) -> str:
    at = match.start(match.lastindex) - match.start()
    return match[0][:at] + match[0][at].translate(table) + match[0][at + 1 :]


def respell(texts: Iterable[str]) -> Iterator[str]:
    """Every sixth text in old kana, and half of those in old kanji too: reprints often modernise the kanji alone."""
    old_kanji = str.maketrans(json.loads(TABLE.read_bytes())["old_forms"])
    for number, text in enumerate(itertools.islice(texts, 0, None, 6)):
        yield old_kana(text).translate(old_kanji) if number % 2 else old_kana(text)
