"""A sampled softmax: a step scores the tokens that matter to it, and a few of the rest, which stand for them all.

A small model spends a third of its time on the head, and most of that on tokens that no target asks for.
"""

from typing import NamedTuple

import torch
from torch import Tensor

_SURE_SHARE = 3e-5  # a token with this share of the targets is always scored, and one with less in proportion
_LEAST_CHANCE = 1 / 32


class Candidates(NamedTuple):
    ids: Tensor  # sorted
    weights: Tensor  # how many tokens each stands for

    def weighted(self, logits: Tensor) -> Tensor:
        """The candidates' logits, each raised to count for all the tokens that it stands for."""
        return logits.float() + self.weights.log()

    def narrowed(self, targets: Tensor) -> Tensor:
        """Distributions over the whole vocabulary, as distributions over the candidates."""
        targets = targets.index_select(1, self.ids) * self.weights
        return targets / targets.sum(1, keepdim=True).clamp(min=1e-30)

    def places(self, ids: Tensor) -> Tensor:
        """Where these ids stand among the candidates. They must have been `needed`."""
        return torch.searchsorted(self.ids, ids.contiguous())


def draw_candidates(shares: Tensor, needed: Tensor, seed: int) -> Candidates:
    """`shares` has each token's mean probability in the targets. The ids in `needed` are always drawn."""
    chances = (shares / _SURE_SHARE).clamp(_LEAST_CHANCE, 1.0).index_fill(0, needed, 1.0)
    draws = torch.rand(len(chances), generator=torch.Generator().manual_seed(seed))
    ids = (draws.to(chances.device) < chances).nonzero()[:, 0]
    return Candidates(ids, 1 / chances[ids])
