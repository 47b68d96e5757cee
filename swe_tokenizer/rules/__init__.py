"""One object for each rule set, and the tags and ranges that they share. Ask a rule set what to do, not its name."""

# ruff: noqa: F401
# mypy: implicit-reexport
from .choice import COMPATS, EXTENDED, FOLDING, GPT_NEOX_JAPANESE, GPTSAN_JAPANESE, LOSSLESS, V1, V2, choose_rules
from .folding import EXTENDED_ENTRY, RULES_ENTRY
from .lossless import LOSSLESS_ENTRY, SPACE_SIGN
from .rule_set import MAX_SPELLING, RuleSet
from .tags import (
    BYTE_TAGS,
    BYTE_TOKENS,
    CLEANING_TAGS,
    CONTROL_TOKEN,
    EMOJI_TAG,
    END_TOKEN,
    START_TOKEN,
    SYMBOL_TAGS,
    TAG_TEXTS,
    TEXT_TAGS,
    WHITESPACE_TAGS,
    can_overlap,
    control_entries,
    is_tag,
    runs_into,
)
from .unicode import COMPOSITIONS, KANJI, SELECTORS, Ranges, character_class
