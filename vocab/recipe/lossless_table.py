"""The characters that a lossless vocabulary gives a row although the corpus is poor in them."""

import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import wordfreq
from character_table import JIS_PAIRS, span

EMOJI_COUNT = 200

NAME_VARIANTS = "髙﨑𠮷德濵栁桒嵜邉𠮟剝塡頰鷗"
SYMBOLS = "①②③④⑤⑥⑦⑧⑨⁰¹⁴⁺⁻₀₁₂₃₄‖㎡㎝㎞㎏─━│┃┌┏┐┓└┗┘┛├┣┤┫┬┳┴┻┼╋═║█▀▄░àáâäçèéêíñóôöúüßāīūēōαβγδεθλμπσωΔΣΩД"
# Verdicts, and the parts of sequences: skin tones, the joiner, the keycap and the letters of two flags.
EMOJI = "⭕❌✅👍👎🆗🆖🆕⚠💡📝📌🚀🙇🥺🥹🤝🏻🏼🏽🏾🏿\u200d\u20e3🇯🇵🇺🇸"


def in_jis_x_0208(character: str) -> bool:
    return bool(character.encode("shift_jis", "ignore"))


def commonest_emoji(emoji: set[str]) -> list[str]:
    counts: Counter[str] = Counter()
    for language in ("ja", "en"):
        for word, frequency in wordfreq.get_frequency_dict(language, "large").items():
            if word in emoji and word[0] in emoji:
                counts[word[0]] += round(frequency * 10**10)
    return sorted(counts, key=lambda character: (-counts[character], character))[:EMOJI_COUNT]


def build(package: Path, characters: dict[str, Any], emoji: set[str]) -> dict[str, object]:
    """The content of lossless-characters.json, from the folder of @mandel59/mojidata and from characters.json."""
    uri = (package / "dist/moji.db").resolve().as_uri() + "?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        name_kanji = [kanji for (kanji,) in database.execute("SELECT UCS FROM unihan_kJinmeiyoKanji")]
        old_forms = sorted(pair for pair in database.execute("SELECT * FROM joyo_kangxi") if in_jis_x_0208(pair[1]))
    groups = {
        "name kanji": name_kanji,
        "old forms": [old for _, old in old_forms],
        "variants": [*NAME_VARIANTS, *(pair[0] for pair in JIS_PAIRS.split()), *"ゐゑ"],
        "half-width kana": span(0xFF61, 0xFF9F),
        "symbols": SYMBOLS,
        "emoji": [*EMOJI, *commonest_emoji(emoji)],
    }
    known = set(characters["core"] + characters["standard"])
    return {
        "version": 1,
        "groups": {name: "".join(sorted(set(group) - known)) for name, group in groups.items()},
        "old_forms": dict(old_forms),  # for old_spelling.py
    }
