"""Training a model's new embeddings and lower layers to give the hidden states that it had with its old tokenizer."""

import itertools
import random
from collections.abc import Iterator
from typing import Any

import numpy
import torch
from torch import Tensor
from transformers import PreTrainedModel

from .alignment import Cut, all_ids, overlaps
from .layers import inputs_for, lower_states, next_tokens, split_layers
from .running import precision
from .training import Learner

BATCH_SIZE = 8  # passages
POOL = 16  # batches whose passages are sorted by length together, for less padding
EMBEDDING_RATE = 1e-3
LAYER_RATE = 5e-5
WARMUP = 0.05  # of the budget
CANDIDATES = 4  # passages of which the one with the least seen tokens is taken
PHRASE = 16  # tokens that are shown at every position, to measure what a position adds


def batches(cuts: list[Cut], candidates: int) -> Iterator[list[int]]:
    """The numbers of the passages in each batch, without end and always in the same order."""
    generator = random.Random(0)
    numbers = _shuffled_again_and_again(len(cuts), generator)
    seen = numpy.zeros(all_ids(cuts).max() + 1)

    def novelty(number: int) -> float:
        return float((1 / (1 + seen[cuts[number].ids])).mean())

    while True:
        pool = []
        for _ in range(POOL * BATCH_SIZE):
            pool.append(max(itertools.islice(numbers, candidates), key=novelty))
            seen[cuts[pool[-1]].ids] += 1
        pool.sort(key=lambda number: len(cuts[number].ids))
        groups = [pool[at : at + BATCH_SIZE] for at in range(0, len(pool), BATCH_SIZE)]
        generator.shuffle(groups)
        yield from groups


def _shuffled_again_and_again(count: int, generator: random.Random) -> Iterator[int]:
    while True:
        yield from generator.sample(range(count), count)


def position_effects(teacher: PreTrainedModel, old_cuts: list[Cut], length: int) -> Tensor:
    """The mean hidden state at each position, over the same tokens, so that its rows differ by position alone.

    A word stands at another position once the text before it is cut differently. Were that difference left in the
    target, the model would learn to blur its sense of position.
    """
    longest = max(old_cuts, key=lambda each: len(each.ids))
    phrase = longest.ids[-PHRASE - 1 : -1] if len(longest.ids) > 1 else longest.ids
    rows = [numpy.resize(numpy.roll(phrase, turn), length) for turn in range(len(phrase))]
    for row in rows:
        row[0] = longest.ids[0]  # [CLS] or the like
    states, _ = lower_states(teacher, inputs_for(teacher, [longest._replace(ids=row) for row in rows]))
    return states.reshape(len(rows), length, -1).mean(0)


def _positions(cuts: list[Cut]) -> Tensor:
    return torch.cat([torch.arange(len(each.ids)) for each in cuts])


class Distiller(Learner):
    """Trains `model`, with `teacher` as the model was before its embeddings were replaced."""

    def __init__(
        self,
        model: PreTrainedModel,
        teacher: PreTrainedModel,
        new_cuts: list[Cut],
        old_cuts: list[Cut],
        *,
        is_decoder: bool,
        bf16: bool,
    ) -> None:
        super().__init__()
        self._model, self._teacher = model, teacher
        self._new_cuts, self._old_cuts = new_cuts, old_cuts
        self._is_decoder, self._bf16 = is_decoder, bf16
        self.writes_text = is_decoder and model.get_output_embeddings() is not None
        # A model that learns to predict tokens must meet them as often as text has them.
        self._batches = batches(new_cuts, 1 if self.writes_text else CANDIDATES)
        self._by_position = position_effects(teacher, old_cuts, max(len(each.ids) for each in new_cuts + old_cuts))
        embeddings = {model.get_input_embeddings().weight: None}
        if self.writes_text:
            embeddings |= dict.fromkeys(model.get_output_embeddings().parameters())
        layers = [parameter for layer in split_layers(model)[0] for parameter in layer.parameters()]
        model.requires_grad_(requires_grad=False)
        for parameter in (*embeddings, *layers):
            parameter.requires_grad = True
        self._groups = [{"params": list(embeddings), "lr": EMBEDDING_RATE}, {"params": layers, "lr": LAYER_RATE}]

    def parameter_groups(self) -> list[dict[str, Any]]:
        return self._groups

    def pace(self, step: int, spent: float) -> float:
        return min(0.1 + spent / WARMUP, 1 - spent)

    def forward(self, step: int) -> Tensor:
        loss, distance = self._loss(next(self._batches))
        self.status = f"distance {distance.item():.3f}"
        return loss

    def _loss(self, numbers: list[int]) -> tuple[Tensor, Tensor]:
        """The loss on these passages, and the part of it that is the distance to the old model."""
        new_cuts, old_cuts = [self._new_cuts[at] for at in numbers], [self._old_cuts[at] for at in numbers]
        inputs = inputs_for(self._model, new_cuts)
        with precision(self._model, bf16=self._bf16):
            with torch.no_grad():
                old_states, _ = lower_states(self._teacher, inputs_for(self._teacher, old_cuts))
            states, output = lower_states(self._model, inputs, finish=self.writes_text)
        distance = self._distance(states, old_states, new_cuts, old_cuts)
        if self.writes_text:  # the old model cannot say how likely a new token is, so the text must
            return distance + _next_token_loss(output.logits, inputs).to(distance.device), distance
        return distance, distance

    def _distance(self, states: Tensor, old_states: Tensor, new_cuts: list[Cut], old_cuts: list[Cut]) -> Tensor:
        """The mean squared distance from each state to its target, as a share of the target's own size.

        An encoder's target is the mean of the old states that cover the token's text. A decoder's is the old state
        after the same text, so a token that ends inside an old one has none.
        """
        pairs = overlaps(new_cuts, old_cuts)
        weights = torch.zeros(len(states), len(old_states))
        weights[pairs.new, pairs.old] = torch.from_numpy(pairs.same_end if self._is_decoder else pairs.share).float()
        weights = weights.to(states.device)
        totals = weights.sum(1, keepdim=True)
        has_target = totals[:, 0] > 0
        contents = (weights / totals)[has_target] @ (old_states - self._by_position[_positions(old_cuts)])
        targets = contents + self._by_position[_positions(new_cuts)][has_target]
        distances = (states[has_target] - targets).square().sum(1) / targets.square().sum(1)
        mean: Tensor = distances.sum() / max(len(distances), 1)
        return mean


def _next_token_loss(logits: Tensor, inputs: dict[str, Tensor]) -> Tensor:
    labels = next_tokens(inputs).flatten().to(logits.device)
    total = torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels, reduction="sum")
    return total / (labels >= 0).sum().clamp(min=1)
