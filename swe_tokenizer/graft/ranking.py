"""Which pieces save most tokens."""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

from .host import Host

_GENERAL_WEIGHT = 1000  # the count of the commonest piece in general Japanese, beside counts in the user's texts


def by_saving(host: Host, pieces: list[str], counts: Mapping[str, int]) -> list[str]:
    """Order the pieces by the tokens that they save. `counts` says how often a whole graft gave each on some text.

    A character saves all of its bytes but one wherever it stands. A longer piece saves one token wherever it joins two
    earlier ones, as when BPE is trained. Zipf's law stands in for counts of general Japanese.
    """
    weights = {word: counts.get(word, 0) + _GENERAL_WEIGHT / rank for rank, word in enumerate(pieces, 1)}
    savings = _savings_of_joins(weights)
    bytes_saved = {piece: max(len(host.cut(host.spell(piece))) - 1, 1) for piece in pieces if len(piece) == 1}
    for word, weight in weights.items():
        for character in word:
            savings[character] += weight * bytes_saved.get(character, 1)
    return sorted(pieces, key=lambda piece: (-savings[piece], len(piece)))


def _savings_of_joins(weights: Mapping[str, float]) -> dict[str, float]:
    """Train BPE on the weighted words, with only the merges that make one of them. Return what each saved."""
    parts = {word: list(word) for word in weights}
    offered: dict[str, float] = defaultdict(float)  # what a piece would save if it were the next
    words_with: dict[str, list[str]] = defaultdict(list)
    queue: list[tuple[float, str]] = []

    def count(word: str, sign: int) -> None:
        for piece in map("".join, pairwise(parts[word])):
            if piece in weights:
                offered[piece] += sign * weights[word]
                words_with[piece].append(word)
                heapq.heappush(queue, (-offered[piece], piece))

    for word in weights:
        count(word, 1)
    savings: dict[str, float] = defaultdict(float)
    least = float("inf")  # so that no piece comes before its parts
    while queue:
        negative_saving, piece = heapq.heappop(queue)
        if -negative_saving != offered[piece] or piece not in words_with:
            continue  # It has been counted again since.
        least = min(least, offered[piece])
        savings.setdefault(piece, least)
        for word in dict.fromkeys(words_with[piece]):
            count(word, -1)
            parts[word] = _joined(parts[word], piece)
            count(word, 1)
        del words_with[piece]
    return savings


def _joined(parts: list[str], piece: str) -> list[str]:
    joined = parts[:1]
    for part in parts[1:]:
        if joined[-1] + part == piece:
            joined[-1] = piece
        else:
            joined.append(part)
    return joined
