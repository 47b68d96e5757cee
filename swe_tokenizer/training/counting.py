"""Stream a corpus into weighted counts of characters, and of runs of one script."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from .. import rules
from ..basics.checks import check_text
from ..encoder import SWEEncoder
from ..vocabulary import Vocabulary
from .characters import RUN, Characters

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


def count_corpus(
    sources: Mapping[str, Source], weights: Mapping[str, float], table: Characters, advance: Callable[[int], object]
) -> Counts:
    """Count every source, giving each a share in proportion to its weight and to the square root of its size.

    `advance` hears how many more characters have been read.
    """
    every_fold = table.rows(sorted(table.core | table.variants.keys()))
    normalize = SWEEncoder(Vocabulary(every_fold), table.emoji).normalize
    heaviest = max(weights.values())
    total = Counts()
    sources = {name: source for name, source in sources.items() if weights[name]}
    for name, source in sources.items():
        counts, size = Counts(), 0
        for text, times in _word_counts(name, source) if isinstance(source, Mapping) else _blocks(name, source):
            ready = rules.CONTROL_TOKEN.sub(" ", normalize(text))
            counts.add(Counter(ready), Counter(RUN.findall(ready)), _damped(times))
            size += len(text) * times
            advance(len(text))
        if not any(character.strip() for character in counts.characters):
            raise ValueError(f"{name} is empty; give it some Japanese text (a few megabytes fill 8,000 rows well)")
        if len(sources) == 1:
            return counts  # scaling would only round, and so reorder ties
        total.add(counts.characters, counts.runs, _scaled(_SCALE * (weights[name] / heaviest) / math.sqrt(size)))
    return total


def _damped(times: int) -> Callable[[int], int]:
    # A name that fills one chapter is less likely to be met again than a word seen as often in many places.
    return lambda count: times * math.isqrt(count * _ONCE * _ONCE)


def _scaled(factor: float) -> Callable[[int], int]:
    return lambda count: math.ceil(count * factor)


def _word_counts(name: str, counts: Mapping[str, int]) -> Iterator[tuple[str, int]]:
    for word, count in counts.items():
        check_text(word, f"a word of {name}")
        if not isinstance(count, int) or count < 0:
            raise ValueError(f"{name}: the count of {word!r:.60} must be a whole number from 0 up, not {count!r:.60}")
        if count:
            yield word, count


def _blocks(name: str, texts: Iterable[str]) -> Iterator[tuple[str, int]]:
    """The texts as lines, in blocks that end at the first line end past BLOCK characters, each counting once.

    The blocks are the same whether the lines come one by one or joined into documents.
    """
    pending: list[str] = []
    room = BLOCK
    for number, text in enumerate(texts, 1):
        check_text(text, f"text {number} of {name}")
        lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"
        start = 0
        while end := lines.find("\n", start + room) + 1:
            yield "".join([*pending, lines[start:end]]), 1
            pending, room, start = [], BLOCK, end
        pending.append(lines[start:])
        room -= len(lines) - start
    yield "".join(pending), 1
