"""Better first rows than a transfer can give, from what real text shows. Call these without gradients."""

import numpy
import torch
from torch import Tensor

from .alignment import Cut, all_ids, overlaps

# The transferred row counts as this many sightings in the text, so it matters only for a token that is hardly seen.
PRIOR_SIGHTINGS = 0.5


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
