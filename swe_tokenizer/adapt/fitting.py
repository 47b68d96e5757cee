"""Fitting the Japanese rows to the counts, with one matrix standing in for the model's layers.

That matrix reads many times as many tokens as the layers could, so rare tokens get good rows too. Tokens that are
followed alike get like rows, and the layers then have only the matrix's simple job to learn.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import cross_entropy, normalize, pad, softplus
from transformers import PreTrainedModel

from .candidates import draw_candidates
from .counts import PairCounts
from .row_changes import RowChanges
from .running import Prediction
from .training import Learner

_TOKENS, _OTHER_STATES = 256, 32  # in a step
_FIXED_IDS = 1000  # the commonest tokens in Japanese text that other languages use too, such as digits
# Rare tokens are drawn more often than the text has them, and the weights take back only part of that.
_DRAWING_POWER, _WEIGHT_POWER = 0.6, 0.15
_NOISE = 0.5  # how much of the real states' variation is added, so that the rows do not depend on its absence
_ROW_RATE, _MATRIX_RATE = 0.12, 0.03  # as shares of the rows' and the states' spread
_QUICK_STEPS = 25  # after these, the rates fall with the square root of the steps


class RowFitter(Learner):
    title = "Fitting the new rows to the counts"

    def __init__(
        self, model: PreTrainedModel, ids: Tensor, counts: PairCounts, japanese_states: Tensor, other: Prediction
    ) -> None:
        super().__init__()
        self._ids, self._counts = ids, counts
        self.rows = RowChanges(model, ids, torch.cat([japanese_states, other.states]))
        fixed_counts = counts.totals.index_fill(0, ids, 0)
        fixed = fixed_counts.topk(min(_FIXED_IDS, int(fixed_counts.count_nonzero()))).indices
        self._columns = torch.cat([ids, fixed])
        self._first_rows = [table[self._columns].float() for table in self.rows.tables]
        bias = getattr(model.get_output_embeddings(), "bias", None)
        self._bias = torch.zeros_like(fixed_counts[self._columns]) if bias is None else bias[self._columns].float()
        self._centre = self.rows.tables[0][ids].float().mean(0)
        self._noise = _NOISE * (japanese_states - japanese_states.mean(0))
        self._other_states = other.states
        self._other_totals = other.logits.index_fill(1, ids, -torch.inf).logsumexp(1)

        self.matrix = Parameter(japanese_states.new_zeros(len(self._centre), japanese_states.shape[1]))
        self.mean_state = Parameter(japanese_states.mean(0))
        self._state_spread = float(japanese_states.std(0).median())

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [
            *self.rows.parameter_groups(_ROW_RATE),
            {"params": [self.matrix], "lr": _MATRIX_RATE * self._state_spread},
            {"params": [self.mean_state], "lr": _MATRIX_RATE / 2 * self._state_spread},
        ]

    def pace(self, step: int, spent: float) -> float:
        """Many large steps would leave long and noisy rows, which the real layers are slow to learn to read."""
        return super().pace(step, spent) / math.sqrt(1 + step / _QUICK_STEPS)

    def forward(self, step: int) -> Tensor:
        generator = torch.Generator().manual_seed(step)
        seen = self._counts.totals[self._columns]
        drawn = torch.multinomial(seen.cpu() ** _DRAWING_POWER, _TOKENS, replacement=True, generator=generator)
        noise = self._noise[torch.randint(len(self._noise), (_TOKENS,), generator=generator)]
        others = torch.randint(len(self._other_states), (_OTHER_STATES,), generator=generator)

        weights = seen[drawn] ** _WEIGHT_POWER
        following = self._counts.following(self._columns[drawn]).index_select(1, self._columns)
        candidates = draw_candidates(weights @ following / weights.sum(), self._columns[:0], seed=step)

        changes = (pad(change, (0, 0, 0, len(self._columns) - len(change))) for change in self.rows())
        tables = [rows + change for rows, change in zip(self._first_rows, changes, strict=True)]
        states = self.mean_state + noise + normalize(tables[0][drawn] - self._centre) @ self.matrix
        logits = torch.cat([states, self._other_states[others]]) @ tables[-1].index_select(0, candidates.ids).T
        logits = candidates.weighted(logits + self._bias[candidates.ids])
        logits, other_logits = logits.split([_TOKENS, _OTHER_STATES])

        losses = cross_entropy(logits, candidates.narrowed(following), reduction="none")
        loss = (losses * weights).sum() / weights.sum()
        japanese_totals = other_logits[:, candidates.ids < len(self._ids)].logsumexp(1)
        taken_from_others = softplus(japanese_totals - self._other_totals[others])
        self.status = f"loss {loss.item():.3f}"
        return loss + taken_from_others.mean()
