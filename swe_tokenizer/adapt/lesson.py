"""All that precedes a graft's training: counting the text, gathering other text, and starting the new rows."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from ..basics.checks import first_characters
from .budget import Budget
from .counts import PairCounts, count_pairs, encoded_chunks
from .directions import find_directions
from .fitting import RowFitter
from .frequencies import match_frequencies
from .other_text import OtherText, as_the_host_predicts, own_samples
from .record import earlier_steps
from .row_changes import tables_of
from .running import WINDOW, draw_windows, precision, predict, window_length
from .texts import up_to
from .tokens import GraftTokens
from .training import Progress, train

# The preparation grows with the budget.
_CHARACTERS_PER_MINUTE = 2_500_000
_LEAST_CHARACTERS = 3_000_000
_OTHER_WINDOWS_PER_MINUTE = 4
_LEAST_OTHER_WINDOWS, _MOST_OTHER_WINDOWS = 8, 2048
_FITTING_SHARE = 0.25  # of the minutes
_FITTING_STEPS_PER_STEP, _MOST_FITTING_STEPS = 4, 2400

_MEASURED_WINDOWS = 24  # of each language, to find the layers' directions on


class Recipe(NamedTuple):
    window: int  # tokens
    cpu_batch_size: int  # Japanese windows; a CPU does best with small steps
    row_rate: float  # as a share of the rows' spread
    pace_on_text: float  # the share of the rates once the real next token teaches, which is noisier than the counts
    momentum: float
    byte_weight: float  # of the loss for starting or continuing a character where the text does not
    scores_every_row: bool  # all Japanese tokens are candidates in every step, and not only those that the step favours


_WITH_LAYERS = Recipe(
    window=WINDOW,
    cpu_batch_size=3,
    row_rate=0.006,
    pace_on_text=1.0,
    momentum=0.9,
    byte_weight=10.0,
    scores_every_row=False,
)
_ROWS_ALONE = Recipe(
    window=40,
    cpu_batch_size=5,
    row_rate=0.15,
    pace_on_text=0.1,
    momentum=0.5,
    byte_weight=1.0,
    scores_every_row=True,
)


@dataclass
class Lesson:
    recipe: Recipe
    budget: Budget  # what is left for training the model
    counts: PairCounts
    japanese: Tensor  # a run of ids
    other: OtherText
    rows: list[Tensor]  # the Japanese rows of each table, as training finds them
    states: Tensor  # some that reach the head, in both languages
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
    recipe = _WITH_LAYERS if layers else _ROWS_ALONE
    length = min(window_length(model), recipe.window)
    first_new_id = tokens.first_new_id
    is_adapted = earlier_steps(model, first_new_id) > 0
    report("Counting the text")
    texts = up_to(texts, max(round(_CHARACTERS_PER_MINUTE * budget.in_minutes), _LEAST_CHARACTERS))
    size = len(model.get_output_embeddings().weight)
    counts, japanese = count_pairs(encoded_chunks(tokens.backend, texts, tokens.end_id), size, first_new_id)
    counts.to(model.device)

    report("Noting how the model treats other text")
    count = round(_OTHER_WINDOWS_PER_MINUTE * budget.in_minutes) if layers else 0
    count = min(max(count, _LEAST_OTHER_WINDOWS * window_length(model) // length), _MOST_OTHER_WINDOWS)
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
    # An adapted model keeps its rows. So does one that knows enough Japanese to read them as they are.
    reads_its_rows = cross_entropy(*predict(model, windows)[1:]) <= (frequencies_loss + counts_loss) / 2
    needs_new_rows = not is_adapted and not reads_its_rows
    if needs_new_rows:
        _spread(model.get_input_embeddings().weight, new_ids, first_new_id)
    match_frequencies(model, japanese, counts.totals, [new_ids, ids[ids < first_new_id]])
    states, for_other = predict(model, windows).states, predict(model, other.windows[:6])
    if needs_new_rows and layers:
        fitter, progress = RowFitter(model, ids, counts, states, for_other), Progress()
        steps = min(_FITTING_STEPS_PER_STEP * (budget.steps or _MOST_FITTING_STEPS), _MOST_FITTING_STEPS)
        train(fitter, Budget(steps, budget.minutes and budget.minutes * _FITTING_SHARE), progress, visible=visible)
        fitter.rows.write()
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
    states = torch.cat([states, for_other.states])
    return Lesson(recipe, budget, counts, japanese, other, rows, states, directions)


def _spread(embeddings: Tensor, new_ids: Tensor, first_new_id: int) -> None:
    """Make the new rows as distinct as the host's. Means of the same few bytes are much alike."""
    host_rows, rows = embeddings[:first_new_id].float(), embeddings[new_ids].float()
    spread = (host_rows - host_rows.mean(0)).norm(dim=1).mean()
    offsets = rows - rows.mean(0)
    lengths = offsets.norm(dim=1, keepdim=True).clamp(min=spread)
    embeddings[new_ids] = (rows.mean(0) + normalize(offsets) * lengths).to(embeddings)
