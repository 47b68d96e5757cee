"""Shifting a head, without a gradient, so that it predicts each token about as often as the text has it."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import PreTrainedModel

from .running import draw_windows, predict

_WINDOWS, _LENGTH = 8, 40  # to measure the model on, and as many again to try the shift on
_ROUNDS = 6
_UNSEEN_COUNT = 0.3  # added to each token's count
_STRENGTHS = (0.0, 0.25, 0.5, 1.0)  # how much of the shift to make; the best is taken
_RIDGE = 1 / 75  # of the states' variance; directions in which they vary less are not made much of


def match_frequencies(model: PreTrainedModel, text: Tensor, counts: Tensor, groups: list[Tensor]) -> None:
    """`text` is a run of ids, and `counts` has a count for each id. Only the rows of the ids in `groups` change."""
    length = min(_LENGTH, getattr(model.config, "max_position_embeddings", None) or _LENGTH)
    states, logits, _ = predict(model, draw_windows(text, _WINDOWS, length, seed=0))
    ids = torch.cat(groups)
    shift = _shift(logits, counts.to(logits), ids)

    # A model that already predicts well can only lose by the shift, so it is tried on other windows first.
    _, logits, labels = predict(model, draw_windows(text, _WINDOWS, length, seed=1))
    made = torch.zeros_like(shift)
    for group in groups:
        options = [made.index_copy(0, group, strength * shift[group]) for strength in _STRENGTHS]
        made = min(options, key=lambda option: cross_entropy(logits + option, labels).item())

    weight = model.get_output_embeddings().weight
    weight.index_add_(0, ids, torch.outer(made[ids], bias_direction(states, states[:0])).to(weight))


def bias_direction(states: Tensor, unaffected: Tensor) -> Tensor:
    """Most heads have no bias. A direction along which `states` measure about 1, and `unaffected` 0, does its work."""
    wanted, both = states.cpu().double(), torch.cat([states, unaffected]).cpu().double()
    moments = both.T @ both / len(both)
    ridge = _RIDGE * both.var(0).median() * len(moments) + 1e-6 * moments.trace()
    direction = torch.linalg.solve(moments + ridge * torch.eye(len(moments)), wanted.mean(0))
    return (direction / (wanted @ direction).mean()).float().to(states.device)


def _shift(logits: Tensor, counts: Tensor, ids: Tensor) -> Tensor:
    """What to add to the logits of `ids`. The other tokens stay as they are, so they count as one."""
    is_other = torch.ones_like(counts, dtype=torch.bool).index_fill(0, ids, value=False)
    wanted, shown = counts[ids] + _UNSEEN_COUNT, logits[:, ids]
    if is_other.any():
        wanted = torch.cat([wanted, counts[is_other].sum(0, keepdim=True) + _UNSEEN_COUNT])
        shown = torch.cat([shown, logits[:, is_other].logsumexp(1, keepdim=True)], 1)
    shift = torch.zeros_like(wanted)
    for _ in range(_ROUNDS):
        shift += (wanted / wanted.sum()).log() - (shown + shift).softmax(1).mean(0).clamp(min=1e-30).log()
    shift -= shift[-1].item() if is_other.any() else shift.mean()
    trust = counts.sum() / wanted.sum()  # a little text says little about the frequencies
    return torch.zeros_like(counts).index_copy(0, ids, trust * shift[: len(ids)])
