"""What a graft trains: a change to each Japanese row and, if asked, a low-rank change to each linear layer."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, ParameterList
from torch.nn.functional import linear
from transformers import PreTrainedModel

from .directions import as_linear, linear_layers
from .fitting import spread_of, tables_of
from .lesson import Lesson
from .running import draw_windows, inputs_of, precision
from .tokens import GraftTokens
from .training import Learner

JAPANESE_PER_OTHER_WINDOW = 3

_LAYER_RATE = 1.2e-3
_ROW_RATE, _LONE_ROW_RATE = 0.02, 0.15  # as shares of the rows' spread, with and without the layers
_COMMON = 2e-3  # a token of this frequency comes twice in a window by chance
_BYTE_WEIGHT = 10.0  # of the loss for starting or continuing a character where the text does not
_MEMORY = 0.9  # how much of a running mean is kept at each step
# The weight of other text rises while the model's divergence from the host is above this many nats, and else falls.
_WANTED_DIVERGENCE = 0.02
_WEIGHT_STEP, _MOST_WEIGHT = 1.05, 6.0


class GraftLearner(Learner):
    """The model itself is no part of this module, so only the changes are shared among processes and checkpointed."""

    def __init__(
        self,
        model: PreTrainedModel,
        tokens: GraftTokens,
        lesson: Lesson,
        *,
        batch_size: int,
        bf16: bool,
        process: int = 0,
        processes: int = 1,
    ) -> None:
        super().__init__()
        self.__dict__["_model"] = model.requires_grad_(requires_grad=False)
        device = model.device
        self._lesson, self._first_new_id = lesson, tokens.first_new_id
        self._batch_size, self._bf16, self._process, self._processes = batch_size, bf16, process, processes
        # By way of the rows, so that a model that is adapted again does not see the same windows again.
        self._seed = zlib.crc32(lesson.rows[0][:100].float().cpu().numpy().tobytes())
        self._counts = lesson.counts.to(device)
        self._ids, self._continuing_ids = tokens.japanese_ids.to(device), tokens.continuing_ids.to(device)
        self._continues = torch.isin(torch.arange(len(self._counts.totals), device=device), self._continuing_ids)
        self._damping = [each.to(device) for each in lesson.damping]
        self._tables = tables_of(model)
        names = {id(parameter): name for name, parameter in model.named_parameters()}
        self._table_names = [names[id(table)] for table in self._tables]
        for table, rows in zip(self._tables, lesson.rows, strict=True):
            table[self._ids] = rows.to(table)
        self._layers = [linear_layers(model)[name] for name in lesson.directions]
        self._directions = [each.to(device) for each in lesson.directions.values()]

        self.row_changes = ParameterList(torch.zeros(rows.shape, device=device) for rows in lesson.rows)
        self.layer_changes = ParameterList(
            torch.zeros(len(as_linear(layer)), len(directions), device=device)
            for layer, directions in zip(self._layers, self._directions, strict=True)
        )
        self._state = {"lead of the counts": 0.0, "uses counts": True, "divergence": 0.0, "other weight": 1.0}

    def get_extra_state(self) -> dict[str, Any]:
        return dict(self._state)

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self._state = dict(state)

    def parameter_groups(self) -> list[dict[str, Any]]:
        rate = _ROW_RATE if self._layers else _LONE_ROW_RATE
        changes = zip(self.row_changes, self._tables, strict=True)
        groups = [{"params": [change], "lr": rate * spread_of(table, self._ids)} for change, table in changes]
        return [*groups, {"params": list(self.layer_changes), "lr": _LAYER_RATE}] if self._layers else groups

    def forward(self, step: int) -> Tensor:
        model, other = self._model, self._lesson.other
        turn = step * self._processes + self._process
        japanese = draw_windows(
            self._lesson.japanese, self._batch_size, other.windows.shape[1] - 1, seed=self._seed + turn
        )
        count = max(self._batch_size // JAPANESE_PER_OTHER_WINDOW, 1)
        numbers = (turn * count + torch.arange(count)) % len(other.windows)
        windows = torch.cat([japanese, other.windows[numbers]]).to(model.device)

        tables = dict(zip(self._table_names, self._changed_tables(), strict=True))
        with self.layers_changed(), precision(model, bf16=self._bf16):
            logits = torch.func.functional_call(model, tables, kwargs=inputs_of(model, windows)).logits
        predicted = logits.flatten(0, 1).float().log_softmax(1)
        in_japanese = japanese[:, 1:].numel()
        with torch.no_grad():
            for_japanese = self._japanese_targets(windows[: len(japanese)], predicted[:in_japanese], step)
            for_other = other.targets(numbers, predicted[in_japanese:].exp(), self._first_new_id)
            weight = self._other_weight(for_other, predicted[in_japanese:])
            targets = torch.cat([for_japanese, weight * for_other])
        loss = -torch.dot(targets.flatten(), predicted.flatten()) / len(targets)
        return loss + _BYTE_WEIGHT * self._byte_loss(predicted[:in_japanese], windows[: len(japanese), 1:].flatten())

    def _japanese_targets(self, windows: Tensor, predicted: Tensor, step: int) -> Tensor:
        """The counts' distribution while they predict better than the model, and then the real next token.

        Counts know nothing of what the window has already said. So a token that comes again is always its own target.
        """
        ids, labels = windows[:, :-1], windows[:, 1:].flatten()
        loss, counts_loss = (
            float(-predicted.gather(1, labels[:, None]).mean()),
            self._counts.loss(ids.flatten(), labels),
        )
        state, memory = self._state, min(_MEMORY, step / (step + 1))
        state["lead of the counts"] = memory * state["lead of the counts"] + (1 - memory) * (loss - counts_loss)
        state["uses counts"] = state["lead of the counts"] > 0
        self.status = f"loss {loss:.2f} (counts {counts_loss:.2f}), divergence on other text {state['divergence']:.3f}"
        if not state["uses counts"]:
            return torch.zeros_like(predicted).scatter_(1, labels[:, None], 1.0)

        is_earlier = torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool, device=ids.device).tril()
        is_telling = is_earlier & (self._counts.frequencies[ids] < _COMMON)[:, None]
        rows, places = is_telling.flatten(0, 1).nonzero(as_tuple=True)
        earlier = ids[rows // ids.shape[1], places]
        targets = self._counts.following(ids.flatten())
        targets[rows, earlier] = 0.0
        targets[:, self._continuing_ids] = 0.0
        targets /= targets.sum(1, keepdim=True)
        is_real = self._continues[labels]  # the rest of a character is no matter of chance either
        is_real[rows[earlier == labels[rows]]] = True
        targets[is_real] = 0.0
        targets[is_real, labels[is_real]] = 1.0
        return targets

    def _other_weight(self, targets: Tensor, predicted: Tensor) -> float:
        divergence = float((torch.xlogy(targets, targets) - targets * predicted).sum(1).mean())
        state = self._state
        state["divergence"] = _MEMORY * state["divergence"] + (1 - _MEMORY) * divergence
        factor = _WEIGHT_STEP if state["divergence"] > _WANTED_DIVERGENCE else 1 / _WEIGHT_STEP
        state["other weight"] = min(max(state["other weight"] * factor, 1.0), _MOST_WEIGHT)
        return float(state["other weight"])

    def _byte_loss(self, predicted: Tensor, labels: Tensor) -> Tensor:
        """Servers fail on text that is not UTF-8, so a wrong byte costs more than its small probability says."""
        continuing = predicted[:, self._continuing_ids].logsumexp(1)
        starting = torch.log1p(-continuing.exp().clamp(max=1 - 1e-6))
        return -torch.where(self._continues[labels], continuing, starting).mean()

    def _changed_tables(self) -> list[Tensor]:
        *inputs, head = self.row_changes
        directions, shrinking = self._damping
        changes = zip(self._tables, [*inputs, head - head @ directions.T @ shrinking], strict=True)
        return [table.index_add(0, self._ids, change.to(table)) for table, change in changes]

    @contextmanager
    def layers_changed(self, strength: float = 1.0) -> Iterator[None]:
        """Let the model run with this much of the layers' change."""

        def add(directions: Tensor, change: Tensor, _layer: Module, inputs: tuple[Tensor], outputs: Tensor) -> Tensor:
            return outputs + linear(linear(inputs[0].float(), directions) * strength, change).to(outputs.dtype)

        with ExitStack() as hooks:
            for layer, directions, change in zip(self._layers, self._directions, self.layer_changes, strict=True):
                hooks.enter_context(layer.register_forward_hook(partial(add, directions, change)))
            yield

    def write_rows(self) -> None:
        for table, changed in zip(self._tables, self._changed_tables(), strict=True):
            table.copy_(changed)

    def write_layers(self, strength: float) -> None:
        for layer, directions, change in zip(self._layers, self._directions, self.layer_changes, strict=True):
            as_linear(layer).add_((strength * change @ directions).to(layer.weight))
