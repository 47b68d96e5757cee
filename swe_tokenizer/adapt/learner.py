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

from .candidates import draw_candidates
from .directions import as_linear, linear_layers
from .lesson import Lesson
from .row_changes import RowChanges
from .running import draw_windows, inputs_of, precision
from .tokens import GraftTokens
from .training import Learner

_JAPANESE_PER_OTHER_WINDOW = 3
_LAYER_RATE = 1.5e-3
_COMMON = 2e-3  # a token of this frequency comes twice in a window by chance
_MEMORY = 0.9  # how much of a running mean is kept at each step
# The weight of other text rises while the model's divergence from the host is above this many nats, and else falls.
# A greater weight than this keeps the other text no better, and its noise drowns the Japanese.
_WANTED_DIVERGENCE = 0.03
_WEIGHT_STEP, _MOST_WEIGHT = 1.02, 3.0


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
        self._recipe, self.momentum = lesson.recipe, lesson.recipe.momentum
        self._batch_size, self._bf16, self._process, self._processes = batch_size, bf16, process, processes
        # By way of the rows, so that a model that is adapted again does not see the same windows again.
        self._seed = zlib.crc32(lesson.rows[0][:100].float().cpu().numpy().tobytes())
        self._counts = lesson.counts.to(device)
        self._ids, self._continuing_ids = tokens.japanese_ids.to(device), tokens.continuing_ids.to(device)
        self._continues = torch.isin(torch.arange(len(self._counts.totals), device=device), self._continuing_ids)
        self.rows = RowChanges(model, self._ids, lesson.states)
        for table, rows in zip(self.rows.tables, lesson.rows, strict=True):
            table[self._ids] = rows.to(table)
        self._layers = [linear_layers(model)[name] for name in lesson.directions]
        self._directions = [each.to(device) for each in lesson.directions.values()]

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
        groups = self.rows.parameter_groups(self._recipe.row_rate)
        return [*groups, {"params": list(self.layer_changes), "lr": _LAYER_RATE}] if self._layers else groups

    def pace(self, step: int, spent: float) -> float:
        return super().pace(step, spent) * (1.0 if self._state["uses counts"] else self._recipe.pace_on_text)

    def forward(self, step: int) -> Tensor:
        model, other = self._model, self._lesson.other
        turn = step * self._processes + self._process
        japanese = draw_windows(
            self._lesson.japanese, self._batch_size, other.windows.shape[1] - 1, seed=self._seed + turn
        )
        count = max(self._batch_size // _JAPANESE_PER_OTHER_WINDOW, 1)
        numbers = (turn * count + torch.arange(count)) % len(other.windows)
        windows = torch.cat([japanese, other.windows[numbers]]).to(model.device)
        ids, labels = windows[: len(japanese), :-1], windows[: len(japanese), 1:].flatten()

        with torch.no_grad():
            following = self._counts.following(ids.flatten())
            needed = torch.cat([labels, self._continuing_ids, other.top_ids[numbers].flatten().to(labels)])
            if self._recipe.scores_every_row:
                needed = torch.cat([needed, self._ids])
            candidates = draw_candidates(following.mean(0), needed, seed=self._seed + turn)
        predicted = candidates.weighted(self._logits(windows, candidates.ids)).log_softmax(1)
        on_japanese, on_other = predicted.split([len(labels), len(predicted) - len(labels)])
        with torch.no_grad():
            real = torch.zeros_like(on_japanese).scatter_(1, candidates.places(labels)[:, None], 1.0)
            self._compare_with_counts(float(-(real * on_japanese).sum(1).mean()), ids.flatten(), labels, step)
            for_japanese = real
            if self._state["uses counts"]:
                is_real = self._leave_to_the_text(following, ids, labels)
                for_japanese = torch.where(is_real[:, None], real, candidates.narrowed(following))
            for_other = other.targets(numbers, on_other.exp(), candidates, self._first_new_id)
            targets = torch.cat([for_japanese, self._other_weight(for_other, on_other) * for_other])
        loss = -torch.dot(targets.flatten(), predicted.flatten()) / len(targets)
        byte_loss = self._byte_loss(on_japanese[:, candidates.places(self._continuing_ids)], labels)
        return loss + self._recipe.byte_weight * byte_loss

    def _logits(self, windows: Tensor, ids: Tensor) -> Tensor:
        """Run the changed model, with a head that has only these ids."""
        model, changes = self._model, zip(self.rows.tables, self.rows(), strict=True)
        tables = [table.index_add(0, self._ids, change.to(table)) for table, change in changes]
        head = model.get_output_embeddings()
        names = {module: name for name, module in model.named_modules()}
        weights = {f"{names[model.get_input_embeddings()]}.weight": tables[0], f"{names[head]}.weight": tables[-1][ids]}
        if getattr(head, "bias", None) is not None:
            weights[f"{names[head]}.bias"] = head.bias[ids]
        with self.layers_changed(), precision(model, bf16=self._bf16):
            outputs = torch.func.functional_call(model, weights, kwargs=inputs_of(model, windows), tie_weights=False)
        return outputs.logits.flatten(0, 1)

    def _compare_with_counts(self, loss: float, ids: Tensor, labels: Tensor, step: int) -> None:
        """The counts teach for as long as they predict better than the model, and then the real next token does."""
        counts_loss = self._counts.loss(ids, labels)
        state, memory = self._state, min(_MEMORY, step / (step + 1))
        state["lead of the counts"] = memory * state["lead of the counts"] + (1 - memory) * (loss - counts_loss)
        state["uses counts"] = state["lead of the counts"] > 0
        self.status = f"loss {loss:.2f} (counts {counts_loss:.2f}), divergence on other text {state['divergence']:.3f}"

    def _leave_to_the_text(self, following: Tensor, ids: Tensor, labels: Tensor) -> Tensor:
        """Counts know nothing of what a window has already said, or of the character that it has begun.

        So take such tokens out of `following`, and return where one of them really comes next.
        """
        is_earlier = torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool, device=ids.device).tril()
        is_telling = is_earlier & (self._counts.frequencies[ids] < _COMMON)[:, None]
        rows, places = is_telling.flatten(0, 1).nonzero(as_tuple=True)
        earlier = ids[rows // ids.shape[1], places]
        following[rows, earlier] = 0.0
        following[:, self._continuing_ids] = 0.0
        is_real = self._continues[labels]
        is_real[rows[earlier == labels[rows]]] = True
        return is_real

    def _other_weight(self, targets: Tensor, predicted: Tensor) -> float:
        divergence = float((torch.xlogy(targets, targets) - targets * predicted).sum(1).mean())
        state = self._state
        state["divergence"] = _MEMORY * state["divergence"] + (1 - _MEMORY) * divergence
        factor = _WEIGHT_STEP if state["divergence"] > _WANTED_DIVERGENCE else 1 / _WEIGHT_STEP
        state["other weight"] = min(max(state["other weight"] * factor, 1.0), _MOST_WEIGHT)
        return float(state["other weight"])

    def _byte_loss(self, on_continuing: Tensor, labels: Tensor) -> Tensor:
        """Servers fail on text that is not UTF-8, so a wrong byte costs more than its small probability says."""
        continuing = on_continuing.logsumexp(1)
        starting = torch.log1p(-continuing.exp().clamp(max=1 - 1e-6))
        return -torch.where(self._continues[labels], continuing, starting).mean()

    @contextmanager
    def layers_changed(self, strength: float = 1.0) -> Iterator[None]:
        """Let the model run with this much of the layers' change."""

        def add(directions: Tensor, change: Tensor, _layer: Module, inputs: tuple[Tensor], outputs: Tensor) -> Tensor:
            return outputs + linear(linear(inputs[0].float(), directions) * strength, change).to(outputs.dtype)

        with ExitStack() as hooks:
            for layer, directions, change in zip(self._layers, self._directions, self.layer_changes, strict=True):
                hooks.enter_context(layer.register_forward_hook(partial(add, directions, change)))
            yield

    def write_layers(self, strength: float) -> None:
        for layer, directions, change in zip(self._layers, self._directions, self.layer_changes, strict=True):
            as_linear(layer).add_((strength * change @ directions).to(layer.weight))
