"""The V1 and V2 cleaning rules, misfires included, searched for in linear time. Prices have their own module."""

import re
import string
from collections.abc import Iterator
from functools import cache, partial

from ..edits import Finder, Span, finder_from, spans_of
from ..unicode import BLOCK_RANGE, DIGITS, character_class
from . import prices

DIGIT = character_class(DIGITS)

URL = re.compile(r"(?:https?|ftp)://[!#-/0-;=?-Z_a-z~]+")
TEL = re.compile(r"\(?[0-9]{2,4}[-()]?[0-9]{2,4}[-)]?[0-9]{3,4}")
_TEL_START = "[(0-9](?=[0-9])"
_BLOCKS_START = f"[<{character_class((BLOCK_RANGE,))[1:]}"
BLOCKS = re.compile(f"(?:{character_class((BLOCK_RANGE,))}+|<BLOCK>)+")

MAILBOX_CHARACTERS = string.ascii_letters + string.digits + "._+"
DOMAIN = re.compile(r"@[-0-9A-Z_a-z]+(?:\.[A-Za-z]+)*")

YEAR = f"[12]{DIGIT}{{3}}[-/年]"
MONTH = "(?:0?[1-9]|1[0-2])[-/月]"
_DAY = "(?:0?[1-9]|[12][0-9]|3[01])日?"
_TAIL = rf"{DIGIT}{{1,2}}|:|\([日月火水木金土]\)"
_DATE_START = re.compile(f"[0-9](?={DIGIT}{{0,3}}[-/年月])")  # of a year or a month, at least
_YEAR = re.compile(YEAR)
_YEARS = re.compile(f"(?:{YEAR})+")


def date_body(more_tails: str) -> str:
    """The pattern of a date from its month on. `more_tails` is "" or further alternatives, each after a "|"."""
    return f"{MONTH}(?:{_DAY})*(?:{_TAIL}{more_tails})*"


@cache
def finders(more_date_tails: str, *, transformers_prices: bool) -> dict[str, Finder]:
    price_start = prices.transformers_start if transformers_prices else prices.original_start
    return {
        "<URL>": partial(spans_of, URL),
        "<EMAIL>": find_emails,
        "<TEL>": finder_from(_TEL_START, TEL),
        "<DATE>": partial(find_dates, re.compile(date_body(more_date_tails))),
        "<PRICE>": partial(prices.find_prices, price_start),
        "<BLOCK>": finder_from(_BLOCKS_START, BLOCKS),
    }


def find_emails(text: str) -> Iterator[Span]:
    """Find each domain, then extend it leftwards, so that a long word with no "@" is read only once."""
    done = 0
    for domain in DOMAIN.finditer(text):
        yield done + len(text[done : domain.start()].rstrip(MAILBOX_CHARACTERS)), domain.end()
        done = domain.end()


def find_dates(body: re.Pattern[str], text: str) -> Iterator[Span]:
    """Find any years and then `body`, which begins with the month.

    No month can start where a year does, so a date that starts at any year of a run takes the rest of the run.
    Each run is therefore measured once, however many starts inside it are tried.
    """
    position = years_end = 0
    while start := _DATE_START.search(text, position):
        month = start.start()
        if _YEAR.match(text, month):
            if month >= years_end and (years := _YEARS.match(text, month)):
                years_end = years.end()
            month = years_end
        if date := body.match(text, month):
            yield start.start(), date.end()
            position = date.end()
        else:
            position = start.start() + 1
