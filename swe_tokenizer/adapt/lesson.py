"""All that precedes a graft's training: counting the text, gathering other text, and starting the new rows."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from ..basics.checks import first_characters
from .budget import Budget
from .counts import PairCounts, count_pairs, encoded_chunks
from .directions import find_directions
from .fitting import RowFitter, tables_of
from .frequencies import match_frequencies
from .other_text import OtherText, as_the_host_predicts, own_samples
from .running import draw_windows, precision, predict, window_length
from .texts import up_to
from .tokens import GraftTokens
from .training import Progress, train

# The preparation grows with the budget.
_CHARACTERS_PER_MINUTE = 2_500_000
_LEAST_CHARACTERS = 3_000_000
_OTHER_WINDOWS_PER_MINUTE = 4
_LEAST_OTHER_WINDOWS, _MOST_OTHER_WINDOWS = 8, 2048
_FITTING_SHARE = 0.25  # of the minutes
_FITTING_STEPS_PER_STEP, _MOST_FITTING_STEPS = 4, 3000

_MEASURED_WINDOWS = 24  # of each language, to find the layers' directions on
_DAMPED_DIRECTIONS = 16


@dataclass
class Lesson:
    budget: Budget  # what is left for training the model
    counts: PairCounts
    japanese: Tensor  # a run of ids
    other: OtherText
    rows: list[Tensor]  # the Japanese rows of each table, as training finds them
    damping: tuple[Tensor, Tensor]  # the states' main directions, and each times how much to shrink a step along it
    directions: dict[str, Tensor]  # by the name of each layer to train


def prepare_lesson(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerFast,
    tokens: GraftTokens,
    texts: Iterable[str],
    other_texts: Iterable[str] | None,
    *,
    budget: Budget,
    layers: Collection[str],
    bf16: bool,
    report: Callable[[str], None],
    visible: bool,
) -> Lesson:
    """This changes the model's Japanese rows. `layers` names those of its linear layers that are to be trained."""
    length, first_new_id = window_length(model), tokens.first_new_id
    report("Counting the text")
    texts = up_to(texts, max(round(_CHARACTERS_PER_MINUTE * budget.in_minutes), _LEAST_CHARACTERS))
    size = len(model.get_output_embeddings().weight)
    counts, japanese = count_pairs(encoded_chunks(tokens.backend, texts, tokens.end_id), size, first_new_id)
    counts.to(model.device)

    report("Noting how the model treats other text")
    count = round(_OTHER_WINDOWS_PER_MINUTE * budget.in_minutes) if layers else 0
    count = min(max(count, _LEAST_OTHER_WINDOWS), _MOST_OTHER_WINDOWS)
    with precision(model, bf16=bf16):
        if other_texts is None:
            other_ids = own_samples(model, tokenizer, first_new_id, count, length)
        else:
            count *= 4  # the user's text costs less than samples do
            other_texts = first_characters(other_texts, 50 * count * length)
            other_ids = torch.cat(list(encoded_chunks(tokens.backend, other_texts, tokens.end_id)))
        other = as_the_host_predicts(model, other_ids, first_new_id, count, length)

    report("Starting the new rows")
    ids = tokens.japanese_ids.to(model.device)
    new_ids = ids[ids >= first_new_id]
    windows = draw_windows(japanese, 6, length, seed=2)
    frequencies_loss = float(-counts.frequencies[windows[:, 2:]].log().mean())
    counts_loss = counts.loss(*(each.flatten().to(model.device) for each in (windows[:, 1:-1], windows[:, 2:])))
    # A model that reads its rows as they are, because it knows Japanese or has been adapted, keeps them.
    needs_new_rows = cross_entropy(*predict(model, windows)[1:]) > (frequencies_loss + counts_loss) / 2
    if needs_new_rows:
        _spread(model.get_input_embeddings().weight, new_ids, first_new_id)
    match_frequencies(model, japanese, counts.totals, [new_ids, ids[ids < first_new_id]])
    states, for_other = predict(model, windows).states, predict(model, other.windows[:6])
    if needs_new_rows and layers:
        fitter, progress = RowFitter(model, ids, counts, states, for_other), Progress()
        steps = min(_FITTING_STEPS_PER_STEP * (budget.steps or _MOST_FITTING_STEPS), _MOST_FITTING_STEPS)
        train(fitter, Budget(steps, budget.minutes and budget.minutes * _FITTING_SHARE), progress, visible=visible)
        fitter.write_rows()
        states = predict(model, windows).states
        if budget.minutes:
            budget = replace(budget, minutes=max(budget.minutes - progress.seconds / 60, 1e-9))

    directions = {}
    if layers:
        report("Finding what only Japanese uses in each layer")
        with precision(model, bf16=bf16), torch.random.fork_rng():
            torch.manual_seed(0)
            measured = draw_windows(japanese, _MEASURED_WINDOWS, length, seed=3), other.windows[: 2 * _MEASURED_WINDOWS]
            directions = find_directions(model, layers, *measured)
    rows = [table[ids] for table in tables_of(model)]
    return Lesson(budget, counts, japanese, other, rows, _damping(torch.cat([states, for_other.states])), directions)


def _spread(embeddings: Tensor, new_ids: Tensor, first_new_id: int) -> None:
    """Make the new rows as distinct as the host's. Means of the same few bytes are much alike."""
    host_rows, rows = embeddings[:first_new_id].float(), embeddings[new_ids].float()
    spread = (host_rows - host_rows.mean(0)).norm(dim=1).mean()
    offsets = rows - rows.mean(0)
    lengths = offsets.norm(dim=1, keepdim=True).clamp(min=spread)
    embeddings[new_ids] = (rows.mean(0) + normalize(offsets) * lengths).to(embeddings)


def _damping(states: Tensor) -> tuple[Tensor, Tensor]:
    """The states that reach a head lie near a few long vectors, and a small step along one moves a logit by a lot."""
    _, spreads, directions = torch.linalg.svd(states.cpu(), full_matrices=False)
    count = min(_DAMPED_DIRECTIONS, len(spreads) // 4)
    return directions[:count], directions[:count] * (1 - spreads[count] / spreads[:count, None])
