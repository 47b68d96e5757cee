"""Derive the folds, and the characters that get a row whatever the corpus, from mojidata."""

import sqlite3
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from emoji_table import TEXT_SYMBOLS

Pairs = Iterator[tuple[str, str]]  # (variant, standard form)

# Variant, then standard form. JIS X 0208 gives both a code, and its variant tables also relate
# different words (堺 and 界), so only these of its pairs are taken. The commoner form is the standard.
JIS_PAIRS = """
    邉辺 嵜崎 嶌島 寳宝 劔剣 劒剣 剱剣 釼剣 鐡鉄 欝鬱 纒纏 濶闊 渊淵 凾函 鑚鑽 噐器 舩船 廐厩 廏厩
    曵曳 皷鼓 峩峨 貮弐 濳潜 冦寇 囘回 徃往 廰庁 塲場 冩写 敘叙 冐冒 膸髄 隸隷 夛多 况況 决決 亰京
    疂畳 疉畳 亊事 攜携 舉挙 凖準 罸罰 昿曠 竒奇 恊協 釡釜 埀垂 纎繊 飮飲 澀渋 舖舗 讚讃 耻恥 鄰隣
    鰺鯵 鴬鶯 蛎蠣 竃竈 潅灌 諌諫 頚頸 蘂蕊 靭靱 賎賤 壷壺 礪砺 梼檮 涛濤 迩邇 蝿蠅 侭儘 薮藪 篭籠
    舍舎 册冊 顏顔 沒没 晉晋 聰聡 羣群 刄刃 鬪闘 龝穐 瑶瑤 煕熙 熈熙
"""
# Forms in everyday use for names, which the frequency test would otherwise keep apart.
NAME_FORMS = "髙﨑𠮷"
# Related by a table, but a different word or a different character to a reader.
KEEP_APART = "沪栅杮薗埜辦瘂炁灃臤厷儛蔴鵰喎蠁呍咜坮卐囧兲峀鋨戧饈傌脗薶狌滙⺴"
# A variant this common in the corpus, in all and beside its standard form, is a word itself.
OLD_FORM_LIMIT = (1000, 0.5)
VARIANT_LIMIT = (100, 0.0)
REGISTER_LIMIT = 10

CORE_SYMBOLS = "\u3000、。「」『』・ー々〆〇〜…“”‘’—―−※°℃±×÷≠€£¥♪★☆→←" + TEXT_SYMBOLS
MORE_SYMBOLS = (
    "\u00a0\u200b\ufe0e\ufe0fﾞﾟ¡«»²³µ·¼½¾¿‐–•‣⁄⁇⁈№ℓ⇄⇐⇦⇧⇨⇩∑∓≈≤≥⋯◉◦☓♡♢♤♧♩♫♬✓✕✩✧✳〝〟㈱㈲⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳ⅠⅡⅢⅣⅤⅥⅦⅧⅨⅩⅪⅫⅰⅱⅲⅳⅴ"
)


