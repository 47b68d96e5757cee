"""Count how many generated files in legacy encodings are read rightly with no option, refused, or misread.

    python benchmarks/legacy_files.py TEXTS...

The prose comes from TEXTS. Only `read_texts` is used, so the script also measures an earlier release.
"""

import argparse
import json
import logging
import random
import re
import tempfile
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from swe_tokenizer.corpus import read_texts

JAPANESE = ("cp932", "euc_jp", "iso2022_jp_ext")
LENGTHS = (1, 2, 5, 20, 200)  # in lines
FILES_OF_EACH = 20
SURNAMES = ["佐藤", "鈴木", "高橋", "田中", "伊藤", "渡辺", "山本", "中村", "小林", "加藤", "吉田", "斎藤", "林"]
GIVEN_NAMES = ["太郎", "花子", "一郎", "美咲", "健", "翔太", "陽子", "誠", "直樹", "恵", "大輔", "裕子", "学"]
PLACES = ["東京都港区", "大阪府堺市", "京都府宇治市", "北海道札幌市", "福岡県久留米市", "愛知県豊田市"]
FOREIGN = {
    "cp949": ["안녕하세요 반갑습니다", "오늘은 날씨가 좋습니다.", "서울에서 친구를 만났다."],
    "gbk": ["今天天气很好，我们去公园。", "这是一本新书。", "他在北京工作。"],
    "cp1252": ["It’s John’s book.", "Les résumés naïves", "Grüße aus München"],
    "cp1251": ["Привет, как дела", "Сегодня хорошая погода."],
}
HALF_WIDTH = {unicodedata.normalize("NFKC", chr(code)): chr(code) for code in range(0xFF61, 0xFFA0)}


def half_width(word: str) -> str:
    return "".join(HALF_WIDTH.get(character, "") for character in unicodedata.normalize("NFD", word))


def line_makers(lines: list[str], rng: random.Random) -> dict[str, Callable[[], str]]:
    def words(pattern: str) -> Callable[[], str]:
        found = re.findall(pattern, "\n".join(lines))
        return lambda: rng.choice(found)

    katakana, hiragana, kanji = words("[ァ-ン][ァ-ンー]{2,}"), words("[ぁ-ん]{4,}"), words("[一-龥]{2,4}")
    return {
        "prose": lambda: rng.choice(lines),
        "names": lambda: f"{rng.choice(SURNAMES)} {rng.choice(GIVEN_NAMES)}",
        "addresses": lambda: f"{rng.choice(PLACES)}{rng.randint(1, 9)}-{rng.randint(1, 30)}",
        "kanji words": kanji,
        "hiragana": hiragana,
        "katakana": katakana,
        "half-width kana": lambda: " ".join(half_width(katakana()) for _ in range(rng.randint(1, 2))),
        "names with readings": lambda: f"{kanji()},{half_width(katakana())}",
        "coloured log": lambda: f"12:{rng.randint(10, 59)} \x1b[31mERROR\x1b[0m {kanji()}に失敗しました",
        "code": lambda: f"x = f({rng.randint(1, 99)})" + (f"  # {kanji()}の{katakana()}" if rng.random() < 0.1 else ""),
    }


def files(lines: list[str]) -> Iterator[tuple[str, str, bytes]]:
    """The kind, the text and the bytes of each file."""
    rng = random.Random(0)
    for kind, make_line in line_makers(lines, rng).items():
        for length in LENGTHS * FILES_OF_EACH:
            text = ""
            while text.isascii():
                text = "\n".join(make_line() for _ in range(length)) + rng.choice(["", "\n"])
            for encoding in JAPANESE:
                if text.encode(encoding).decode(encoding) == text:  # Python cannot read ISO-2022-JP with colour codes.
                    yield f"Japanese: {kind}", text, text.encode(encoding)
    for _ in range(FILES_OF_EACH):
        long_line = ""
        while len(long_line) < 50_000:
            long_line += rng.choice(lines)
        for encoding in JAPANESE:
            yield "Japanese: one long line", long_line, long_line.encode(encoding)
    for length in LENGTHS * FILES_OF_EACH:
        text = "\n".join(rng.choices(lines, k=length)) + "。"
        yield "other: UTF-8 cut inside a character", text, text.encode()[:-1]
        yield "other: EUC-JP with ①", f"①{text}", b"\xad\xa1" + text.encode("euc_jp")
        yield "other: UTF-16 without a BOM", text, text.encode("utf-16-le")
        encoding = rng.choice(list(FOREIGN))
        text = "\n".join(rng.choices(FOREIGN[encoding], k=length))
        yield "other: not Japanese", text, text.encode(encoding)


def outcome(path: Path, text: str) -> str:
    try:
        return "right" if "".join(read_texts(path)) == text else "misread"
    except ValueError:
        return "refused"


def fits_every_encoding(line: str) -> bool:
    return all(line.encode(encoding, "ignore").decode(encoding) == line for encoding in JAPANESE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("texts", nargs="+")
    parser.add_argument("--outcomes", type=Path, help="write each file's outcome here, to compare two releases")
    arguments = parser.parse_args()
    logging.disable()
    lines = [line for text in read_texts(arguments.texts) for line in text.splitlines() if not line.isascii()]
    lines = list(filter(fits_every_encoding, random.Random(0).sample(lines, min(len(lines), 10_000))))

    outcomes = []
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.txt")
        for kind, text, data in files(lines):
            path.write_bytes(data)
            outcomes.append(outcome(path, text))
            for row in (kind, kind.partition(":")[0] + ", in all"):
                counts[row][outcomes[-1]] += 1
    print("| Files | Right | Refused | Misread |\n|---|--:|--:|--:|")
    for kind, count in sorted(counts.items()):
        print(f"| {kind} | {count['right']:,} | {count['refused']:,} | {count['misread']:,} |")
    if arguments.outcomes:
        arguments.outcomes.write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main()
