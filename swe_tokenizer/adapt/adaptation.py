"""A transfer of embeddings, then a short adaptation on unlabelled text, for a model in memory."""

import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from transformers import PreTrainedTokenizerBase

from ..basics.interrupts import interrupts_held
from ..hf.base import SWETokenizerBase
from .alignment import all_ids, cut_both
from .budget import Budget
from .chat import carry_chat_template
from .checks import check_arguments, check_graft, check_switch, has_graft_rows
from .embeddings import Model, extend_embeddings, mark_unsaved, replace_embeddings
from .parts import find_pieces, prefer_whole_tokens
from .scoring import CONTEXT, bits_per_character
from .texts import MAX_CHARACTERS, HeldBack, passages_of, some_texts, take_japanese, up_to

if TYPE_CHECKING:
    from transformers import PreTrainedModel

DEFAULT_STEPS = 500
_ENOUGH_TO_HOLD_BACK = 1000  # characters of other text; with fewer, English is scored

# What the model is left as. Ctrl-C waits while the embeddings are replaced, but a lack of memory does not.
_UNCHANGED = "The model is unchanged, and still goes with old_tokenizer."
_HALF_CHANGED = "This happened while the model's embeddings were being replaced, so load the model again."
_TRANSFERRED = (
    "The model now goes with new_tokenizer: its embeddings were transferred, but their training did not finish. "
    "Fine-tune it as it is, or load it again to start over."
)


def adapt_embeddings(
    model: Model,
    old_tokenizer: PreTrainedTokenizerBase,
    new_tokenizer: PreTrainedTokenizerBase,
    texts: Iterable[str],
    *,
    other_texts: Iterable[str] | None = None,
    train_layers: bool = False,
    steps: int | None = None,
    minutes: float | None = None,
    batch_size: int | None = None,
    bf16: bool = False,
    device: str | None = None,
    progress: bool = True,
) -> Model:
    """Move a pretrained model to `new_tokenizer` and teach it to read that, in place. Return the model.

    Rows that `transfer_embeddings` makes know nothing of how their tokens are used. This makes them, and then trains
    on unlabelled text, so that fine-tuning has much less to repair. After an error or Ctrl-C the model is whole, and a
    note on the exception says which tokenizer it goes with.

    For a graft, only the rows of Japanese tokens are trained by default, so text without Japanese characters gives the
    same hidden states as before. The model must be one that writes text. It may have been transferred or adapted
    already, as by `swe-tokenizer graft`.

    For one of our tokenizers, each row is set from the old tokens that cover its text in `texts`. Then all embeddings
    and the lowest third of the layers are trained to give the hidden states that the model had with `old_tokenizer`.
    A model that writes text also learns to predict the new tokens.

    >>> from transformers import AutoModelForCausalLM, AutoTokenizer
    >>> from swe_tokenizer.hf import graft_tokenizer
    >>> model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    >>> host = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    >>> grafted = graft_tokenizer(host, max_new_ids=500)
    >>> texts, others = ["今日はいい天気です。"], ["It is a fine day."]
    >>> model = adapt_embeddings(model, host, grafted, texts, other_texts=others, steps=1, progress=False)

    Args:
        texts: Unlabelled Japanese, like what the model will see. A graft counts 2.5 million characters for each minute
            or ten steps, and at least three million. A switch uses the first three million.
        other_texts: For a graft, text in the languages to keep. By default the model writes its own.
        train_layers: For a graft, train the layers too, as `swe-tokenizer adapt` does. That gives much better
            Japanese. Either way, other text gets at most 2% worse.
        steps: The most steps to train for. With neither this nor `minutes` it is 500. The same steps and texts give
            the same result on a CPU.
        minutes: The most time to train for. The preparation comes on top, and at least one step is taken.
        batch_size: For a graft, the windows of Japanese in a step. Each has 128 tokens, or 40 if the layers are not
            trained. By default it suits the device.
        bf16: Compute in bfloat16, which is quicker on processors that have it. A graft then leaves the weights in the
            format that they have. Otherwise they are held in float32 meanwhile.
        device: Where to train. By default a model on the CPU goes to a GPU if there is one. It comes back afterwards.
        progress: Show progress on standard error.
    """
    budget = Budget(DEFAULT_STEPS if steps is None and minutes is None else steps, minutes)
    check_arguments(model, old_tokenizer, new_tokenizer)
    from .placement import placed_for_training  # this imports torch, which check_arguments has found

    if batch_size is not None and (type(batch_size) is not int or batch_size < 1):
        raise ValueError(f"batch_size must be a whole number from 1 up, not {batch_size!r:.60}")
    tokenizers = old_tokenizer, new_tokenizer
    if is_switch := isinstance(new_tokenizer, SWETokenizerBase):
        check_switch(model, *tokenizers)
        graft_options = {"other_texts": other_texts, "train_layers": train_layers or None, "batch_size": batch_size}
        if given := [name for name, value in graft_options.items() if value is not None]:
            raise ValueError(f"{given[0]} is for a graft, and new_tokenizer is a switch; see graft_tokenizer")
        stages = _switch(model, *tokenizers, take_japanese(texts), budget, bf16=bf16, visible=progress)
        state = _UNCHANGED
    else:
        state = _TRANSFERRED if has_graft_rows(model, new_tokenizer) else _UNCHANGED
        if state == _UNCHANGED:
            check_graft(model, *tokenizers)
        japanese = some_texts(texts, "texts", must_be_japanese=True)
        others = None if other_texts is None else some_texts(other_texts, "other_texts", must_be_japanese=False)
        stages = _graft(
            model, *tokenizers, japanese, others, budget, batch_size, layers=train_layers, bf16=bf16, visible=progress
        )
    try:
        with placed_for_training(model, device, float32=is_switch or not bf16):
            for state in stages:  # noqa: B007
                pass
    except BaseException as error:
        error.add_note(state)
        raise
    return model


