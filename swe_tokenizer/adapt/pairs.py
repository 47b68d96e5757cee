"""What plain counts say of the next token, given the one before it.

A model can read only thousands of tokens in the time that it takes to count millions. So the counts are a far quicker
teacher than the text itself, until the model predicts as well as they do.
"""

import torch
from torch import Tensor

# Kneser-Ney smoothing: each pair gives up this much of its count, for the tokens that follow many different others.
DISCOUNT = 0.85
UNSEEN_NEW, UNSEEN_OLD = 0.3, 0.02  # added to each count; most of the host's tokens never occur in Japanese


class PairCounts:
    def __init__(self, ids: Tensor, size: int, first_new_id: int) -> None:
        self._size = size
        self._pairs, counts = (ids[:-1] * size + ids[1:]).unique(return_counts=True)  # sorted by their first token
        self._counts = counts.float()
        self._totals = ids[:-1].bincount(minlength=size).float()
        self._kinds = (self._pairs // size).bincount(minlength=size)  # how many different tokens follow each
        self._starts = self._kinds.cumsum(0) - self._kinds

        unseen = torch.where(torch.arange(size, device=ids.device) < first_new_id, UNSEEN_OLD, UNSEEN_NEW)
        self.frequencies = _shares(ids.bincount(minlength=size) + unseen)
        self._fallback = _shares((self._pairs % size).bincount(minlength=size) + unseen)

    def following(self, ids: Tensor) -> Tensor:
        """For each of these ids, the probability of every token after it. They must be followed in the counted text."""
        kinds, totals = self._kinds[ids], self._totals[ids]
        probabilities = torch.outer(DISCOUNT * kinds / totals, self._fallback)
        rows = torch.repeat_interleave(kinds)
        ranks = torch.arange(len(rows), device=ids.device) - (kinds.cumsum(0) - kinds)[rows]
        places = self._starts[ids][rows] + ranks
        probabilities[rows, self._pairs[places] % self._size] += (self._counts[places] - DISCOUNT) / totals[rows]
        return probabilities

    def loss(self, ids: Tensor, next_ids: Tensor) -> float:
        """The mean loss on pairs of the counted text, each judged as if it had not been counted."""
        others = self._counts[torch.searchsorted(self._pairs, ids * self._size + next_ids)] - 1
        kinds = self._kinds[ids] - (others == 0).long()
        totals = self._totals[ids] - 1
        fallback = self._fallback[next_ids]
        probabilities = ((others - DISCOUNT).clamp(min=0) + DISCOUNT * kinds * fallback) / totals
        return float(-torch.where(totals > 0, probabilities, fallback).log().mean())


def _shares(counts: Tensor) -> Tensor:
    return counts / counts.sum()
