"""Fitting the Japanese rows to the counts, with one matrix standing in for the model's layers.

That matrix reads many times as many tokens as the layers could, so rare tokens get good rows too. Tokens that are
followed alike get like rows, and the layers then have only the matrix's simple job to learn.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import cross_entropy, normalize, softplus
from transformers import PreTrainedModel

from .counts import PairCounts
from .running import Prediction
from .training import Learner

_TOKENS, _OTHER_STATES = 256, 32  # in a step
_FIXED_IDS = 1000  # the commonest tokens in Japanese text that other languages use too, such as digits
# Rare tokens are drawn more often than the text has them, and the weights take back only part of that.
_DRAWING_POWER, _WEIGHT_POWER = 0.6, 0.15
_NOISE = 0.5  # how much of the real states' variation is added, so that the rows do not depend on its absence
_ROW_RATE, _MATRIX_RATE = 0.1, 0.04  # as shares of the rows' and the states' spread


class RowFitter(Learner):
    title = "Fitting the new rows to the counts"

    def __init__(
        self, model: PreTrainedModel, ids: Tensor, counts: PairCounts, japanese_states: Tensor, other: Prediction
    ) -> None:
        super().__init__()
        self._ids, self._counts = ids, counts
        self._tables = tables_of(model)
        fixed_counts = counts.totals.index_fill(0, ids, 0)
        fixed = fixed_counts.topk(min(_FIXED_IDS, int(fixed_counts.count_nonzero()))).indices
        self._columns = torch.cat([ids, fixed])
        self._fixed_rows = [table[fixed].float() for table in self._tables]
        bias = getattr(model.get_output_embeddings(), "bias", None)
        self._bias = 0.0 if bias is None else bias[self._columns].float()
        self._centre = self._tables[0][ids].float().mean(0)
        self._noise = _NOISE * (japanese_states - japanese_states.mean(0))
        self._other_states = other.states
        self._other_totals = other.logits.index_fill(1, ids, -torch.inf).logsumexp(1)

        self.rows = torch.nn.ParameterList(table[ids].float() for table in self._tables)
        self.matrix = Parameter(japanese_states.new_zeros(len(self._centre), japanese_states.shape[1]))
        self.mean_state = Parameter(japanese_states.mean(0))
        self._state_spread = float(japanese_states.std(0).median())

    def parameter_groups(self) -> list[dict[str, Any]]:
        rows = zip(self.rows, self._tables, strict=True)
        return [
            *({"params": [each], "lr": _ROW_RATE * spread_of(table, self._ids)} for each, table in rows),
            {"params": [self.matrix], "lr": _MATRIX_RATE * self._state_spread},
            {"params": [self.mean_state], "lr": _MATRIX_RATE / 2 * self._state_spread},
        ]

    def forward(self, step: int) -> Tensor:
        generator = torch.Generator().manual_seed(step)
        seen = self._counts.totals[self._columns]
        drawn = torch.multinomial(seen.cpu() ** _DRAWING_POWER, _TOKENS, replacement=True, generator=generator)
        noise = self._noise[torch.randint(len(self._noise), (_TOKENS,), generator=generator)]
        others = torch.randint(len(self._other_states), (_OTHER_STATES,), generator=generator)

        tables = [torch.cat(both) for both in zip(self.rows, self._fixed_rows, strict=True)]
        states = self.mean_state + noise + normalize(tables[0][drawn] - self._centre) @ self.matrix
        logits = torch.cat([states, self._other_states[others]]) @ tables[-1].T + self._bias
        logits, other_logits = logits.split([_TOKENS, _OTHER_STATES])

        targets = self._counts.following(self._columns[drawn])[:, self._columns]
        weights = seen[drawn] ** _WEIGHT_POWER
        loss = (cross_entropy(logits, targets, reduction="none") * weights).sum() / weights.sum()
        taken_from_others = softplus(other_logits[:, : len(self._ids)].logsumexp(1) - self._other_totals[others])
        self.status = f"loss {loss.item():.3f}"
        return loss + taken_from_others.mean()

    def write_rows(self) -> None:
        for table, rows in zip(self._tables, self.rows, strict=True):
            table[self._ids] = rows.to(table)


def tables_of(model: PreTrainedModel) -> list[Tensor]:
    """The input embeddings and then, unless they are tied to it, the head's weights."""
    return list(dict.fromkeys([model.get_input_embeddings().weight, model.get_output_embeddings().weight]))


def spread_of(table: Tensor, ids: Tensor) -> float:
    """How far a value of a row that is not trained lies from its mean."""
    is_fixed = torch.ones(len(table), dtype=torch.bool, device=table.device).index_fill(0, ids, value=False)
    return float(table.detach()[is_fixed][:20_000].float().var(0).mean().sqrt())
