"""Better first rows than a transfer can give, from what real text shows. Call these without gradients."""

import random
from collections.abc import Callable
from typing import Any

import numpy
import torch
from torch import Tensor

from .alignment import Cut, all_ids, overlaps
from .layers import inputs_for, next_tokens

# The transferred row counts as this many sightings in the text, so it matters only for a token that is hardly seen.
PRIOR_SIGHTINGS = 0.5
FREQUENCY_SAMPLE = 16  # passages on which the model's predictions are measured
FREQUENCY_ROUNDS = 4
UNSEEN_COUNT = 0.5  # added to each token's count
STRENGTHS = (0.0, 0.25, 0.5, 1.0)  # how much of the shift towards the counts to make; the best is taken
RIDGE = 1e-3


def rows_from_context(
    rows: Tensor, old_rows: Tensor, new_cuts: list[Cut], old_cuts: list[Cut], skip: list[int]
) -> None:
    """Make each row the mean of the old tokens that cover its text in the passages, but for the ids in `skip`.

    So `の` starts between BERT's `の` and `##の`, nearer the commoner, and `アメリ` starts as `アメリカ`.
    """
    pairs = overlaps(new_cuts, old_cuts)
    new_ids, old_ids = all_ids(new_cuts)[pairs.new], all_ids(old_cuts)[pairs.old]
    kept = ~numpy.isin(new_ids, skip)
    keys, inverse = numpy.unique(new_ids[kept] * len(old_rows) + old_ids[kept], return_inverse=True)
    weights = torch.from_numpy(numpy.bincount(inverse, pairs.share[kept])).float()
    new, old = map(torch.from_numpy, numpy.divmod(keys, len(old_rows)))
    bags = torch.searchsorted(new, torch.arange(len(rows)))

    def weighted_sum(values: Tensor, prior: Tensor) -> Tensor:
        sums = torch.nn.functional.embedding_bag(old, values, bags, mode="sum", per_sample_weights=weights)
        return sums + PRIOR_SIGHTINGS * prior

    before, source = rows.cpu(), old_rows.cpu()
    totals = weighted_sum(torch.ones(len(source), 1), torch.ones(len(rows), 1))
    means = weighted_sum(source, before) / totals
    # A mean of unlike rows is shorter than any of them, so it is stretched to their mean length.
    centre = source.mean(0)
    lengths = weighted_sum((source - centre).norm(dim=1, keepdim=True), (before - centre).norm(dim=1, keepdim=True))
    means = centre + torch.nn.functional.normalize(means - centre) * lengths / totals
    seen = new.unique()
    rows[seen] = means[seen].to(rows)


def match_frequencies(model: Any, cuts: list[Cut], has_time: Callable[[], bool]) -> None:
    """Shift a decoder's head so that, on the whole, it predicts each token about as often as the passages have it.

    The model runs twice, each time for about as long as a step takes. Nothing is changed if there is no time for that.
    """
    if not has_time():
        return
    generator = random.Random(0)
    states, logits, _ = _predict(model, generator.choices(cuts, k=FREQUENCY_SAMPLE))
    counts = torch.from_numpy(numpy.bincount(all_ids(cuts), minlength=logits.shape[1])).float()
    trust = counts.sum() / (counts.sum() + UNSEEN_COUNT * len(counts))  # a little text says little about the counts
    if (end_id := getattr(model.config, "eos_token_id", None)) is not None:
        counts[end_id] += len(cuts)  # the passages hold no end token, but the model must still stop
    wanted = (counts + UNSEEN_COUNT).log().log_softmax(0)
    shift = torch.zeros_like(wanted)
    for _ in range(FREQUENCY_ROUNDS):
        shift += wanted - (logits + shift).log_softmax(1).logsumexp(0).log_softmax(0)
    shift = trust * (shift - shift.mean())
    if not has_time():
        return

    # A model that already predicts well can only lose by the shift, so it is tried on other passages first.
    _, logits, labels = _predict(model, generator.choices(cuts, k=FREQUENCY_SAMPLE))
    strength = min(STRENGTHS, key=lambda each: torch.nn.functional.cross_entropy(logits + each * shift, labels).item())

    # Most heads have no bias. A direction along which every final state measures about 1 does the work of one.
    gram = states.T @ states
    direction = torch.linalg.solve(gram + RIDGE * gram.diagonal().mean() * torch.eye(len(gram)), states.sum(0))
    weight = model.get_output_embeddings().weight
    weight += torch.outer(strength * shift, direction.float()).to(weight)


def _predict(model: Any, cuts: list[Cut]) -> tuple[Tensor, Tensor, Tensor]:
    """For each token of the passages: the state that the head is given, its logits, and the token that comes next."""
    inputs = inputs_for(model, cuts)
    found: list[Tensor] = []
    with model.get_output_embeddings().register_forward_pre_hook(lambda _head, given: found.append(given[0])):
        logits = model(**inputs).logits
    is_real = inputs["attention_mask"].bool().cpu()
    return found[0].cpu()[is_real].double(), logits.cpu()[is_real].float(), next_tokens(inputs).cpu()[is_real]
