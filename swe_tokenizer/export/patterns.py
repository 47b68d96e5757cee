"""Regular expressions that mean the same in Oniguruma, fancy-regex (tokenizers 1.0) and JavaScript."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from ..rules import Ranges

_INVISIBLE: Ranges = ((0, 0x20), (0x7F, 0xA0), (0x2000, 0x200F), (0x2028, 0x202F), (0x205F, 0x206F))
_CODED = {code: f"\\x{{{code:X}}}" for first, last in _INVISIBLE for code in range(first, last + 1)}
_ESCAPES = _CODED | {ord(char): "\\" + char for char in "\\.^$|?*+()[]{}"}
_CLASS_ESCAPES = _CODED | {ord(char): f"\\x{{{ord(char):X}}}" for char in "\\[]^-&~:"}

ANY = r"[\x{0}-\x{10FFFF}]"

_FAN_OUT = 4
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
    starts: str  # the characters that lead into it
    rest: str  # the pattern that follows each of them
    size: int  # strings that pass this way


def longest_of(strings: Iterable[str], *, between: str = "", rare: bool = False) -> str:
    """Match the longest of the strings, as a trie: "ab", "abc" and "xb" give "(?:abc?|xb)".

    `between` is the text that separates their characters. `rare` is for strings that few texts hold: it spells out
    each first character, since Oniguruma skips ahead to a literal's first byte but never to a class's.
    """
    return _choice(_branches(sorted(set(strings)), escape(between), merge=not rare))


def _branches(strings: list[str], between: str, merge: bool = True) -> list[_Branch]:
    """Group sorted strings by first character, and join the groups that go on alike, as variants do."""
    starts: dict[tuple[str, str], str] = defaultdict(str)
    sizes: Counter[tuple[str, str]] = Counter()
    for start, group in groupby(strings, lambda string: string[0]):
        tails = [string[1:] for string in group]
        key = (_continuation(tails, between), "" if merge else start)
        starts[key] += start
        sizes[key] = len(tails)
    return sorted((_Branch(starts[key], key[0], sizes[key]) for key in starts), key=lambda branch: -branch.size)


def _continuation(tails: list[str], between: str) -> str:
    if tails == [""]:
        return ""
    if tails[0]:
        return between + _choice(_branches(tails, between))
    rest = between + _choice(_branches(tails[1:], between))
    return f"{rest}?" if len(rest) == 1 else f"(?:{rest})?"


def _choice(branches: list[_Branch]) -> str:
    if len(branches) <= _LEAF_SIZE:
        return _dispatch(branches)
    return _lookahead(branches) + _dispatch(branches)


def _dispatch(branches: list[_Branch]) -> str:
    """Choose among branches by a tree of lookaheads, because a backtracking engine tries alternatives one by one.

    A character that starts many strings is likely to be common, so it stands near the root.
    """
    if len(branches) <= _LEAF_SIZE:
        return either(any_of(branch.starts) + branch.rest for branch in branches)
    total, seen = sum(branch.size for branch in branches), 0
    groups: dict[int, list[_Branch]] = defaultdict(list)
    for branch in branches:
        groups[seen * _FAN_OUT // total].append(branch)
        seen += branch.size
    *guarded, last = groups.values()
    return either([*(_lookahead(group) + _dispatch(group) for group in guarded), _dispatch(last)])


def _lookahead(branches: list[_Branch]) -> str:
    return f"(?={any_of(''.join(branch.starts for branch in branches))})" if len(branches) > 1 else ""
