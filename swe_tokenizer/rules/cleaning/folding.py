"""Cleaning under the folding rules, which would rather miss a date or a price than damage ordinary text.

The exported tokenizer.json carries these patterns, so they keep to the syntax that Python, Oniguruma and JavaScript
share. Every repeat that can fail is bounded, which keeps the search linear.
"""

import re

from ..edits import Finder, finder_from
from ..unicode import BLOCK_RANGE, character_class

_D = "[0-9０-９]"

_URL = r"(?:https?|ftp)://[0-9A-Za-z](?:[!#-/0-;=?-Z_a-z~]{0,2000}[-#%&+/0-9=A-Z_a-z~])?"
_EMAIL = r"(?<![-+.0-9A-Z_a-z])[0-9A-Za-z][-+.0-9A-Z_a-z]{0,63}@(?:[-0-9A-Za-z]{1,63}\.){1,8}[A-Za-z]{2,24}"

_YEAR = f"[12１２]{_D}{{3}}"
_ERA_YEAR = f"(?:明治|大正|昭和|平成|令和|[㍻-㍾㋿])(?:元|{_D}{{1,2}})"
_MONTH = "(?:[1１][0-2０-２]|[0０]?[1-9１-９])"
_DAY = f"(?:[3３][01０１]|[12１２]{_D}|[0０]?[1-9１-９])"
_DATE = (
    f"(?:(?:{_ERA_YEAR}|(?<!{_D}){_YEAR})年{_MONTH}月(?:{_DAY}日)?"
    f"|(?<!{_D}){_MONTH}月{_DAY}日"
    f"|(?<![-/0-9０-９]){_YEAR}(?:[/／]{_MONTH}[/／]|[-－]{_MONTH}[-－]){_DAY}(?![-/]?{_D}))"
    "(?:[(（][日月火水木金土][)）])?"
)

_NUMBER = f"{_D}{{1,16}}(?:[,，]{_D}{{3}}){{0,5}}(?:[.．]{_D}{{1,4}})?"
_AMOUNT = f"{_NUMBER}(?:[百千万億兆]{{1,2}}{_NUMBER}){{0,3}}[百千万億兆]{{0,2}}"
_CURRENCY = "(?:円(?![滑周形柱錐盤])|(?:ドル|ユーロ)(?![ァ-ヺー]))"  # not 円滑 or ドルフィン
_PRICE = rf"(?:[¥￥]{_AMOUNT}(?!{_D})円?|(?<!{_D}){_AMOUNT}{_CURRENCY})(?:[(（]税[込抜][)）]|\+tax)?"

# Japanese numbers start with 0, or with +81 in its place.
_TEL = (
    r"(?<![-.0-9A-Za-z０-９])"
    rf"(?:(?:[0０]|\+81-){_D}{{1,4}}(?:[-－]{_D}{{1,4}}[-－]|[(（]{_D}{{1,4}}[)）]){_D}{{3,4}}"
    rf"|[(（][0０]{_D}{{1,4}}[)）]{_D}{{1,4}}[-－]{_D}{{4}}"
    rf"|[0０][1-9１-９]{_D}{{8,9}})"
    rf"(?![-.]?{_D}|[A-Za-z])"
)

PATTERNS = {
    "<URL>": re.compile(_URL),
    "<EMAIL>": re.compile(_EMAIL),
    "<DATE>": re.compile(_DATE),
    "<PRICE>": re.compile(_PRICE),
    "<TEL>": re.compile(_TEL),
    "<BLOCK>": re.compile(character_class((BLOCK_RANGE,)) + "+"),
}

_REST_OF_AMOUNT = "[0-9０-９,，.．百千万億兆]{0,200}+"  # the longest amount has 172 characters

# Every place where each pattern could start, in a form that Python finds several times more quickly.
_STARTS = {
    "<URL>": "[fh](?=t)",
    "<EMAIL>": "[0-9A-Za-z](?<![-+.0-9A-Z_a-z].)(?=[-+.0-9A-Z_a-z]{0,63}@)",
    "<DATE>": f"[0-9０-９明大昭平令㍻-㍾㋿](?<!{_D}{_D})(?=.{{0,3}}[-/／－年月])",
    "<PRICE>": f"[0-9０-９¥￥](?<!{_D}{_D})(?:(?<=[¥￥])|(?={_REST_OF_AMOUNT}[円ドユ]))",
    "<TEL>": f"[0０+(（](?<!{_D}.)(?={_D})",
    "<BLOCK>": character_class((BLOCK_RANGE,)),
}

FINDERS: dict[str, Finder] = {tag: finder_from(_STARTS[tag], pattern) for tag, pattern in PATTERNS.items()}
