"""All the pieces that a corpus offers, and what the two ways of choosing among them have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable

import numpy as np

from .counting import Counts
from .lattice import Lattice
from .trie import END, Mask, Runs, Trie


class Candidates(ABC):
    """The characters of a corpus, and its compounds: the pieces of two or more characters."""

    steps: int  # how often `choose` calls `advance`

    def __init__(
        self,
        counts: Counts,
        characters: Iterable[str],
        *,
        kept: Collection[str],
        allowed: re.Pattern[str],
        longest: int,
        limit: int | None,
    ) -> None:
        """Every choice will include the pieces of `kept`. `Trie` describes the other options."""
        weights = {piece: 0 for piece in (*characters, *kept) if END not in piece}
        if longest > 1:
            weights.update(counts.runs)
        self._runs = Runs(weights)
        self.trie = Trie(self._runs, allowed, longest, kept=kept, limit=limit)
        self._kept = self.trie.mask(kept)
        self._is_character = self.trie.lengths == 1
        # The trie also has the prefixes of the kept pieces, such as the GD of GDP, which the corpus may lack.
        self._is_compound = (self.trie.lengths > 1) & (self._kept | (self.trie.occurrences > 0))
        # Characters also stand outside the runs, so they have counts of their own.
        self._occurrences = self.trie.occurrences.copy()
        self._occurrences[self._is_character] = [counts.characters[each] for each in self._spell(self._is_character)]

    def __len__(self) -> int:
        """How many pieces can be chosen besides the kept ones."""
        return int(np.count_nonzero((self._is_character | self._is_compound) & ~self._kept))

    @abstractmethod
    def choose(self, count: int, advance: Callable[[], object] = lambda: None) -> list[str]:
        """Return the kept pieces and `count` others, in the order of their ids."""

    def _lattice(self, chosen: Mask) -> Lattice:
        return Lattice(self._runs, self.trie, chosen)

    def _spell(self, nodes: Mask) -> list[str]:
        return [self.trie.pieces[node] for node in np.flatnonzero(nodes).tolist()]

    def _occurrences_by_piece(self, nodes: Mask) -> dict[str, float]:
        return dict(zip(self._spell(nodes), self._occurrences[nodes].tolist(), strict=True))
