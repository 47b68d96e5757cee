"""Text under rewriting, which can remember where each of its characters came from."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Self

Span = tuple[int, int]
Finder = Callable[[str], Iterator[Span]]  # the places in a text that one cleaning tag replaces


class Draft(NamedTuple):
    """`starts[i]` is where character `i` began in the original, and the last entry is the original's length."""

    text: str
    starts: list[int] | None = None  # None when nobody wants offsets

    @classmethod
    def of(cls, text: str, *, offsets: bool) -> Self:
        return cls(text, list(range(len(text) + 1)) if offsets else None)

    def edit(self, edits: Iterable[tuple[int, int, str]]) -> "Draft":
        """Apply (start, end, replacement) edits that come in order and do not overlap."""
        parts: list[str] = []
        starts: list[int] = []
        done = 0
        for start, end, replacement in edits:
            parts += self.text[done:start], replacement
            if self.starts is not None:
                starts += self.starts[done:start]
                starts += [self.starts[start]] * len(replacement)
            done = end
        if not parts:
            return self
        parts.append(self.text[done:])
        return Draft("".join(parts), None if self.starts is None else starts + self.starts[done:])

    def replace(self, spans: Iterable[Span], replacement: str) -> "Draft":
        return self.edit((start, end, replacement) for start, end in spans)

    def replace_all(self, old: str, new: str) -> "Draft":
        if self.starts is None:
            return Draft(self.text.replace(old, new))
        return self.replace(spans_of(re.compile(re.escape(old)), self.text), new)


def original_span(starts: Sequence[int], start: int, end: int) -> Span:
    """Return where a span of rewritten text came from, given a draft's `starts`.

    Characters that came from one character have the same start, and a span with any of them covers all of that one.
    """
    while end and starts[end] == starts[end - 1]:
        end += 1
    return starts[start], starts[end]


def finder_from(start: str, pattern: re.Pattern[str]) -> Finder:
    """`spans_of`, trying `pattern` only where `start` matches, which takes one character.

    `re` skips ahead quickly only to a leading class. So the search takes that character, and then steps back over it.
    """
    search = re.compile(f"{start}(?<=(?=({pattern.pattern})).)").search

    def find(text: str) -> Iterator[Span]:
        done = 0
        while match := search(text, done):
            yield match.span(1)
            done = match.end(1)

    return find


def spans_of(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    return (match.span() for match in pattern.finditer(text))
