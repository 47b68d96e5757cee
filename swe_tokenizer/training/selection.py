"""Two ways to choose the pieces that save the most tokens: freely, or so that each prefix of a piece is a piece."""

from collections.abc import Callable

import numpy as np

from .candidates import Candidates
from .subtree import best_subtree
from .trie import Floats, Indices, Mask

SURPLUS = 8  # candidates worth looking at, for each entry


class FreeCandidates(Candidates):
    """Any piece may be chosen, with or without its prefixes."""

    _PRUNINGS = 40
    _EXCHANGES = 30
    steps = _PRUNINGS + _EXCHANGES

    # An entry saves a character two of its three bytes. It is given more credit than that, since a model makes less of
    # bytes than of short pieces, and a symbol without an entry is lost.
    _CHARACTER_GAIN = 6

    def choose(self, count: int, advance: Callable[[], object] = lambda: None) -> list[str]:
        """Longer pieces come first, which makes the smallest id the longest match; then commoner ones."""
        pruned = self._prune(count + int(np.count_nonzero(self._kept)), advance)
        occurrences = self._occurrences_by_piece(self._exchange(pruned, advance))
        return sorted(occurrences, key=lambda piece: (-len(piece), -occurrences[piece], piece))

    def _prune(self, places: int, advance: Callable[[], object]) -> Mask:
        """Start with far too many pieces, and drop the least useful a few at a time.

        Overlapping pieces stand in for each other, so dropping many at once would lose both.
        """
        character_gains = np.where(self._kept, np.inf, self._occurrences * self._CHARACTER_GAIN)
        # No compound outranks its own characters, so it can always be split into entries.
        ceilings = self.trie.least_of_characters(character_gains)
        gains = self._occurrences
        chosen: Mask = self._is_character | self._is_compound
        for steps_left in reversed(range(self._PRUNINGS)):
            scores = np.where(self._is_character | self._kept, character_gains, np.minimum(gains, ceilings))
            excess = places * (SURPLUS - 1) * steps_left**3 // self._PRUNINGS**3
            chosen[_ranked(scores, chosen)[places + excess :]] = False
            gains = self._lattice(chosen).gains_over_next_best()
            advance()
        return chosen

    def _exchange(self, chosen: Mask, advance: Callable[[], object]) -> Mask:
        """Let compounds that were dropped early replace chosen ones that now save less."""
        has_its_characters = self.trie.least_of_characters(chosen.astype(np.float64)) > 0
        may_change = self._is_compound & has_its_characters & ~self._kept
        for _ in range(self._EXCHANGES):
            gains = self._lattice(chosen).gains_over_next_best()
            worst = _ranked(-gains, may_change & chosen)
            best = _ranked(gains, may_change & ~chosen & (gains > 0))[: len(worst)]
            # Each gain assumes that nothing else changes, so make only the best third of the exchanges.
            count = (np.count_nonzero(gains[best] > gains[worst[: len(best)]]) + 2) // 3
            chosen[worst[:count]] = False
            chosen[best[:count]] = True
            advance()
        return chosen


class ClosedCandidates(Candidates):
    """A piece may be chosen only together with all its prefixes."""

    _SHRINKINGS = 20
    _EXCHANGES = 10
    steps = _SHRINKINGS + _EXCHANGES

    _START = 4  # times the entries to fill
    _MEMORY = 0.75  # the share of a gain that is carried over from the steps before
    _LOYALTY = 1.125  # by how much a newcomer has to beat a chosen piece

    def choose(
        self, count: int, advance: Callable[[], object] = lambda: None, *, trust: Floats | None = None
    ) -> list[str]:
        """Commoner pieces come first, and so each piece after its prefixes.

        `trust` multiplies the gain of each compound, by its node in `trie`.

        Each step measures the gains under the present choice, and chooses afresh. Overlapping pieces stand in for
        each other, and would come and go together at every step if the gains were not averaged over the steps.
        """
        kept_count = int(np.count_nonzero(self._kept))
        character_gains = self._character_gains()
        gains = self._occurrences
        chosen = self._kept
        for step in range(self.steps + 1):
            if step:
                measured = self._lattice(chosen).gains_over_parent()
                gains = measured if step == 1 else gains * self._MEMORY + measured * (1 - self._MEMORY)
                advance()
            scores = np.where(chosen & (gains > 0), gains * self._LOYALTY, gains) * (1 if trust is None else trust)
            scores = np.where(self._is_character, character_gains, np.floor(scores))
            steps_left = max(0, self._SHRINKINGS - step)
            excess = count * (self._START - 1) * steps_left**3 // self._SHRINKINGS**3
            chosen = best_subtree(self.trie, scores, kept_count + count + excess, self._kept)

        # Characters and runs are counted apart, so a compound can seem commoner than its first character.
        occurrences = self._occurrences_by_piece(chosen)
        for piece in occurrences:
            occurrences[piece] = min(occurrences[piece], occurrences.get(piece[:-1], np.inf))
        return sorted(occurrences, key=lambda piece: (-occurrences[piece], len(piece), piece))

    def _character_gains(self) -> Floats:
        """An entry saves a character all of its bytes but one. ASCII counts too, because compounds need its entries."""
        gains = np.zeros(len(self.trie))
        saved = [max(1, len(character.encode()) - 1) for character in self._spell(self._is_character)]
        gains[self._is_character] = self._occurrences[self._is_character] * saved
        return gains


def _ranked(scores: Floats, among: Mask) -> Indices:
    """The indices in `among`, highest score first, and the lower index first on a tie."""
    indices = np.flatnonzero(among)
    return indices[np.argsort(-scores[indices], kind="stable")]
