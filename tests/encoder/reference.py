"""The rules as docs/rules.md states them, written for clarity alone. It shares no code with the package."""

import re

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


def encode(rows, emoji, text, cleaning=False):
    """The V1 or V2 ids of `text`."""
    v1 = "<KIGOU>" not in rows
    ids = {name: id_ for id_, row in enumerate(rows) for name in ([row] if v1 or row == "," else row.split(","))}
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
