"""The change to a graft's Japanese rows, in the form in which it is trained."""

from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

_DAMPED_DIRECTIONS = 16


def tables_of(model: PreTrainedModel) -> list[Tensor]:
    """The input embeddings and then, unless they are tied to it, the head's weights."""
    return list(dict.fromkeys([model.get_input_embeddings().weight, model.get_output_embeddings().weight]))


class RowChanges(torch.nn.Module):  # type: ignore[misc]
    """Calling this gives the change to each table, which starts at zero.

    The `states` that reach a head lie near a few long vectors, and a small step along one moves a logit by a lot. So
    the head's change is damped along those.
    """

    def __init__(self, model: PreTrainedModel, ids: Tensor, states: Tensor) -> None:
        super().__init__()
        self.tables, self.ids = tables_of(model), ids
        self.changes = torch.nn.ParameterList(
            torch.zeros_like(table[ids], dtype=torch.float32) for table in self.tables
        )
        _, spreads, directions = torch.linalg.svd(states.cpu(), full_matrices=False)
        count = min(_DAMPED_DIRECTIONS, states.shape[1] // 32, len(spreads) - 1)
        self._directions = directions[:count].to(model.device)
        self._damping = (1 - spreads[count] / spreads[:count]).to(model.device)

    def parameter_groups(self, rate: float) -> list[dict[str, Any]]:
        """`rate` is a share of how far a value of a row that is not trained lies from its mean."""
        groups = []
        for change, table in zip(self.changes, self.tables, strict=True):
            is_fixed = torch.ones(len(table), dtype=torch.bool, device=table.device).index_fill(
                0, self.ids, value=False
            )
            spread = float(table.detach()[is_fixed][:20_000].float().var(0).mean().sqrt())
            groups.append({"params": [change], "lr": rate * spread})
        return groups

    def forward(self) -> list[Tensor]:
        *inputs, head = self.changes
        return [*inputs, head.addmm(head @ self._directions.T * self._damping, self._directions, alpha=-1)]

    def write(self) -> None:
        for table, change in zip(self.tables, self(), strict=True):
            table[self.ids] = (table[self.ids].float() + change).to(table)
