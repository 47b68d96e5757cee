"""The rules as docs/rules.md states them, written for clarity alone. It shares no code with the package."""

import re
import unicodedata

NUMBERS = r"(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)*"
UNITS = r"(?:(?:千万|千|万)?(?:円|ドル|ユーロ))+(?:\(税込\)|\(税抜\)|\+tax)*"
PRICE = f"(?:{NUMBERS}億)*(?:{NUMBERS}万)*(?:{NUMBERS}千)*{NUMBERS}{UNITS}"
DAYS = r"(?:(?:0?[1-9]|[12][0-9]|3[01])日?)*"
DATE = r"(?:[12]\d{3}[-/年])*(?:0?[1-9]|1[0-2])[-/月]" + DAYS + r"(?:\d\d?|:|\([日月火水木金土]\)%s)*"
SYMBOLS = {"<KIGOU>": "[\xa1-\xbf\u01c0-\u01c3\u02b9-\u0362]", "<U2000U2BFF>": "[\u2000-\u2bff]"}


def clean(text, v1=False):
    if v1:
        text = re.sub("[！-～]", lambda wide: chr(ord(wide[0]) - 0xFEE0), text).replace("\u3000", " ")
    for tag, pattern in {
        "<URL>": r"(?:http|https|ftp)://[A-Za-z0-9\-_.!~*'();/?:@&=+$,%#]+",
        "<EMAIL>": r"[A-Za-z0-9._+]*@[A-Za-z0-9\-_]+(?:\.[A-Za-z]+)*",
        "<TEL>": r"\(?[0-9]{2,4}[)\-(]?[0-9]{2,4}[)\-]?[0-9]{3,4}",
        "<DATE>": DATE % ("" if v1 else "|[\u3230\u322a-\u322f]"),
        "<PRICE>": PRICE,
    }.items():
        text = re.sub(pattern, tag, text)
    return text if v1 else re.sub("(?:[\u2500-\u259f]|<BLOCK>)+", "<BLOCK>", text)


def encode(entries, emoji, text, cleaning=False):
    """The V1 or V2 ids of `text`."""
    v1 = "<KIGOU>" not in entries
    ids = {
        name: id_ for id_, entry in enumerate(entries) for name in ([entry] if v1 or entry == "," else entry.split(","))
    }
    for old, new in {"[ \u3000]": "<SP>", "\r\n|\n|\r": "<BR>", "\t": "<TAB>", "[\u2014\u2212]": "ー"}.items():
        text = re.sub(old, new, text)
    for key, tag in emoji["emoji"].items():
        text = text.replace(key, tag)
    if cleaning:
        text = clean(text, v1)
    result = []
    while text:
        here = sorted((name for name in ids if text.startswith(name)), key=len, reverse=True)
        tags = [name for name in here if name[0] == "<" and len(name) > 2]
        pieces = [name for name in here if len(name) <= (2 if v1 else 3)]
        if tags or pieces:
            chosen = tags[0] if tags else pieces[0] if v1 else min(pieces, key=ids.get)
            result.append(ids[chosen])
        else:
            chosen = text[0]
            symbol = [tag for tag, pattern in SYMBOLS.items() if not v1 and re.match(pattern, chosen)]
            result += [ids[tag] for tag in symbol or (f"<|byte{byte}|>" for byte in chosen.encode())]
        text = text[len(chosen) :]
    return result


def encode_lossless(pieces, text, *, split_special_tokens=False):
    """The lossless ids of `text`. `pieces` are the entries, with their escapes undone."""
    ids = {piece: id_ for id_, piece in enumerate(pieces)}
    controls = [piece for piece in pieces if re.fullmatch(CONTROL, piece)]
    ordinary = [piece for piece in pieces if piece not in controls and not re.fullmatch(r"<\|byte\d+\|>", piece)]
    parts = [text] if split_special_tokens else re.split(f"({'|'.join(map(re.escape, controls))})", text)
    result = []
    for number, part in enumerate(parts):
        while part:
            longest = part if number % 2 else max(filter(part.startswith, ordinary), key=len, default="")
            result += [ids[longest]] if longest else [ids[f"<|byte{byte}|>"] for byte in part[0].encode()]
            part = part[len(longest) or 1 :]
    return result


