"""The original author's rules, V1 and V2, with every oddity: published models were trained on their ids."""

from collections.abc import Mapping

from .cleaning import alphabets
from .edits import Finder
from .rule_set import RuleSet
from .tags import CLEANING_TAGS, SYMBOL_FALLBACKS, WHITESPACE_REWRITES


class PublishedRules(RuleSet):
    rewrites = WHITESPACE_REWRITES | {"\u3000": "<SP>", "\u2014": "ー", "\u2212": "ー"}
    keys_in_order = True
    reads_typed_tags = True
    cleaning_alphabet = alphabets.PUBLISHED

    def cleaning_finders(self) -> Mapping[str, Finder]:
        from .cleaning.published import finders

        return finders(self.more_date_tails, transformers_prices=self.transformers_prices)


class V1Rules(PublishedRules):
    name = "v1"
    description = "the original V1"
    cleaning_tags = tuple(tag for tag in CLEANING_TAGS if tag != "<BLOCK>")
    narrowing = {0x3000: 0x20} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
    cleaning_alphabet = alphabets.PUBLISHED.needing(map(chr, narrowing))
    has_variants = False
    max_piece = 2
    longest_wins = True


class V2Rules(PublishedRules):
    name = "v2"
    description = "the original V2"
    cleaning_tags = CLEANING_TAGS
    more_date_tails = "|[㈪-㈰]"
    max_piece = 3
    longest_wins = False
    fallbacks = SYMBOL_FALLBACKS


class GPTSANRules(V2Rules):
    """V2 as GPTSAN's class in transformers has it."""

    transformers_prices = True


class GPTNeoXRules(GPTSANRules):
    """V2 as GPTNeoXJapaneseTokenizer has it. That class misreads the comma's entry, so a comma is a byte."""

    unmatched = (",",)
