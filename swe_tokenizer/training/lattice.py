"""What each candidate piece is worth under longest match, for all runs of a corpus at once."""

import numpy as np
from numpy.typing import NDArray

from .trie import Floats, Indices, Mask, Runs, Trie


class Lattice:
    """The runs as the matcher would cut them, if the vocabulary were the `chosen` nodes of the trie.

    Longest match is greedy, so a piece can cost more than it saves: its gain is then negative. Each gain supposes
    that nothing else changes, and every character counts as one token.
    """

    def __init__(self, runs: Runs, trie: Trie, chosen: Mask) -> None:
        self._runs = runs
        self._trie = trie
        self._longest_chosen = trie.longest_chosen(chosen)
        #: For each position, the length of the piece that the matcher would take there.
        self._steps = trie.lengths[self._longest_chosen][trie.longest_at]
        self._tokens_left = self._count_tokens_left()

    def gains_over_next_best(self) -> Floats:
        """For each candidate, the tokens saved by having it: where it would win, against the piece that it beats."""
        next_best = self._trie.lengths[self._longest_chosen[self._trie.parents]]
        return self._gains(next_best, only_where_it_wins=True)

    def gains_over_parent(self) -> Floats:
        """For each candidate, the tokens saved by taking it and not the piece that is one character shorter.

        Summed along a path from the root, these give what the path's last piece saves. So the worth of a vocabulary
        that is closed under prefixes is the sum of its nodes' gains.
        """
        return self._gains(self._trie.lengths - np.int8(1), only_where_it_wins=False)

    def _count_tokens_left(self) -> NDArray[np.int8]:
        """For each position, the tokens from there to the end of its run. Worked out from the ends backwards."""
        runs = self._runs
        tokens_left = np.zeros(len(runs.codes), np.int8)
        for distance in range(1, runs.lengths.max(initial=0) + 1):
            long_enough = np.count_nonzero(runs.lengths >= distance)
            positions = runs.ends[:long_enough] - distance
            tokens_left[positions] = tokens_left[positions + self._steps[positions]] + 1
        return tokens_left

    def _token_starts(self) -> Indices:
        is_start = np.zeros(len(self._steps), np.bool_)
        positions = self._runs.starts
        while len(positions):
            is_start[positions] = True
            positions = positions + self._steps[positions]
            positions = positions[self._steps[positions] > 0]
        return np.flatnonzero(is_start)

    def _gains(self, rival_lengths: NDArray[np.int8], *, only_where_it_wins: bool) -> Floats:
        """At the start of each token, compare every candidate that matches there with a shorter rival."""
        trie = self._trie
        gains = np.zeros(len(trie))
        positions = self._token_starts()
        nodes = trie.longest_at[positions].astype(np.intp)
        while len(positions):
            lengths = trie.lengths[nodes]
            counts = lengths > 1
            if only_where_it_wins:
                counts &= lengths >= self._steps[positions]
            positions, nodes, lengths = positions[counts], nodes[counts], lengths[counts]
            saved = self._tokens_left[positions + rival_lengths[nodes]] - self._tokens_left[positions + lengths]
            gains += np.bincount(nodes, self._runs.weights[positions] * saved, len(trie))
            nodes = trie.parents[nodes]
        return gains
