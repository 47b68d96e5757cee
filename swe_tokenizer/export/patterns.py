"""Regular expressions that mean the same in Oniguruma, fancy-regex (tokenizers 1.0) and JavaScript."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import groupby
from typing import NamedTuple

from ..rules import Ranges

_INVISIBLE: Ranges = ((0, 0x20), (0x7F, 0xA0), (0x2000, 0x200F), (0x2028, 0x202F), (0x205F, 0x206F))
_CODED = {code: f"\\x{{{code:X}}}" for first, last in _INVISIBLE for code in range(first, last + 1)}
_CODED |= {ord("\t"): r"\t", ord("\n"): r"\n", ord("\r"): r"\r"}
_ESCAPES = _CODED | {ord(char): "\\" + char for char in "\\.^$|?*+()[]{}"}
_CLASS_ESCAPES = _CODED | {ord(char): f"\\x{{{ord(char):X}}}" for char in "\\[]^-&~:"}

ANY = r"[\x{0}-\x{10FFFF}]"

_FAN_OUT = 3
_LEAF_SIZE = 6


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def characters(ranges: Ranges) -> list[str]:
    return [chr(code) for first, last in ranges for code in range(first, last + 1)]


def any_of(chars: Iterable[str]) -> str:
    """Match one of the characters: "dcbax" gives "[a-dx]"."""
    unique = set(chars)
    return escape(unique.pop()) if len(unique) == 1 else f"[{_class_members(unique)}]"


def none_of(chars: Iterable[str]) -> str:
    return f"[^{_class_members(set(chars))}]"


def _class_members(chars: set[str]) -> str:
    members = []
    for _, numbered in groupby(enumerate(sorted(chars)), lambda item: ord(item[1]) - item[0]):
        run = [char.translate(_CLASS_ESCAPES) for _, char in numbered]
        members.append(f"{run[0]}-{run[-1]}" if len(run) > 2 else "".join(run))
    return "".join(members)


def either(patterns: Iterable[str]) -> str:
    listed = list(patterns)
    return listed[0] if len(listed) == 1 else f"(?:{'|'.join(listed)})"


class _Branch(NamedTuple):
    start: str
    pattern: str  # from `start` onwards
    size: int  # the strings that pass this way


def longest_of(strings: Iterable[str], *, between: str = "") -> str:
    """Match the longest of the strings, as a trie: "ab", "abc" and "xb" give "(?:ab(?:c)?|xb)".

    `between` is the text that separates their characters.
    """
    return _trie(strings, escape(between))


def piece_of(strings: Iterable[str], *, start: str) -> str:
    """Match the longest of the strings, or else one character, wherever the pattern `start` matches.

    This is the pattern that runs for every token. It tests `start` first, and then each leaf of the tree takes any
    character. So the engine never backs out of a range, which is why a range needs only an upper bound.
    """

    def choose(branches: list[_Branch]) -> str:
        if len(branches) <= 2 * _LEAF_SIZE:
            return either([*_commonest_first(branches), ANY])
        *lower, highest = _ranges(branches)
        ranges = [rf"(?=[\x{{0}}-{group[-1].start.translate(_CLASS_ESCAPES)}]){choose(group)}" for group in lower]
        return either([*ranges, choose(highest)])

    tails_of = _tails_by_start(string for string in strings if len(string) > 1)
    branches = [_Branch(first, f"{escape(first)}(?:{_rest(tails)})?", len(tails)) for first, tails in tails_of]
    return f"(?={start}){choose(branches)}"


def rare(chars: Iterable[str]) -> str:
    """Match one of the characters, like `any_of`, in a form that Oniguruma can skip ahead to."""
    return _dispatch([_Branch(char, escape(char), 1) for char in sorted(set(chars))])


def _tails_by_start(strings: Iterable[str]) -> list[tuple[str, list[str]]]:
    tails_of = defaultdict(list)
    for string in strings:
        tails_of[string[0]].append(string[1:])
    return sorted(tails_of.items())


def _trie(strings: Iterable[str], between: str) -> str:
    branches, ends = [], ""
    for start, tails in _tails_by_start(strings):
        longer = list(filter(None, tails))
        if not longer:
            ends += start
            continue
        rest = _rest(longer, between)
        pattern = escape(start) + (rest if len(longer) == len(tails) else f"(?:{rest})?")
        branches.append(_Branch(start, pattern, len(tails)))
    return either(([_dispatch(branches)] if branches else []) + ([_unmerged_class(ends)] if ends else []))


def _rest(tails: list[str], between: str = "") -> str:
    # Most tails are one character, and a class of them needs no further level.
    return between + (_unmerged_class(tails) if max(map(len, tails)) == 1 else _trie(tails, between))


def _unmerged_class(chars: Collection[str]) -> str:
    joined = "".join(sorted(chars))
    return escape(joined) if len(joined) == 1 else f"[{joined.translate(_CLASS_ESCAPES)}]"


def _dispatch(branches: list[_Branch]) -> str:
    """Choose among sorted branches by a tree of ranges, because a backtracking engine tries alternatives one by one.

    Each branch begins with a literal, which lets Oniguruma skip text that holds none of their first bytes.
    """
    if len(branches) <= _LEAF_SIZE:
        return either(_commonest_first(branches))
    return either(_within_range(group) + _dispatch(group) for group in _ranges(branches))


def _commonest_first(branches: list[_Branch]) -> list[str]:
    return [branch.pattern for branch in sorted(branches, key=lambda branch: -branch.size)]


def _ranges(branches: list[_Branch]) -> list[list[_Branch]]:
    """A character that starts many strings is likely to be common, so the ranges share out strings, not characters."""
    total, seen = sum(branch.size for branch in branches), 0
    groups: dict[int, list[_Branch]] = defaultdict(list)
    for branch in branches:
        groups[(2 * seen + branch.size) * _FAN_OUT // (2 * total)].append(branch)
        seen += branch.size
    return list(groups.values())


def _within_range(branches: list[_Branch]) -> str:
    first, last = (branch.start.translate(_CLASS_ESCAPES) for branch in (branches[0], branches[-1]))
    return f"(?=[{first}-{last}])" if len(branches) > 1 else ""
