"""Prices under the V1 and V2 rules, where a plain regular expression would take exponential time.

An amount holds no currency word, so each price ends at a place that the first currency word alone decides.
What remains is how far back its amount reaches, and one backward walk answers that.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from ..edits import Span
from ..unicode import DIGITS

_CURRENCY = "(?:円|ドル|ユーロ)"
UNITS = re.compile(rf"{_CURRENCY}(?:千?万?{_CURRENCY})*(?:\(税[込抜]\)|\+tax)*")
_UNIT_PREFIXES = ("", "千", "万", "千万")
_DIGITS = frozenset(chr(code) for first, last in DIGITS for code in range(first, last + 1))
_AMOUNT_CHARACTERS = _DIGITS | set(",千万億")

# An automaton that reads numbers from right to left: state -> (states after any digit, whether 1-9 ends the number).
_NUMBERS = {
    "between": (("digits", "group 1"), True),
    "digits": (("digits",), True),
    "group 1": (("group 2",), False),
    "group 2": (("group 3",), False),
    "group 3": ((), False),
    "comma": (("group 1", "lead 1"), True),
    "lead 1": (("lead 2",), True),
    "lead 2": ((), True),
}
_SCALES = {"千": 1, "万": 2, "億": 3}  # read backwards, these never get smaller
_States = frozenset[tuple[int, str]]


def find_prices(find_start: Callable[[str], int], text: str) -> Iterator[Span]:
    """`find_start` is given the digits and scales before a currency word, and says where in them the price starts."""
    done = 0
    for units in UNITS.finditer(text):
        start = units.start()
        while start > done and text[start - 1] in _AMOUNT_CHARACTERS:
            start -= 1
        yield start + find_start(text[start : units.start()]), units.end()
        done = units.end()


@cache
def _step(states: _States, char: str) -> tuple[_States, bool]:
    """Return the states after reading `char`, and whether a whole amount has now been read."""
    following = set()
    for scale, state in states:
        if char in _DIGITS:
            onward, may_end = _NUMBERS[state]
            following |= {(scale, name) for name in onward}
            if (may_end and "1" <= char <= "9") or (state == "between" and char == "0"):
                following.add((scale, "between"))
        elif char == "," and state == "group 3":
            following.add((scale, "comma"))
        elif state == "between" and _SCALES.get(char, -1) >= scale:
            following.add((_SCALES[char], "between"))
    return frozenset(following), any(state == "between" for _, state in following)


def original_start(amount: str) -> int:
    """Where the longest amount that the original's pattern accepts begins: 2 for "1,23万"."""
    best = len(amount)
    for prefix in filter(amount.endswith, _UNIT_PREFIXES):
        end = len(amount) - len(prefix)
        best = min(best, end)
        states: _States = frozenset({(0, "between")})
        for position in range(end - 1, -1, -1):
            states, is_whole = _step(states, amount[position])
            if not states:
                break
            if is_whole and position < best:
                best = position
    return best


def transformers_start(amount: str) -> int:
    """The same for the pattern in transformers, which never gives back what it has read.

    It takes digits, "d,ddd" and 億 for as long as it can, then the same with 万, then with 千, and must then
    stand at the unit. `reaches[i]` says whether the stages that remain do so from `i`.
    """
    size = len(amount)
    shape = "".join("d" if char in _DIGITS else char for char in amount)
    reaches = [size - position <= 2 and amount[position:] in _UNIT_PREFIXES for position in range(size + 1)]
    for scale in _SCALES:
        for position in range(size - 1, -1, -1):
            if shape.startswith("d,ddd", position):
                reaches[position] = reaches[position + 5]
            elif shape[position] in ("d", scale):
                reaches[position] = reaches[position + 1]
    return reaches.index(True)