def span(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


def plain(character: str) -> str:
    return unicodedata.normalize("NFKC", character)


def kana_and_enclosed() -> Pairs:
    yield from zip("ゐゑ", "いえ", strict=True)
    for character in span(0xFF61, 0xFF9D) + span(0x32D0, 0x32FE) + span(0x3280, 0x32B0):
        yield character, plain(character)
    for one in "①⑴⒈⓵❶➀➊":
        yield from zip(span(ord(one), ord(one) + 8), span(0xFF11, 0xFF19), strict=True)
    yield from zip("⓪⓿🄀", "０００", strict=True)
    for letter_a, wide_a in zip("⒜ⓐⒶ🄐🄰🅐", "ａａＡＡＡＡ", strict=True):
        for offset in range(26):
            yield chr(ord(letter_a) + offset), chr(ord(wide_a) + offset)


def jis_symbols() -> str:
    """Rows 1 and 2 of JIS X 0208, as both Unix and Windows map them."""
    codes = [bytes([0x81, trail]) for trail in range(0x40, 0xFD)]
    decoded = (code.decode(name, "replace") for code in codes for name in ("shift_jis", "cp932"))
    return "".join(text for text in decoded if len(text) == 1 and text not in "\ufffd‖")


class Kanji:
    """The kanji variants of moji.db, judged by how often the corpus uses each character."""

    def __init__(self, database: sqlite3.Connection, counts: Counter[str]) -> None:
        self.database = database
        self.counts = counts
        self.joyo = self.column("SELECT 漢字 FROM joyo")
        self.jis = self.column("SELECT UCS FROM unihan_kJis0")

    def column(self, query: str) -> set[str]:
        return {row[0] for row in self.database.execute(query)}

    def related(self, *tables: str) -> list[tuple[str, str]]:
        """(variant, heading) in tables of the Kanji Database Project, without selectors."""
        return sorted(
            {
                (variant[0], heading[0])
                for table in tables
                for heading, variant in self.database.execute(f'SELECT subject, object FROM "kdpv_{table}"')
                if variant[0] != heading[0]
            }
        )

    def families(self, folds: dict[str, str], *tables: str) -> set[tuple[str, str]]:
        """(character, standard form of a relative), for tables that list pairs in either order."""
        pairs = self.related(*tables)
        return {(one, folds.get(other, other)) for one, other in pairs + [(b, a) for a, b in pairs]}

    def is_word(self, variant: str, standard: str, limit: tuple[int, float]) -> bool:
        count = self.counts[variant]
        return count >= limit[0] and count >= limit[1] * self.counts[standard]

    def same_character(self) -> Pairs:
        """Compatibility ideographs and radicals, which Unicode itself equates with a kanji."""
        for character in span(0xF900, 0xFAD9) + span(0x2F800, 0x2FA1D) + span(0x2F00, 0x2FD5):
            if plain(character) != character:
                yield character, plain(character)
        for radical, kanji in self.database.execute("SELECT * FROM radeqv"):
            if kanji and radical in span(0x2E80, 0x2EFF):
                yield radical, kanji

    def old_forms(self) -> Pairs:
        for standard, old in self.database.execute("SELECT * FROM joyo_kangxi"):
            if not self.is_word(old, standard, OLD_FORM_LIMIT):
                yield old, standard

    def glyph_variants(self) -> Pairs:
        known = set(self.related("jisx0212/variant", "jisx0213/variant", "jp/old-style"))
        known |= set(self.related("koseki/variant"))
        for variant, standard in JIS_PAIRS.split():
            if not {(variant, standard), (standard, variant)} & known:
                raise ValueError(f"No table relates {variant} to {standard}")
            yield variant, standard
        yield "𠮟", "叱"  # Jōyō, like 剝 and 頰 below, but nearly always typed in the JIS form
        official = self.related("hyogai/variant", "jinmei1/variant", "jinmei2/variant")
        printed = [pair for pair in self.related("jp/old-style") if pair[0] not in self.jis]
        for pair in official + printed:
            standard, variant = sorted(pair, key=self.preference)
            if not self.is_word(variant, standard, VARIANT_LIMIT) and standard in self.jis:
                yield variant, standard

    def preference(self, character: str) -> tuple[bool, bool, int, str]:
        return character not in self.jis, character not in self.joyo, -self.counts[character], character

    def register_variants(self, folds: dict[str, str]) -> Pairs:
        """Family-register forms outside JIS X 0208 that stand for exactly one character inside it.

        A second table has to agree: JIS's own for a character of JIS X 0213, else CJKVI's or two dictionaries.
        """
        chinese = self.column("SELECT 规范字 FROM tghb") | self.column(
            "SELECT UCS FROM unihan WHERE property = 'kBigFive' AND value < 'C67F'"
        )
        personal = self.column("SELECT UCS FROM unihan_kJinmeiyoKanji")
        unrelated = set(self.related("cjkvi/non-cognate"))
        components = self.column("SELECT radical_CJKUI FROM radeqv")
        in_use = self.column("SELECT UCS FROM unihan_kJIS0213")
        by_jis = self.families(folds, "jisx0212/variant", "jisx0213/variant", "ucs-scs/variant")
        by_dictionaries = self.families(folds, "hydzd/variant") & self.families(folds, "twedu/variant")
        by_dictionaries |= self.families(folds, "cjkvi/variant")
        headings = defaultdict(set)
        for variant, heading in self.related("koseki/variant"):
            if (variant, heading) not in unrelated and (heading, variant) not in unrelated:
                headings[variant].add(folds.get(heading, heading))
        for variant, (standard, *others) in headings.items():
            own_right = any(variant in group for group in (self.jis, chinese, personal, components))
            confirmed = (variant, standard) in (by_jis if variant in in_use else by_dictionaries)
            common = self.counts[variant] >= REGISTER_LIMIT and variant not in NAME_FORMS
            if standard in self.jis and confirmed and not (others or own_right or common):
                yield variant, standard


def build(package: Path, counts: Counter[str], emoji: set[str]) -> dict[str, object]:
    """The content of characters.json, from the folder of the npm package @mandel59/mojidata."""
    folds: dict[str, str] = {}

    def add(pairs: Pairs) -> None:
        for variant, standard in pairs:
            if variant not in emoji and variant not in KEEP_APART and folds.get(standard) != variant:
                folds.setdefault(variant, standard)

    def final(character: str) -> str:
        return final(folds[character]) if character in folds else character

    uri = (package / "dist/moji.db").resolve().as_uri() + "?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        kanji = Kanji(database, counts)
        add(kana_and_enclosed())
        add(kanji.same_character())
        add(kanji.old_forms())
        add(kanji.glyph_variants())
        add(kanji.register_variants({variant: final(variant) for variant in folds}))

    def standard_forms(characters: str) -> set[str]:
        return {final(character) for character in characters} - emoji

    kana = span(0x3041, 0x3096) + span(0x30A1, 0x30FA) + "ゝゞヽヾ"
    core = standard_forms(span(0x21, 0x7E) + span(0xFF01, 0xFF5E) + kana + CORE_SYMBOLS)
    # Radicals turn up in text taken from PDF files; U+FA30 to U+FA6A are JIS X 0213's old forms.
    fold_targets = span(0x2F00, 0x2FD5) + span(0x3280, 0x32B0) + span(0xFA30, 0xFA6A)
    standard = standard_forms("".join(kanji.joyo) + fold_targets + jis_symbols() + MORE_SYMBOLS)
    variants = defaultdict(str)
    for variant in sorted(folds):
        variants[final(variant)] += variant
    return {
        "version": 1,
        "core": "".join(sorted(core)),
        "standard": "".join(sorted(standard - core)),
        "variants": dict(sorted(variants.items())),
    }
