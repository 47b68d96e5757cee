"""The candidate pieces of a corpus, as a trie held in arrays."""

import re
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

ROOT = 0  # the node of the empty string
_BITS = 21  # of one code point
END = "\0"  # stands after each run


class Runs:
    """Weighted runs laid end to end, longest first, with one empty position after each.

    Weights are whole numbers and their sums stay far below 2**53, so sums in floating point are exact, and do not
    depend on the platform or the order of addition.
    """

    def __init__(self, weights: Mapping[str, int]) -> None:
        self.texts = sorted(weights, key=len, reverse=True)
        self.lengths = np.array([len(text) for text in self.texts], np.intp)
        self.ends = np.cumsum(self.lengths + 1) - 1
        self.starts = self.ends - self.lengths
        #: For each position, its code point and the weight of its run.
        self.codes = np.frombuffer("".join(text + END for text in self.texts).encode("utf-32-le"), "<u4")
        self.weights = np.repeat(np.array([weights[text] for text in self.texts], np.float64), self.lengths + 1)


class Trie:
    """One node for each candidate, shorter ones first and then in code point order. Node 0 is the empty string."""

    def __init__(
        self,
        runs: Runs,
        allowed: re.Pattern[str],
        longest: int,
        *,
        kept: Collection[str] = (),
        limit: int | None = None,
    ) -> None:
        """Take each character of the runs, and each longer part that `allowed` matches, up to `longest` characters.

        With `limit`, a longer part is left out once that many commoner ones have been found. Runs that are in `kept`
        become nodes, with their prefixes, whatever `allowed` and `limit` say.
        """
        self.pieces = [""]
        #: The nodes of each length from 1 up.
        self.levels: list[slice] = []
        #: For each position of the runs, the longest candidate that starts there.
        self.longest_at = np.zeros(len(runs.codes), np.int32)
        self._keys: list[NDArray[np.int64]] = []

        starts_kept_run = np.zeros(len(runs.codes), np.bool_)
        starts_kept_run[runs.starts] = [text in kept for text in runs.texts]
        totals = np.zeros(1)
        positions = np.flatnonzero(runs.codes)
        while len(positions) and len(self.levels) < longest:
            depth = len(self.levels)
            wanted = _key(self.longest_at[positions], runs.codes[positions + depth])
            keys, key_at = np.unique(wanted, return_inverse=True)
            weights = np.bincount(key_at, runs.weights[positions])
            is_taken = np.bincount(key_at, starts_kept_run[positions]) > 0 if depth else np.ones(len(keys), np.bool_)
            common = np.flatnonzero(weights >= _floor(np.concatenate([totals, weights]), limit))
            is_taken[common] |= np.array([bool(allowed.fullmatch(text)) for text in self._spell(keys[common])], bool)

            nodes = len(self.pieces) + np.cumsum(is_taken) - 1
            self._add_level(keys[is_taken])
            totals = np.concatenate([totals, weights[is_taken]])
            goes_on = is_taken[key_at]
            positions = positions[goes_on]
            self.longest_at[positions] = nodes[key_at[goes_on]]
            positions = positions[runs.codes[positions + depth + 1] > 0]

        keys = np.concatenate([np.zeros(1, np.int64), *self._keys])
        self.parents: Indices = (keys >> _BITS).astype(np.intp)
        self.lengths = np.array([len(piece) for piece in self.pieces], np.int8)
        #: The weight of all the places where each candidate occurs.
        self.occurrences: Floats = totals
        #: The node of each candidate's last character.
        self.last_characters: Indices = np.searchsorted(keys[self.lengths <= 1], keys & (1 << _BITS) - 1)

    def __len__(self) -> int:
        return len(self.pieces)

    def mask(self, pieces: Collection[str]) -> Mask:
        return np.array([piece in pieces for piece in self.pieces], np.bool_)

    def longest_chosen(self, chosen: Mask) -> NDArray[np.int32]:
        """For each node, the longest of its prefixes that is chosen. Single characters always count as chosen."""
        best = np.arange(len(self), dtype=np.int32)
        for level in self.levels[1:]:
            best[level] = np.where(chosen[level], best[level], best[self.parents[level]])
        return best

    def least_of_characters(self, values: Floats) -> Floats:
        """For each node, the least of the values that its characters' nodes have."""
        least = values[self.last_characters]
        for level in self.levels[1:]:
            least[level] = np.minimum(least[level], least[self.parents[level]])
        return least

    def occurrences_in(self, runs: Runs) -> Floats:
        """Like `occurrences`, in other text."""
        totals = np.zeros(len(self))
        positions = np.flatnonzero(runs.codes)
        nodes = np.full(len(positions), ROOT)
        for depth, (level, keys) in enumerate(zip(self.levels, self._keys, strict=True)):
            wanted = _key(nodes, runs.codes[positions + depth])
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            found = keys[places] == wanted
            positions, nodes = positions[found], level.start + places[found]
            totals += np.bincount(nodes, runs.weights[positions], len(self))
        return totals

    def _spell(self, keys: NDArray[np.int64]) -> list[str]:
        return [self.pieces[key >> _BITS] + chr(key & (1 << _BITS) - 1) for key in keys.tolist()]

    def _add_level(self, keys: NDArray[np.int64]) -> None:
        if len(keys):
            self.levels.append(slice(len(self.pieces), len(self.pieces) + len(keys)))
            self.pieces += self._spell(keys)
            self._keys.append(keys)


def _key(parents: NDArray[np.integer], codes: NDArray[np.uint32]) -> NDArray[np.int64]:
    """One number for a node and the character that follows it."""
    return parents.astype(np.int64) << _BITS | codes


def _floor(weights: Floats, limit: int | None) -> float:
    """The weight that it takes to be among the `limit` heaviest. A weight of 0 is never enough."""
    if limit is None or len(weights) <= limit:
        return 1
    return max(1, float(np.partition(weights, -limit)[-limit]))
