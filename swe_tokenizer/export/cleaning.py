"""Cleaning as normalizers. The V1 and V2 rules are restated so that a backtracking engine runs them in linear time."""

from ..rules import RuleSet
from ..rules.cleaning import folding, prices, published
from ..rules.cleaning.published import DIGIT, YEAR
from .components import Component, TagWriter, replace, replace_text
from .patterns import any_of, escape

_MAILBOX = any_of(published.MAILBOX_CHARACTERS)
# The leftmost address starts where its run of mailbox characters does, or where the last address ended.
_EMAIL = rf"(?:\G|(?<!{_MAILBOX})){_MAILBOX}*+(?>{published.DOMAIN.pattern})"

_DIGITS = DIGIT[1:-1]
_AMOUNT = f"[{_DIGITS},千万億]"
_SCALE_OUT_OF_ORDER = f"(?<=千)(?=[{_DIGITS},]*+[万億])|(?<=万)(?=[{_DIGITS},]*+億)"
_NUMBER_START = f"0*+(?:[1-9]|(?![{_DIGITS},]))"  # zeros, then a number of any digits or nothing

# The places that no amount reaches across, under the original's pattern and under that of transformers.
_ORIGINAL_BREAKS = (
    f"{_SCALE_OUT_OF_ORDER}|(?<=[千万億])(?!{_NUMBER_START})"
    f"|(?<=,)(?!(?:(?<=[1-9],)|(?<=[1-9]{DIGIT},)|(?<=[1-9]{DIGIT}{{2}},)|(?<=,{DIGIT}{{3}},))"
    f"{DIGIT}{{3}}(?:,|{_NUMBER_START}))"
)
_TRANSFORMERS_BREAKS = f"{_SCALE_OUT_OF_ORDER}|(?<=,)(?!(?<={DIGIT},){DIGIT}{{3}}(?!,))"
# What the original passes over before its first number: commas and other scripts' digits, with the zeros before them.
_ORIGINAL_LEAD_IN = f"(?>(?:0*[{_DIGITS.removeprefix('0-9')},])*)"

_BREAK = "\n"  # the text has no whitespace left by now


def folding_cleaning(writer: TagWriter) -> list[Component]:
    return [step for tag, pattern in folding.PATTERNS.items() for step in _rewrite(pattern.pattern, tag, writer)]


def published_cleaning(rules: RuleSet, writer: TagWriter) -> list[Component]:
    """Return the rewrites that follow V1's narrowing."""
    body = published.date_body(rules.more_date_tails)
    # A date that starts at a year takes the rest of that run of years, so when none starts at the run's first two
    # (the first may have gone to the date before), none starts at a later one.
    date = f"(?=[0-9])(?:(?<!{YEAR}{YEAR})(?>(?:{YEAR})+))?(?>{body})"
    return [
        *_rewrite(f"(?>{published.URL.pattern})", "<URL>", writer),
        *_rewrite(_EMAIL, "<EMAIL>", writer),
        *_rewrite(published.TEL.pattern, "<TEL>", writer),
        *_rewrite(date, "<DATE>", writer),
        *_prices(rules, writer),
        *(_rewrite(f"(?>{published.BLOCKS.pattern})", "<BLOCK>", writer) if "<BLOCK>" in rules.cleaning_tags else []),
    ]


def _rewrite(pattern: str, tag: str, writer: TagWriter) -> list[Component]:
    return [writer.over(pattern, tag), *writer.settle()]


def _prices(rules: RuleSet, writer: TagWriter) -> list[Component]:
    """Replace the units, break the text wherever no amount can pass, and let each tag take the amount before it."""
    breaks, lead_in = (_TRANSFORMERS_BREAKS, "") if rules.transformers_prices else (_ORIGINAL_BREAKS, _ORIGINAL_LEAD_IN)
    anchor = f"<(?={escape(writer.joint)})"
    return [
        writer.over(f"(?>千?万?{prices.UNITS.pattern})", "<PRICE>"),
        writer.anchors_to_brackets(),
        replace(f"(?<=[,千万億])(?:{breaks})", _BREAK),
        # The amount's first character stays, as the new anchor.
        replace(rf"(?<!{_AMOUNT}){lead_in}{_AMOUNT}\K{_AMOUNT}*+{anchor}", ""),
        replace_text(_BREAK, ""),
        *writer.settle(),
    ]
