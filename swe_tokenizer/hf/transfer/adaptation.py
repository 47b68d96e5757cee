"""A transfer of embeddings, then a short adaptation on unlabelled text."""

import contextlib
import math
import warnings
from collections.abc import Iterable, Iterator
from numbers import Integral, Real
from time import monotonic
from typing import Any

from tqdm import tqdm
from transformers import PreTrainedTokenizerBase

from ...basics.interrupts import interrupts_held
from ..base import SWETokenizerBase
from .alignment import Cut, cut, read_passages
from .chat import carry_chat_template
from .checks import check_arguments, check_switch
from .embeddings import Model, replace_embeddings
from .parts import find_pieces, prefer_whole_tokens

DEFAULT_STEPS = 500

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
_NO_TRAINING = "for no training at all, use transfer_embeddings"

# What the model is left as. Ctrl-C waits while the embeddings are replaced, but a lack of memory does not.
_UNCHANGED = "The model is unchanged, and still goes with old_tokenizer."
_HALF_CHANGED = "This happened while the model's embeddings were being replaced, so load the model again."
_TRANSFERRED = (
    "The model now goes with new_tokenizer: its embeddings were transferred, and adapted for {} steps. "
    "Fine-tune it as it is, or load it again to start over."
)


def adapt_embeddings(
    model: Model,
    old_tokenizer: PreTrainedTokenizerBase,
    new_tokenizer: SWETokenizerBase,
    texts: Iterable[str],
    *,
    steps: int | None = None,
    minutes: float | None = None,
    bf16: bool = False,
    device: str | None = None,
    progress: bool = True,
) -> Model:
    """Move a pretrained encoder or decoder to `new_tokenizer` and teach it to read that, in place. Return the model.

    This does all that `transfer_embeddings` does. Then each row is set from the old tokens that cover its text in
    `texts`, and the embeddings and the lowest third of the layers are trained to give the hidden states that the model
    had with `old_tokenizer`. A model that writes text also learns to predict the new tokens.

    - `texts`: unlabelled Japanese, like what the model will see. The first three million characters are used.
    - `steps`, `minutes`: the budget; the first to run out ends the training. With neither it is 500 steps.
      A step takes 8 passages of up to 128 characters. The same steps and texts give the same result on a CPU.
    - `bf16`: compute in bfloat16, which is quicker on processors that have it.
    - `device`: where to train. By default a model on the CPU goes to a GPU if there is one. It comes back afterwards.
    - `progress`: show progress on standard error.

    After an error or Ctrl-C the model is whole, and a note on the exception says which tokenizer it goes with.
    """
    budget = _Budget(steps, minutes)
    check_arguments(model, old_tokenizer, new_tokenizer)
    check_switch(model, old_tokenizer, new_tokenizer)
    from . import distillation, layers, starting, tables  # these import torch

    target: Any = model
    layers.split_layers(target)
    passages = read_passages(texts)
    state, done = _UNCHANGED, 0
    try:
        with (
            _in_float32_on(target, device),
            tqdm(desc="Adapting", total=1.0, bar_format=_BAR, disable=not progress) as bar,
        ):
            new_cuts, old_cuts = _cut_both(passages, new_tokenizer, old_tokenizer, target)
            is_decoder = layers.is_decoder(target, old_cuts[0])
            carry_chat_template(target, old_tokenizer, new_tokenizer)
            parts = prefer_whole_tokens(find_pieces(old_tokenizer, new_tokenizer), old_tokenizer, new_tokenizer)
            teacher = layers.copy_lower_part(target)
            with interrupts_held():
                state = _HALF_CHANGED
                replace_embeddings(target, tables.find_tables(target), old_tokenizer, new_tokenizer, parts)
                state = _TRANSFERRED

            rows, old_rows = target.get_input_embeddings().weight, teacher.get_input_embeddings().weight
            textless = [*new_tokenizer.all_special_ids, *new_tokenizer.byte_token_ids.values()]
            starting.rows_from_context(rows, old_rows, new_cuts, old_cuts, skip=textless)
            distiller = distillation.Distiller(target, teacher, new_cuts, old_cuts, is_decoder=is_decoder, bf16=bf16)
            if distiller.writes_text:
                starting.match_frequencies(target, new_cuts)

            while (spent := budget.spent(done)) < 1:
                distance = distiller.step(spent)
                done += 1
                bar.set_postfix_str(f"step {done}, distance {distance:.3f}", refresh=False)
                bar.update(min(budget.spent(done), 1) - bar.n)
    except BaseException as error:
        error.add_note(state.format(done))
        raise
    if not done:
        warnings.warn(f"no time was left for training; give more minutes. {state.format(done)}", stacklevel=2)
    return model


class _Budget:
    def __init__(self, steps: int | None, minutes: float | None) -> None:
        if steps is not None and (isinstance(steps, bool) or not isinstance(steps, Integral) or steps < 1):
            raise ValueError(f"steps must be a whole number from 1 up, not {steps!r:.60}; {_NO_TRAINING}")
        if minutes is not None and (not isinstance(minutes, Real) or not 0 < minutes < math.inf):
            raise ValueError(f"minutes must be a number above 0, not {minutes!r:.60}; {_NO_TRAINING}")
        self._steps = steps or (math.inf if minutes else DEFAULT_STEPS)
        self._seconds = 60 * (minutes or math.inf)
        self._began = monotonic()

    def spent(self, done: int) -> float:
        """The share of the budget that is gone after `done` steps."""
        return max(done / self._steps, (monotonic() - self._began) / self._seconds)


def _cut_both(passages: list[str], new_tokenizer: Any, old_tokenizer: Any, model: Any) -> tuple[list[Cut], list[Cut]]:
    """The passages that the old tokenizer can read, as each tokenizer cuts them, within the model's positions."""
    limit = min(old_tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", math.inf) - 2)
    new_cuts, old_cuts = [], []
    for passage, new, old in zip(passages, cut(new_tokenizer, passages), cut(old_tokenizer, passages), strict=True):
        if ((old.starts >= 0) & (old.starts < old.ends) & (old.ends <= len(passage))).any():
            new_cuts.append(Cut(*(column[: int(limit)] for column in new)))
            old_cuts.append(Cut(*(column[: int(limit)] for column in old)))
    if not old_cuts:
        raise ValueError(
            "old_tokenizer knows nothing in these texts, so the model has nothing to teach; use transfer_embeddings"
        )
    return new_cuts, old_cuts


@contextlib.contextmanager
def _in_float32_on(model: Any, device: str | None) -> Iterator[None]:
    """Put the model in float32 and evaluation mode on the training device, and afterwards back as it was.

    Gradients are off meanwhile; each training step turns them on for itself.
    """
    import torch

    parameters = dict(model.named_parameters(remove_duplicate=False))
    if any(each.is_meta or not each.is_floating_point() for each in parameters.values()):
        raise ValueError("the model is offloaded or quantized; load it without device_map or quantization")
    settings = {name: (each.dtype, each.requires_grad) for name, each in parameters.items()}
    modes = {module: module.training for module in model.modules()}
    home = model.device
    if device is None and home.type == "cpu":
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
    try:
        for parameter in parameters.values():  # not model.float(), as buffers could not be restored exactly
            parameter.data = parameter.data.float()
        if device:
            model.to(device)
        model.eval()
        with torch.no_grad():
            yield
    finally:
        with interrupts_held():
            model.zero_grad()
            for name, parameter in model.named_parameters():
                dtype, parameter.requires_grad = settings[name]
                parameter.data = parameter.data.to(dtype)
            if device:
                model.to(home)
            for module, training in modes.items():
                module.training = training
