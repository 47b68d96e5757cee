"""What each candidate piece is worth under the real matcher, for all runs of a corpus at once."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from .characters import TAKES_TRIPLES

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

_BITS = 21  # of one code point; three make a key
_MASK = (1 << _BITS) - 1
_SHIFTS = (2 * _BITS, _BITS, 0)


def spell(key: int) -> str:
    """The piece that a key stands for: ``spell(0x61 << 21 | 0x62)`` is ``"ab"``."""
    codes = (key >> shift & _MASK for shift in _SHIFTS)
    return "".join(chr(code) for code in codes if code)


class Lattice:
    """Every place in the runs where a piece of two or three characters could match.

    The runs are sorted longest first and aligned at their ends. Column ``n`` holds the positions
    that have ``n`` characters left, so a step of the matcher is a slice of an earlier column.

    Weights are whole numbers and their sums stay far below 2**53, so sums in floating point are
    exact and do not depend on the platform or the order of addition.
    """

    def __init__(self, runs: Mapping[str, int]) -> None:
        """`runs` maps each run of two or more characters to its weight."""
        texts = sorted(runs, key=len, reverse=True)
        count = len(texts)
        lengths = np.fromiter(map(len, texts), np.int64, count)
        triples_allowed = np.fromiter((bool(TAKES_TRIPLES.match(text)) for text in texts), np.bool_, count)
        self._weights = np.fromiter((runs[text] for text in texts), np.float64, count)
        codes = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4")
        ends = np.cumsum(lengths)

        keys: dict[int, tuple[Integers, Integers]] = {}
        for left in range(2, len(texts[0]) + 1 if texts else 0):
            at = ends[lengths >= left] - left
            pair = codes[at].astype(np.int64) << _BITS | codes[at + 1]
            triple = np.zeros_like(pair)
            if left > 2:
                triple = (pair << _BITS | codes[at + 2]) * triples_allowed[: len(at)]
            keys[left] = pair, triple

        found = [np.unique(column) for both in keys.values() for column in both]
        slots = np.unique(np.concatenate([np.zeros(1, np.int64), *found]))  # slot 0 stands for "no piece"
        #: One key for each candidate, ascending. Arrays of candidates are in this order.
        self.keys: Integers = slots[1:]
        self._columns = {
            left: [np.searchsorted(slots, column).astype(np.int32) for column in both] for left, both in keys.items()
        }

    def members(self) -> Integers:
        """The code points of the candidates, in three rows. A pair's first stands twice."""
        first, second, third = (self.keys >> shift & _MASK for shift in _SHIFTS)
        return np.stack([np.where(first, first, second), second, third])

    def occurrences(self) -> Floats:
        """The weight of all the places where each candidate occurs."""
        total = np.zeros(len(self.keys) + 1)
        for both in self._columns.values():
            for column in both:
                total += np.bincount(column, self._weights[: len(column)], len(total))
        return total[1:]

    def gains(self, chosen: NDArray[np.bool_]) -> Floats:
        """For each candidate, the tokens saved by having it, with the others as `chosen` says.

        Longest match is greedy, so a piece can cost more than it saves: its gain is then negative.
        """
        count = len(self._weights)
        chosen = np.concatenate([[False], chosen])
        # Backwards: the tokens from each position to the end of its run.
        cost = {-1: np.zeros(count, np.int8), 0: np.zeros(count, np.int8), 1: np.ones(count, np.int8)}
        taken = {}
        for left, (pair, triple) in self._columns.items():
            one, two, three = (cost[left - step][: len(pair)] for step in (1, 2, 3))
            has_pair, has_triple = taken[left] = chosen[pair], chosen[triple]
            cost[left] = np.where(has_triple, three, np.where(has_pair, two, one)) + np.int8(1)

        # Forwards: at the positions where the matcher stops, compare each piece with the next best.
        gains = np.zeros(len(self.keys) + 1)
        skipped = {left: np.zeros(len(cost[left]), np.bool_) for left in cost}
        for left, (pair, triple) in reversed(self._columns.items()):
            size = len(pair)
            one, two, three = (cost[left - step][:size] for step in (1, 2, 3))
            has_pair, has_triple = taken[left]
            stops = ~skipped[left]
            weights = self._weights[:size]
            gains += np.bincount(pair, weights * ((one - two) * (stops & ~has_triple)), len(gains))
            saved = (np.where(has_pair, two, one) - three) * stops
            gains += np.bincount(triple, weights * saved, len(gains))
            skipped[left - 1][:size] |= stops & (has_pair | has_triple)
            skipped[left - 2][:size] |= stops & has_triple
        return gains[1:]