D = "[0-9０-９]"
YEAR = f"[12１２]{D}{D}{D}"
MONTH = "(?:[1１][012０１２]|[0０]?[1-9１-９])"
DAY = f"(?:[3３][01０１]|[12１２]{D}|[0０]?[1-9１-９])"
NUMBER = f"{D}{{1,16}}(?:[,，]{D}{D}{D}){{0,5}}(?:[.．]{D}{{1,4}})?"
AMOUNT = f"{NUMBER}(?:[百千万億兆]{{1,2}}{NUMBER}){{0,3}}[百千万億兆]{{0,2}}"
WEEKDAY = "(?:[(（][日月火水木金土][)）])?"
TAX = r"(?:[(（]税込[)）]|[(（]税抜[)）]|\+tax)?"
TEL_START, TEL_END = "(?<![-.A-Za-z0-9０-９])", f"(?!{D}|-{D}|[.]{D}|[A-Za-z])"
FOLDING_CLEANING = {  # each tag's alternatives
    "<URL>": [r"(?:http|https|ftp)://[A-Za-z0-9](?:[A-Za-z0-9\-_.!~*'();/?:@&=+$,%#]{0,2000}[A-Za-z0-9\-_~/&=+%#])?"],
    "<EMAIL>": [r"(?<![A-Za-z0-9\-+._])[A-Za-z0-9][A-Za-z0-9\-+._]{0,63}@(?:[A-Za-z0-9\-]{1,63}\.){1,8}[A-Za-z]{2,24}"],
    "<DATE>": [
        f"(?:明治|大正|昭和|平成|令和|㍾|㍽|㍼|㍻|㋿)(?:元|{D}{D}?)年{MONTH}月(?:{DAY}日)?{WEEKDAY}",
        f"(?<!{D}){YEAR}年{MONTH}月(?:{DAY}日)?{WEEKDAY}",
        f"(?<!{D}){MONTH}月{DAY}日{WEEKDAY}",
        f"(?<![-/])(?<!{D}){YEAR}[/／]{MONTH}[/／]{DAY}(?![-/]?{D}){WEEKDAY}",
        f"(?<![-/])(?<!{D}){YEAR}[-－]{MONTH}[-－]{DAY}(?![-/]?{D}){WEEKDAY}",
    ],
    "<PRICE>": [
        f"[¥￥]{AMOUNT}(?!{D})円?{TAX}",
        f"(?<!{D}){AMOUNT}円(?![滑周形柱錐盤]){TAX}",
        f"(?<!{D}){AMOUNT}(?:ドル|ユーロ)(?![ァ-ヺー]){TAX}",
    ],
    "<TEL>": [
        f"{TEL_START}(?:0|０|[+]81-){D}{{1,4}}[-－]{D}{{1,4}}[-－]{D}{{3,4}}{TEL_END}",
        f"{TEL_START}(?:0|０|[+]81-){D}{{1,4}}[(（]{D}{{1,4}}[)）]{D}{{3,4}}{TEL_END}",
        f"{TEL_START}[(（][0０]{D}{{1,4}}[)）]{D}{{1,4}}[-－]{D}{{4}}{TEL_END}",
        f"{TEL_START}[0０][1-9１-９]{D}{{8,9}}{TEL_END}",
    ],
    "<BLOCK>": ["[\u2500-\u259f]+"],
}
KANJI = "[\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
CONTROL = r"<\|(?!byte\d|emoji\d)[\w:]+\|>|\[[A-Z]{2,}\]"


class FoldingRules:
    """The folding rules. A tag that a rewrite made is one lone surrogate, so that no text can be taken for it."""

    def __init__(self, entries, keys):
        spellings = [[entry] if entry == "," else entry.split(",") for entry in entries]
        self.ids = {entry[0]: id_ for id_, entry in enumerate(spellings)}
        self.folds = {variant: entry[0] for entry in spellings for variant in entry[1:]}
        self.controls = [name for name in self.ids if re.fullmatch(CONTROL, name)]
        self.tags = {}
        self.is_extended = "<|swe:2|>" in entries
        self.keys = {self.map_characters(key): tag for key, tag in keys.items()}

    def mark(self, tag):
        mark = self.tags.setdefault(tag, chr(0xD800 + len(self.tags)))
        self.ids[mark] = self.ids[tag]
        return mark

    def compose(self, pair):
        composed = unicodedata.normalize("NFC", pair[0].replace("ﾞ", "\u3099").replace("ﾟ", "\u309a"))
        return self.folds.get(composed, composed) if len(composed) == 1 else pair[0]

    def map_characters(self, text):
        for old, tag in {" ": "<SP>", "\r\n|\n|\r": "<BR>", "\t": "<TAB>"}.items():
            text = re.sub(old, self.mark(tag), text)
        text = "".join(self.folds.get(char, char) for char in text)
        text = re.sub("[\u3041-\u3096\u309d-\u30fe][\u3099\u309aﾞﾟ]", self.compose, text)
        return re.sub(f"(?<={KANJI})[\ufe00-\ufe0f\U000e0100-\U000e01ef]+", "", text)

    def encode(self, text, *, cleaning=False):
        text = self.map_characters(text)
        if keys := sorted((key for key in self.keys if key in text), key=len, reverse=True):
            text = re.sub("|".join(map(re.escape, keys)), lambda key: self.mark(self.keys[key[0]]), text)
        for tag, alternatives in FOLDING_CLEANING.items() if cleaning else ():
            text = re.sub("|".join(alternatives), self.mark(tag), text)
        result = []
        while text:
            controls = [name for name in self.controls if text.startswith(name)]
            starts = [text[:length] for length in range(16 if self.is_extended else 3, 0, -1)]
            pieces = [name for name in starts if name in self.ids and not (name[0] == "<" and len(name) > 2)]
            if controls or pieces:
                chosen = controls[0] if controls else pieces[0] if self.is_extended else min(pieces, key=self.ids.get)
                result.append(self.ids[chosen])
            else:
                chosen = text[0]
                symbols = {"<BLOCK>": "[\u2500-\u259f]", **SYMBOLS}
                symbol = [tag for tag, pattern in symbols.items() if re.match(pattern, chosen)][:1]
                result += [self.ids[tag] for tag in symbol or (f"<|byte{byte}|>" for byte in chosen.encode())]
            text = text[len(chosen) :]
        return result
