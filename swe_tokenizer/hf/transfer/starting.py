"""Better first rows than a transfer can give, from what real text shows."""

from typing import Any

import numpy
import torch
from torch import Tensor

from .alignment import Cut, all_ids, overlaps
from .layers import inputs_for

# The transferred row counts as this many sightings in the text, so it matters only for a token that is hardly seen.
PRIOR_SIGHTINGS = 0.5
RESCALE = True
FREQUENCY_SAMPLE = 16  # passages on which the model's predictions are measured
FREQUENCY_ROUNDS = 4
UNSEEN_COUNT = 0.5  # added to each token's count
RIDGE = 1e-3


@torch.no_grad()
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
    if RESCALE:  # a mean of unlike rows is shorter than any of them
        centre = source.mean(0)
        lengths = weighted_sum((source - centre).norm(dim=1, keepdim=True), (before - centre).norm(dim=1, keepdim=True))
        means = centre + torch.nn.functional.normalize(means - centre) * lengths / totals
    seen = new.unique()
    rows[seen] = means[seen].to(rows)


@torch.no_grad()
def match_frequencies(model: Any, cuts: list[Cut], sample: list[Cut]) -> None:
    """Shift a decoder's head so that, on the whole, it predicts each token as often as the passages have it."""
    head = model.get_output_embeddings()
    inputs = inputs_for(model, sample)
    found: list[Tensor] = []
    with head.register_forward_pre_hook(lambda _head, arguments: found.append(arguments[0])):
        logits = model(**inputs).logits
    is_real = inputs["attention_mask"].bool().cpu()
    states, logits = found[0].cpu()[is_real].double(), logits.cpu()[is_real].float()

    # Most heads have no bias. A direction along which every final state measures about 1 does the work of one.
    gram = states.T @ states
    ridge = RIDGE * gram.diagonal().mean() * torch.eye(len(gram))
    direction = torch.linalg.solve(gram + ridge, states.sum(0))

    counts = torch.from_numpy(numpy.bincount(all_ids(cuts), minlength=logits.shape[1])).float() + UNSEEN_COUNT
    if model.config.eos_token_id is not None:  # the passages hold no end token, but the model must still stop
        counts[model.config.eos_token_id] += len(cuts)
    wanted = (counts / counts.sum()).log()
    shift = torch.zeros_like(wanted)
    for _ in range(FREQUENCY_ROUNDS):
        predicted = (logits + shift).log_softmax(1).logsumexp(0).log_softmax(0)
        shift += wanted - predicted
    head.weight += torch.outer(shift - shift.mean(), direction.float()).to(head.weight)
