"""Stream a corpus into weighted counts of characters, and of the runs that pieces are taken from."""

import math
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral

from .. import rules
from ..basics.checks import check_text
from .output import holds_vocabulary
from .segments import Segments

Source = Iterable[str] | Mapping[str, int]

BLOCK = 10_000  # characters within which repeats count for less
MAX_RUNS = 3_000_000  # distinct runs kept, which bounds memory

# All counts are whole numbers, and IEEE 754 fixes the result of the only other operations: *, / and sqrt.
_ONCE = 16
_SCALE = 2**20


class Counts:
    """How much each character and each run weighs."""

    def __init__(self) -> None:
        self.characters: Counter[str] = Counter()
        self.runs: Counter[str] = Counter()
        self.size = 0  # characters read
        self._floor = 1
        self._rounds = 0

    def add(self, characters: Mapping[str, int], runs: Mapping[str, int], weigh: Callable[[int], int]) -> None:
        for totals, counts in ((self.characters, characters), (self.runs, runs)):
            for text, count in counts.items():
                totals[text] = totals.get(text, 0) + weigh(count)
        if len(self.runs) > MAX_RUNS:
            self._thin()

    def _thin(self) -> None:
        """Replace the lightest runs by a sample of them that weighs as much, so that their pieces keep their counts."""
        self._floor = max(self._floor // 2, min(self.runs.values()))
        while len(self.runs) > MAX_RUNS * 3 // 4:
            self._floor = floor = self._floor * 2
            self._rounds += 1
            salt = b"%d" % self._rounds
            for run in [run for run, weight in self.runs.items() if weight < floor]:
                draw = zlib.crc32(salt + run.encode()) ** 3 % (2**61 - 1)  # cubed, because a CRC alone is linear
                if draw % floor < self.runs[run]:
                    self.runs[run] = floor
                else:
                    del self.runs[run]


@dataclass(frozen=True)
class Reader:
    """How a trainer reads text: what it rewrites first, and how it cuts the result into runs."""

    segments: Segments
    rewrite: Callable[[str], str] = str

    def count(self, name: str, source: Source, advance: Callable[[int], object] = lambda characters: None) -> Counts:
        """Count one source. `advance` hears how many more characters have been read."""
        counts = Counts()
        for text, times in _word_counts(name, source) if isinstance(source, Mapping) else blocks(name, source):
            ready = rules.CONTROL_TOKEN.sub(" ", self.rewrite(text))
            counts.add(Counter(ready), Counter(self.segments.runs(ready)), _damped(times))
            counts.size += len(text) * times
            advance(len(text))
        if not any(character.strip() for character in counts.characters):
            raise ValueError(f"{name} is empty; give it some Japanese text (a few megabytes fill 8,000 entries well)")
        return counts


def combine(weights: Mapping[str, float], count: Callable[[str], Counts]) -> Counts:
    """Add up the named sources, giving each a share in proportion to its weight and to the square root of its size.

    `count(name)` is called once for each source whose weight is not 0.
    """
    names = [name for name, weight in weights.items() if weight]
    if len(names) == 1:
        return count(names[0])  # scaling would only round, and so reorder ties
    heaviest = max(weights.values())
    total = Counts()
    for name in names:
        counts = count(name)
        factor = _SCALE * (weights[name] / heaviest) / math.sqrt(counts.size)
        total.add(counts.characters, counts.runs, _scaled(factor))
    return total


def _damped(times: int) -> Callable[[int], int]:
    # A name that fills one chapter is less likely to be met again than a word seen as often in many places.
    return lambda count: times * math.isqrt(count * _ONCE * _ONCE)


def _scaled(factor: float) -> Callable[[int], int]:
    return lambda count: math.ceil(count * factor)


def _word_counts(name: str, counts: Mapping[str, int]) -> Iterator[tuple[str, int]]:
    for word, count in counts.items():
        check_text(word, f"a word of {name}")
        if not isinstance(count, Integral) or count < 0:
            raise ValueError(f"{name}: the count of {word!r:.60} must be a whole number from 0 up, not {count!r:.60}")
        if count:
            yield word, int(count)


def blocks(name: str, texts: Iterable[str]) -> Iterator[tuple[str, int]]:
    """The texts as lines, in blocks that end at the first line end past BLOCK characters, each counting once.

    The blocks are the same whether the lines come one by one or joined into documents. A vocabulary file, such as an
    earlier run left in the corpus's folder, is no text and is passed over.
    """
    pending: list[str] = []
    room = BLOCK
    for number, text in enumerate(texts, 1):
        check_text(text, f"text {number} of {name}")
        lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"
        if holds_vocabulary(lines):
            warnings.warn(f"{name} holds a vocabulary file, which is not trained on", stacklevel=2)
            continue
        start = 0
        while end := lines.find("\n", start + room) + 1:
            yield "".join([*pending, lines[start:end]]), 1
            pending, room, start = [], BLOCK, end
        pending.append(lines[start:])
        room -= len(lines) - start
    yield "".join(pending), 1
