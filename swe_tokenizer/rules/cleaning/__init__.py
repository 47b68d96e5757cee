"""Cleaning: URLs, addresses, telephone numbers, dates, prices and box drawing become tags."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from ...vocabulary import Vocabulary
from .. import BUNDLED, V1
from ..edits import Draft, Span, spans_from, spans_of
from . import bundled, prices, published

Finder = Callable[[str], Iterator[Span]]


@cache
def _steps(rules_name: str, compat: str | None) -> dict[str, Finder]:
    if rules_name == BUNDLED.name:
        return {tag: partial(spans_from, bundled.STARTS[tag], pattern) for tag, pattern in bundled.PATTERNS.items()}
    is_v1 = rules_name == V1.name
    steps: dict[str, Finder] = {
        "<URL>": partial(spans_of, published.URL),
        "<EMAIL>": published.find_emails,
        "<TEL>": partial(spans_from, published.TEL_START, published.TEL),
        "<DATE>": partial(published.find_dates, published.V1_DATE_BODY if is_v1 else published.V2_DATE_BODY),
        "<PRICE>": partial(prices.find_prices, prices.transformers_start if compat else prices.original_start),
    }
    return steps if is_v1 else steps | {"<BLOCK>": partial(spans_from, published.BLOCKS_START, published.BLOCKS)}


def cleaning_tags(vocabulary: Vocabulary) -> list[str]:
    """The tags that cleaning can write under this vocabulary's rules, in the order of their rewrites."""
    return list(_steps(vocabulary.rules.name, vocabulary.compat))


def clean(draft: Draft, vocabulary: Vocabulary, write: Callable[[str], str] = str) -> Draft:
    """Replace everything that cleaning finds by `write(tag)`, in time linear in the text."""
    if vocabulary.rules is V1:
        draft = Draft(draft.text.translate(published.NARROW), draft.starts)
    for tag, find in _steps(vocabulary.rules.name, vocabulary.compat).items():
        draft = draft.replace(find(draft.text), write(tag))
    return draft