def _graft(
    model: "PreTrainedModel",
    host: PreTrainedTokenizerBase,
    grafted: PreTrainedTokenizerBase,
    texts: Iterable[str],
    other_texts: Iterable[str] | None,
    budget: Budget,
    batch_size: int | None,
    *,
    layers: bool,
    bf16: bool,
    visible: bool,
) -> Iterator[str]:
    """Do the work, and yield the model's state each time that it changes."""
    from .directions import linear_layers
    from .lesson import prepare_lesson
    from .other_text import english_passages
    from .record import with_more_steps
    from .running import check_writes_text
    from .tables import find_tables
    from .teaching import Limit, teach
    from .tokens import graft_tokens
    from .training import Progress

    tables = find_tables(model)
    check_writes_text(model)
    is_host = not has_graft_rows(model, grafted)
    passages = english_passages()
    if other_texts is not None:
        other_texts = list(up_to(other_texts, MAX_CHARACTERS))
        if sum(map(len, other_texts)) >= _ENOUGH_TO_HOLD_BACK:
            held_back = HeldBack(other_texts, "other_texts")
            other_texts, passages = list(held_back), held_back.passages()
    limit = Limit(passages, bits_per_character(model, host if is_host else grafted, passages, context=CONTEXT))
    if is_host:
        with interrupts_held():
            yield _HALF_CHANGED
            extend_embeddings(model, tables, host, grafted)
            yield _TRANSFERRED
    mark_unsaved(model)

    tokens = graft_tokens(grafted)
    lesson = prepare_lesson(
        model,
        grafted,
        tokens,
        texts,
        other_texts,
        budget=budget,
        layers=linear_layers(model) if layers else (),
        bf16=bf16,
        report=lambda step: None,
        visible=visible,
    )
    progress = Progress()
    teach(model, grafted, tokens, lesson, limit, progress, batch_size=batch_size, bf16=bf16, visible=visible)
    model.config.update(with_more_steps(model, tokens.first_new_id, progress.steps))


def _switch(
    model: "PreTrainedModel",
    old: PreTrainedTokenizerBase,
    new: SWETokenizerBase,
    texts: list[str],
    budget: Budget,
    *,
    bf16: bool,
    visible: bool,
) -> Iterator[str]:
    """Do the work, and yield the model's state each time that it changes."""
    import torch

    from . import layers
    from .distillation import Distiller
    from .frequencies import match_frequencies
    from .starting import rows_from_context
    from .tables import find_tables
    from .training import Progress, train

    tables = find_tables(model)
    layers.split_layers(model)
    new_cuts, old_cuts = cut_both(passages_of(texts), new, old, model)
    layers.check_trainable(model, old_cuts[0])
    is_decoder = layers.is_decoder(model, old_cuts[0])
    teacher = layers.copy_lower_part(model)
    carry_chat_template(model, old, new)
    pieces = prefer_whole_tokens(find_pieces(old, new), old, new)
    with interrupts_held():
        yield _HALF_CHANGED
        dropped = replace_embeddings(model, tables, old, new, pieces)
        yield _TRANSFERRED
    for message in dropped:
        warnings.warn(message, stacklevel=3)

    rows, old_rows = model.get_input_embeddings().weight, teacher.get_input_embeddings().weight
    rows_from_context(rows, old_rows, new_cuts, old_cuts, skip=[*new.all_special_ids, *new.byte_token_ids.values()])
    distiller = Distiller(model, teacher, new_cuts, old_cuts, is_decoder=is_decoder, bf16=bf16)
    if distiller.writes_text:
        ids = torch.from_numpy(all_ids(new_cuts))
        counts = ids.bincount(minlength=len(rows))
        if new.eos_token_id is not None:
            counts[new.eos_token_id] += len(new_cuts)  # the passages hold no end token, but the model must still stop
        match_frequencies(model, ids, counts, [torch.arange(len(rows), device=model.device)])
    train(distiller, budget, Progress(), visible=visible)
