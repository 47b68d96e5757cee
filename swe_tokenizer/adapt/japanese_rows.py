"""Teaching a grafted model Japanese by training only the rows of its Japanese tokens.

No layer changes, and no row that other text uses. Such text therefore gives exactly the hidden states that it gave
before, and can lose only what probability the Japanese tokens take from it.

Adam suits this badly. The states that reach a head all lie near one long vector, so a small step along it moves a
logit by a lot, and Adam takes such a step for every rare token. Here steps are sized by what they do to the logits.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from .pairs import PairCounts
from .passes import Pass, run_model
from .windows import Windows

JAPANESE_WINDOWS, OTHER_WINDOWS = 6, 1  # in a step

FREQUENCY_ROUNDS = 6
STRENGTHS = (0.0, 0.5, 1.0)  # how much of the shift towards the counts to make; the best is taken

WARMUP_STEPS = 4
COUNTED_STEPS = 300  # at most, after which the text itself teaches, since it holds more than pairs
MEMORY = 0.8  # how much of a running mean is kept at each step
RIDGE = 1 / 75  # of the states' variance; directions in which they vary less are not made much of

# A rate is the most that one step changes a logit in a typical state. A row's steps shrink as its gradients add up,
# and a floor holds back a row with little evidence: 1 is the gradient from a single sighting of its token.
COUNTS_RATE, COUNTS_FLOOR = 7.0, 1e-3
TEXT_RATE, TEXT_FLOOR = 1.0, 1.0
INPUT_RATE = 0.08  # the most that one step moves an input row, as a share of the spread of the host's rows


class JapaneseRows:
    """Trains the rows `ids` of a model that writes text. The host's ids are those below `first_new_id`."""

    def __init__(
        self, model: Any, ids: list[int], first_new_id: int, japanese: Windows, other: Windows, *, bf16: bool
    ) -> None:
        self._model, self._japanese, self._other, self._bf16 = model, japanese, other, bf16
        self._inputs, self._outputs = model.get_input_embeddings().weight, model.get_output_embeddings().weight
        self._ids = torch.tensor(ids, device=self._inputs.device)
        self._is_new = self._ids >= first_new_id
        self._counts = PairCounts(japanese.ids, len(self._outputs), first_new_id)
        host_rows = self._inputs[:first_new_id]
        self._spread = (host_rows - host_rows.mean(0)).norm(dim=1).mean()

        self._steps = 0
        self._moments = self._outputs.new_zeros(())  # the running mean of each state times itself
        self._lead_of_counts = 0.0  # the running mean of how much better than the model they predict
        self._input_squares = self._inputs.new_zeros(len(self._inputs))  # for each row, of all its gradients so far
        self._output_squares = self._outputs.new_zeros(len(ids))

    def start(self) -> None:
        """Do what needs no gradient."""
        windows = self._japanese.take(2 * JAPANESE_WINDOWS)
        labels = _judged(windows[:JAPANESE_WINDOWS, 1:])
        loss = cross_entropy(_judged(self._run(windows[:JAPANESE_WINDOWS]).logits), labels)
        if loss > -self._counts.frequencies[labels].log().mean():  # or else it reads the rows as they are
            self._spread_new_rows()
        self._match_frequencies(windows)

    def _spread_new_rows(self) -> None:
        """Make the new rows as distinct as the host's. Means of the same few bytes are much alike."""
        new_ids = self._ids[self._is_new]
        centre = self._inputs[new_ids].mean(0)
        offsets = self._inputs[new_ids] - centre
        lengths = offsets.norm(dim=1, keepdim=True).clamp(min=self._spread)
        self._inputs[new_ids] = centre + normalize(offsets) * lengths

    def _match_frequencies(self, windows: Tensor) -> None:
        """Make every Japanese token about as likely as it is frequent."""
        run = self._run(windows)
        sample, trial = (_judged(half) for half in run.logits.chunk(2))
        shift = self._shift_to_frequencies(sample)

        # A model that already predicts well can only lose by the shift, so it is tried on other windows first.
        labels = _judged(windows[JAPANESE_WINDOWS:, 1:])
        made = torch.zeros_like(shift)
        for ids in (self._ids[self._is_new], self._ids[~self._is_new]):
            options = [made.index_copy(0, ids, strength * shift[ids]) for strength in STRENGTHS]
            made = min(options, key=lambda option: cross_entropy(trial + option, labels).item())

        # Most heads have no bias. A direction along which every state measures about 1 does the work of one.
        states = _judged(run.states)
        direction = _whitening(states.T @ states / len(states), states) @ states.mean(0)
        self._outputs.index_add_(0, self._ids, torch.outer(made[self._ids], direction / (states @ direction).mean()))

    def _shift_to_frequencies(self, logits: Tensor) -> Tensor:
        """What to add to each Japanese token's logit, so that its mean probability is its share of the text."""
        is_other = torch.ones_like(logits[0], dtype=torch.bool).index_fill(0, self._ids, value=False)
        # All other tokens stay as they are, so they count as one, the last.
        logits = torch.cat([logits[:, self._ids], logits[:, is_other].logsumexp(1, keepdim=True)], 1)
        frequencies = self._counts.frequencies
        wanted = torch.cat([frequencies[self._ids], frequencies[is_other].sum(0, keepdim=True)]).log()
        shift = torch.zeros_like(wanted)
        for _ in range(FREQUENCY_ROUNDS):
            shift += wanted - (logits + shift).softmax(1).mean(0).clamp(min=1e-30).log()
        return torch.zeros_like(frequencies).index_copy(0, self._ids, shift[:-1] - shift[-1])

    def step(self, spent: float) -> float:
        """Learn from one batch, when the share `spent` of the budget is gone. Return the loss before the step."""
        windows = torch.cat([self._japanese.take(JAPANESE_WINDOWS), self._other.take(OTHER_WINDOWS)])
        ids, labels = _judged(windows[:, :-1]), _judged(windows[:, 1:])
        japanese = slice(len(ids) * JAPANESE_WINDOWS // len(windows))
        with torch.enable_grad():
            run = self._run(windows)
            logits = _judged(run.logits)

        errors = logits.softmax(1)
        loss = float(-errors[japanese].gather(1, labels[japanese, None]).clamp(min=1e-30).log().mean())
        lead = loss - self._counts.loss(ids[japanese], labels[japanese])
        self._lead_of_counts = MEMORY * self._lead_of_counts + (1 - MEMORY) * lead
        from_counts = self._lead_of_counts > 0 and self._steps < COUNTED_STEPS
        from_text = torch.arange(japanese.stop if from_counts else 0, len(ids))
        errors[from_text, labels[from_text]] -= 1
        if from_counts:
            errors[japanese] -= self._counts.following(ids[japanese])

        (input_gradients,) = torch.autograd.grad(logits, run.embedded, errors)
        if not input_gradients.isfinite().all():
            raise FloatingPointError("the gradient is not finite; check that the model worked with its old tokenizer")
        states = _judged(run.states)
        self._steps += 1
        self._moments = self._moments + max(1 - MEMORY, 1 / self._steps) * (
            states.T @ states / len(states) - self._moments
        )
        whitening = _whitening(self._moments, states)
        pace = min(self._steps / WARMUP_STEPS, 1.0, 2 * (1 - spent))
        self._move_outputs(errors[:, self._ids], states, whitening, pace, from_counts=from_counts)
        self._move_inputs(_judged(input_gradients), ids, whitening, pace)
        return loss

    def _move_outputs(
        self, errors: Tensor, states: Tensor, whitening: Tensor, pace: float, *, from_counts: bool
    ) -> None:
        rate, floor = (COUNTS_RATE, COUNTS_FLOOR) if from_counts else (TEXT_RATE, TEXT_FLOOR)
        floors = torch.where(self._is_new, floor, TEXT_FLOOR)  # the host has trained its own rows
        directions = states @ whitening
        directions /= (directions * states).sum(1).mean()
        likeness = directions @ states.T  # what a step for one state does to the logit in another
        self._output_squares += ((likeness @ errors) * errors).sum(0).clamp(min=0)
        sizes = pace * rate / (self._output_squares.sqrt() + floors)
        self._outputs.index_add_(0, self._ids, (errors * sizes).T @ directions, alpha=-1)

    def _move_inputs(self, gradients: Tensor, ids: Tensor, whitening: Tensor, pace: float) -> None:
        is_trained = torch.isin(ids, self._ids)
        seen, places = ids[is_trained].unique(return_inverse=True)
        sums = gradients.new_zeros(len(seen), gradients.shape[1]).index_add_(0, places, gradients[is_trained])
        if self._inputs is self._outputs:  # keep to the directions that hardly change the row's logit
            sums = sums @ whitening
        self._input_squares[seen] += sums.square().sum(1)
        sizes = pace * INPUT_RATE * self._spread / self._input_squares[seen].sqrt().clamp(min=1e-12)
        self._inputs[seen] -= sizes[:, None] * sums

    def _run(self, windows: Tensor) -> Pass:
        return run_model(self._model, windows[:, :-1], bf16=self._bf16)


def _judged(values: Tensor) -> Tensor:
    """The values at all positions but each window's first, where nothing shows the language yet, as one list."""
    flat = values[:, 1:].flatten(0, 1)
    return flat.float() if flat.is_floating_point() else flat


def _whitening(moments: Tensor, states: Tensor) -> Tensor:
    """A matrix that shrinks each direction by how much the states use it."""
    variance = states.var(0).median() * states.shape[1]  # a median, because a few dimensions can dwarf the rest
    ridge = RIDGE * variance + 1e-6 * moments.trace()
    inverse: Tensor = torch.linalg.inv(moments + ridge * torch.eye(len(moments), device=moments.device))
    return inverse
