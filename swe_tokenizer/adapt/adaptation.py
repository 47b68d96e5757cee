"""A transfer of embeddings, then a short adaptation on unlabelled text."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm
from transformers import PreTrainedTokenizerBase

from ..basics.interrupts import interrupts_held
from ..hf.base import SWETokenizerBase
from .alignment import cut_both
from .budget import Budget
from .chat import carry_chat_template
from .checks import check_arguments, check_graft, check_switch
from .embeddings import Model, extend_embeddings, replace_embeddings
from .grafted import first_graft_id, has_graft_rows, host_pieces, japanese_ids
from .parts import find_pieces, prefer_whole_tokens
from .texts import ENGLISH, passages_of, take_japanese, take_texts

# The shares of `minutes` by which each stage stops taking in text.
READING_SHARE, OTHER_READING_SHARE = 0.1, 0.15
CUTTING_SHARE, OTHER_CUTTING_SHARE = 0.25, 0.3

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"

# What the model is left as. Ctrl-C waits while the embeddings are replaced, but a lack of memory does not.
_UNCHANGED = "The model is unchanged, and still goes with {}."
_HALF_CHANGED = "This happened while the model's embeddings were being replaced, so load the model again."
_TRANSFERRED = (
    "The model now goes with new_tokenizer: its embeddings were transferred, and adapted for {} steps. "
    "Fine-tune it as it is, or load it again to start over."
)

Step = Callable[[float], str]  # trains once, given the share of the budget that is gone, and says how it went


def adapt_embeddings(
    model: Model,
    old_tokenizer: PreTrainedTokenizerBase,
    new_tokenizer: PreTrainedTokenizerBase,
    texts: Iterable[str],
    *,
    other_texts: Iterable[str] | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    bf16: bool = False,
    device: str | None = None,
    progress: bool = True,
) -> Model:
    """Move a pretrained model to `new_tokenizer` and teach it to read that, in place. Return the model.

    Rows that `transfer_embeddings` makes know nothing of how their tokens are used. This makes them, and then trains
    on unlabelled text for a short while, so that fine-tuning has much less to repair.

    For a graft, only the rows of Japanese tokens are trained, the host's own among them. Text without Japanese
    characters gives the same hidden states as before. The model must be one that writes text. It may have been
    transferred or adapted already, as by `swe-tokenizer graft`. A step takes 7 runs of 40 tokens.

    For one of our tokenizers, each row is set from the old tokens that cover its text in `texts`. Then all embeddings
    and the lowest third of the layers are trained to give the hidden states that the model had with `old_tokenizer`.
    A model that writes text also learns to predict the new tokens. A step takes 8 passages of up to 128 characters.

    - `texts`: unlabelled Japanese, like what the model will see. The first three million characters are used.
    - `other_texts`: for a graft, text in the languages to keep. It makes up a seventh of each step, and teaches the
      Japanese tokens to stay out of it. The default is a few lines of English and code.
    - `steps`, `minutes`: the budget; the first to run out ends the training. With neither it is 500 steps. The same
      steps and texts give the same result on a CPU. `minutes` covers the whole call to within a step, and less text is
      used if time is short. Only the transfer, which takes seconds, is finished whatever the time.
    - `bf16`: compute in bfloat16, which is quicker on processors that have it.
    - `device`: where to train. By default a model on the CPU goes to a GPU if there is one. It comes back afterwards.
    - `progress`: show progress on standard error.

    After an error or Ctrl-C the model is whole, and a note on the exception says which tokenizer it goes with.

    >>> from swe_tokenizer.corpus import read_texts
    >>> from swe_tokenizer.hf import graft_tokenizer
    >>> grafted = graft_tokenizer(host)  # doctest: +SKIP
    >>> model = adapt_embeddings(model, host, grafted, read_texts("texts"), minutes=10)  # doctest: +SKIP
    """
    budget = Budget(steps, minutes)
    check_arguments(model, old_tokenizer, new_tokenizer)
    from .placement import in_float32_on  # this imports torch, which check_arguments has found

    job = _Job(model, old_tokenizer, new_tokenizer, budget, bf16=bf16)
    if job.is_graft:
        if job.needs_transfer:
            check_graft(model, old_tokenizer, new_tokenizer)
    else:
        check_switch(model, old_tokenizer, new_tokenizer)
        if other_texts is not None:
            raise ValueError("other_texts is for a graft, as a switch cannot keep other languages; see graft_tokenizer")
    japanese = take_japanese(texts, lambda: budget.has_time(READING_SHARE))
    others = [ENGLISH]
    if other_texts is not None:
        others = take_texts(other_texts, "other_texts", lambda: budget.has_time(OTHER_READING_SHARE))

    try:
        with (
            in_float32_on(model, device),
            tqdm(desc="Adapting", total=1.0, bar_format=_BAR, disable=not progress) as bar,
        ):
            step = job.set_up_graft(japanese, others) if job.is_graft else job.set_up_switch(japanese)
            budget.begin_training()
            while step and (spent := budget.spent(job.steps_done)) < 1:
                report = step(spent)
                job.steps_done += 1
                bar.set_postfix_str(f"step {job.steps_done}, {report}", refresh=False)
                bar.update(min(budget.spent(job.steps_done), 1) - bar.n)
    except BaseException as error:
        error.add_note(job.state())
        raise
    if not job.steps_done:
        warnings.warn(f"no time was left for training; give more minutes. {job.state()}", stacklevel=2)
    return model


class _Job:
    """One adaptation. Each `set_up` method does all that precedes the training, and gives None if time runs out."""

    def __init__(self, model: Any, old_tokenizer: Any, new_tokenizer: Any, budget: Budget, *, bf16: bool) -> None:
        self._model, self._old, self._new = model, old_tokenizer, new_tokenizer
        self._budget, self._bf16 = budget, bf16
        self.is_graft = not isinstance(new_tokenizer, SWETokenizerBase)
        self.needs_transfer = not (self.is_graft and has_graft_rows(model, new_tokenizer))
        self.steps_done = 0
        self._state = _UNCHANGED.format("old_tokenizer" if self.needs_transfer else "new_tokenizer")

    def state(self) -> str:
        return self._state.format(self.steps_done)

    @contextmanager
    def _changing_model(self) -> Iterator[None]:
        with interrupts_held():
            self._state = _HALF_CHANGED
            yield
            self._state = _TRANSFERRED

    def set_up_graft(self, japanese: list[str], others: list[str]) -> Step | None:
        from .japanese_rows import JapaneseRows
        from .passes import check_writes_text
        from .tables import find_tables
        from .windows import Windows

        model, host, grafted, budget = self._model, self._old, self._new, self._budget
        tables = find_tables(model)
        check_writes_text(model)
        windows = Windows(grafted, japanese, model, lambda: budget.has_time(CUTTING_SHARE))
        other_windows = Windows(grafted, others, model, lambda: budget.has_time(OTHER_CUTTING_SHARE))
        pieces = host_pieces(host, grafted) if self.needs_transfer else None
        with self._changing_model():
            if pieces is not None:
                extend_embeddings(model, tables, host, grafted, pieces)
        if not budget.has_time():
            return None

        rows = JapaneseRows(
            model, japanese_ids(grafted), first_graft_id(grafted), windows, other_windows, bf16=self._bf16
        )
        rows.start()
        return lambda spent: f"loss {rows.step(spent):.3f}"

    def set_up_switch(self, japanese: list[str]) -> Step | None:
        from . import layers, starting
        from .distillation import Distiller
        from .tables import find_tables

        model, old, new, budget = self._model, self._old, self._new, self._budget
        tables = find_tables(model)
        layers.split_layers(model)
        new_cuts, old_cuts = cut_both(passages_of(japanese), new, old, model, lambda: budget.has_time(CUTTING_SHARE))
        layers.check_trainable(model, old_cuts[0])
        is_decoder = layers.is_decoder(model, old_cuts[0])
        teacher = layers.copy_lower_part(model)
        carry_chat_template(model, old, new)
        pieces = find_pieces(old, new)
        if budget.has_time():
            pieces = prefer_whole_tokens(pieces, old, new)
        with self._changing_model():
            dropped = replace_embeddings(model, tables, old, new, pieces)
        for message in dropped:
            warnings.warn(message, stacklevel=3)
        if not budget.has_time():
            return None

        rows, old_rows = model.get_input_embeddings().weight, teacher.get_input_embeddings().weight
        textless = [*new.all_special_ids, *new.byte_token_ids.values()]
        starting.rows_from_context(rows, old_rows, new_cuts, old_cuts, skip=textless)
        if not budget.has_time():
            return None
        distiller = Distiller(model, teacher, new_cuts, old_cuts, is_decoder=is_decoder, bf16=self._bf16)
        if distiller.writes_text:
            starting.match_frequencies(model, new_cuts, budget.has_time)
        return lambda spent: f"distance {distiller.step(spent):.3f}"
