"""Choose the pieces that save the most tokens."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .characters import Characters
from .counting import Counts
from .lattice import Floats, Lattice, spell

Mask = NDArray[np.bool_]

STANDARD_FROM = 5000  # rows from which the standard characters are kept whether or not the corpus has them

_START = 8  # times the places to fill
_PRUNINGS = 40
_EXCHANGES = 30
STEPS = _PRUNINGS + _EXCHANGES

# A row saves a character two of its three bytes. It is given more credit than that, since a model makes less of
# bytes than of short pieces, and a symbol without a row is lost.
_CHARACTER_GAIN = 6


class Candidates:
    """All that a corpus offers: its characters first, then its compounds, the pieces of two or three characters."""

    def __init__(self, counts: Counts, table: Characters, *, single_characters: bool = False) -> None:
        self._table = table
        self._characters = sorted(filter(table.may_have_row, counts.characters.keys() | table.core | table.standard))
        self._lattice = Lattice({} if single_characters else counts.runs)
        self._first_compound = len(self._characters)
        self._character_counts = np.array([counts.characters[character] for character in self._characters], np.float64)
        self._occurrences = np.concatenate([self._character_counts, self._lattice.occurrences()])
        self._members = np.searchsorted([ord(character) for character in self._characters], self._lattice.members())

    def __len__(self) -> int:
        return len(self._occurrences)

    def choose(self, places: int, keep_standard: bool, advance: Callable[[], object] = lambda: None) -> list[str]:
        """Return that many pieces in the order of their ids. `advance` is called STEPS times.

        Longer pieces come first, which makes the smallest id the longest match; then commoner ones.
        """
        kept = self._table.core | self._table.standard if keep_standard else self._table.core
        is_kept = np.array([character in kept for character in self._characters])
        character_gains = np.where(is_kept, np.inf, self._character_counts * _CHARACTER_GAIN)
        chosen = self._exchange(self._prune(places, character_gains, advance), advance)
        pieces = {self._spell(index): self._occurrences[index] for index in np.flatnonzero(chosen).tolist()}
        return sorted(pieces, key=lambda piece: (-len(piece), -pieces[piece], piece))

    def _prune(self, places: int, character_gains: Floats, advance: Callable[[], object]) -> Mask:
        """Start with far too many pieces, and drop the least useful a few at a time.

        Overlapping pieces stand in for each other, so dropping many at once would lose both.
        """
        first = self._first_compound
        # No compound outranks its own characters, so it can always be split into rows.
        ceilings = character_gains[self._members].min(axis=0)
        gains = self._occurrences[first:]
        chosen = np.ones(len(self), np.bool_)
        for steps_left in reversed(range(_PRUNINGS)):
            scores = np.concatenate([character_gains, np.minimum(gains, ceilings)])
            excess = places * (_START - 1) * steps_left**3 // _PRUNINGS**3
            chosen[self._ranked(scores, chosen)[places + excess :]] = False
            gains = self._lattice.gains(chosen[first:])
            advance()
        return chosen

    def _exchange(self, chosen: Mask, advance: Callable[[], object]) -> Mask:
        """Let compounds that were dropped early replace chosen ones that now save less."""
        first = self._first_compound
        compounds = chosen[first:].copy()
        allowed = chosen[self._members].all(axis=0)
        for _ in range(_EXCHANGES):
            gains = self._lattice.gains(compounds)
            worst = self._ranked(-gains, compounds)
            best = self._ranked(gains, allowed & ~compounds & (gains > 0))[: len(worst)]
            # Each gain assumes that nothing else changes, so make only the best third of the exchanges.
            count = (np.count_nonzero(gains[best] > gains[worst[: len(best)]]) + 2) // 3
            compounds[worst[:count]] = False
            compounds[best[:count]] = True
            advance()
        return np.concatenate([chosen[:first], compounds])

    @staticmethod
    def _ranked(scores: Floats, among: Mask) -> NDArray[np.intp]:
        """The indices in `among`, highest score first, and the lower index first on a tie."""
        indices = np.flatnonzero(among)
        return indices[np.argsort(-scores[indices], kind="stable")]

    def _spell(self, index: int) -> str:
        if index < self._first_compound:
            return self._characters[index]
        return spell(int(self._lattice.keys[index - self._first_compound]))
