"""Teaching a grafted model from a lesson, without spoiling its other languages."""

import math
from dataclasses import replace
from typing import NamedTuple

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from ..basics.interrupts import interrupts_held
from .frequencies import bias_direction
from .learner import GraftLearner
from .lesson import Lesson, Recipe
from .running import draw_windows, predict, window_length
from .scoring import CONTEXT, bits_per_character
from .tokens import GraftTokens
from .training import Job, Progress, train

MOST_LOSS = 0.02  # of the host's bits per character on other text, as promised
_AIMED_LOSS = 0.015  # on the few passages that are scored, so that the promise holds on others too
_STRENGTHS = (0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.45, 0.3, 0.0)  # of the layers' change
_SHIFT = 1.0  # of a logit
_LEAST_GAIN = 1e-5  # of a move
_MOST_EPOCHS = 4  # under a budget of minutes alone; after these, a model learns a small text by heart
_MOST_BATCH_SIZE = 48


class Limit(NamedTuple):
    """Other text that is not trained on, and the host's bits per character on it."""

    passages: list[str]
    host_bits: float


def teach(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerFast,
    tokens: GraftTokens,
    lesson: Lesson,
    limit: Limit | None,
    progress: Progress,
    *,
    batch_size: int | None,
    bf16: bool,
    job: Job | None = None,
    visible: bool,
) -> float:
    """Train, and write the result into the model. Return how much of the layers' change kept within the `limit`."""
    batch_size = batch_size or default_batch_size(model, lesson.recipe)
    process, processes = (job.accelerator.process_index, job.accelerator.num_processes) if job else (0, 1)
    learner = GraftLearner(
        model, tokens, lesson, batch_size=batch_size, bf16=bf16, process=process, processes=processes
    )
    tokens_per_step = lesson.recipe.window * batch_size * processes
    most_steps = math.ceil(_MOST_EPOCHS * float(lesson.counts.totals.sum()) / tokens_per_step)
    train(learner, replace(lesson.budget, steps=lesson.budget.steps or most_steps), progress, job=job, visible=visible)

    with interrupts_held():
        learner.rows.write()
        strength = 1.0 if limit is None else _keep_within(limit, model, tokenizer, tokens, lesson, learner)
        learner.write_layers(strength)
    return strength


def _keep_within(
    limit: Limit,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerFast,
    tokens: GraftTokens,
    lesson: Lesson,
    learner: GraftLearner,
) -> float:
    """Give up Japanese, a little at a time, until the other text is within the limit. Return the layers' strength.

    Each move either weakens the layers' change or lowers Japanese logits in other text, whichever helps more.
    """
    head, ids = model.get_output_embeddings().weight, tokens.japanese_ids.to(model.device)
    trained = head[ids]
    with learner.layers_changed():
        other_states = predict(model, lesson.other.windows[:6]).states
        japanese_states = predict(model, draw_windows(lesson.japanese, 6, window_length(model), seed=0)).states
    direction = bias_direction(other_states, japanese_states)

    def bits(setting: tuple[float, float]) -> float:
        strength, shift = setting
        head[ids] = (trained - shift * direction).to(head)
        with learner.layers_changed(strength):
            return bits_per_character(model, tokenizer, limit.passages, context=CONTEXT)

    strength, shift = 1.0, 0.0
    now = bits((strength, shift))
    while now > (1 + _AIMED_LOSS) * limit.host_bits:
        weaker = next((each for each in _STRENGTHS if each < strength and lesson.directions), strength)
        best, setting = min((bits(each), each) for each in [(weaker, shift), (strength, shift + _SHIFT)])
        if best > now * (1 - _LEAST_GAIN):
            break
        now, (strength, shift) = best, setting
    head[ids] = (trained - shift * direction).to(head)
    return strength


def default_batch_size(model: PreTrainedModel, recipe: Recipe) -> int:
    """In Japanese windows. A GPU gets what half of its free memory holds."""
    if model.device.type != "cuda":
        return recipe.cpu_batch_size
    config = model.config
    values_per_token = 8 * config.vocab_size + 40 * config.hidden_size * config.num_hidden_layers
    free_bytes, _ = torch.cuda.mem_get_info(model.device)
    return int(min(max(free_bytes / 2 / (4 * values_per_token * recipe.window), 1), _MOST_BATCH_SIZE))
