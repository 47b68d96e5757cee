"""Giving a model one embedding for each id of a new tokenizer."""

import warnings
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..basics.interrupts import interrupts_held
from ..graft.host import Host
from ..hf.base import SWETokenizerBase
from ..saved.model import GRAFT_KEY, id_count
from .chat import carry_chat_template
from .checks import check_arguments, check_graft, check_switch, position_counter, stored_record
from .parts import Parts, find_pieces
from .settings import update_settings

if TYPE_CHECKING:
    from .tables import Table

Model = TypeVar("Model")

# PEFT gives an adapter this as the name of its base, so loading the adapter fails, and shows these words.
_UNSAVED = "this model's embeddings were changed in memory: save it, and load that folder as the adapter's base"


def transfer_embeddings(
    model: Model, old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: PreTrainedTokenizerBase
) -> Model:
    """Give a pretrained encoder or decoder one embedding per id of `new_tokenizer`, in place, and return it.

    A new token starts as the mean of the old tokens that spell its text, so the model has less to learn than from
    random rows. The output head, its bias and any other parameter with a row per id follow, tied or not. This needs no
    text and no seed. The model then needs training on Japanese, and `adapt_embeddings` gives it a far better start.
    Call this after adding tokens to `new_tokenizer`, and before making an optimizer or a PEFT adapter.

    If `new_tokenizer` is a graft on to the old one, or one of ours that extends it, every old token keeps its row bit
    for bit. Spare rows, which no old token had, go to new tokens.

    Any other of our tokenizers is a switch, and **the old embeddings are lost**, with most of the model's English.
    Special tokens are matched by role and bytes by value, and what the old tokenizer cannot write starts near the mean
    of all rows. The ids in the config and the generation config follow, and a warning names what is dropped. Unless
    `new_tokenizer` has its own, it gets the old `model_max_length`, and the chat template with the tokens in it.

    >>> from transformers import AutoModelForCausalLM, AutoTokenizer
    >>> from swe_tokenizer.hf import graft_tokenizer
    >>> model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    >>> host = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    >>> grafted = graft_tokenizer(host)
    >>> transfer_embeddings(model, host, grafted).config.vocab_size >= len(grafted)
    True
    """
    check_arguments(model, old_tokenizer, new_tokenizer)
    from .tables import find_tables  # this imports torch, which check_arguments has found

    tables = find_tables(model)
    if isinstance(new_tokenizer, SWETokenizerBase):
        check_switch(model, old_tokenizer, new_tokenizer)
        carry_chat_template(model, old_tokenizer, new_tokenizer)
        pieces = find_pieces(old_tokenizer, new_tokenizer)
        with interrupts_held():
            dropped = replace_embeddings(model, tables, old_tokenizer, new_tokenizer, pieces)
        for message in dropped:
            warnings.warn(message, stacklevel=2)
    else:
        check_graft(model, old_tokenizer, new_tokenizer)
        extend_embeddings(model, tables, old_tokenizer, new_tokenizer)
    return model


def replace_embeddings(
    model: PreTrainedModel,
    tables: "list[Table]",
    old_tokenizer: PreTrainedTokenizerBase,
    new_tokenizer: SWETokenizerBase,
    pieces: Parts,
) -> list[str]:
    """Make each new id's row from the old rows that `pieces` lists for it. Return a warning on each thing dropped."""
    from ..graft.rows import mixed
    from .tables import replace_tables

    used = id_count(old_tokenizer)
    # Everything is computed before anything is changed, so that a failure leaves the model whole.
    new_rows = [mixed(table.rows[:used], pieces) for table in tables]
    _move_padding(model, tables, new_tokenizer.pad_token_id)
    replace_tables(model, tables, new_rows)
    mark_unsaved(model)
    return update_settings(model, old_tokenizer, new_tokenizer, pieces)


def extend_embeddings(
    model: PreTrainedModel, tables: "list[Table]", host: PreTrainedTokenizerBase, grafted: PreTrainedTokenizerBase
) -> None:
    """Keep the host's rows, and make one for each further id."""
    from ..graft.rows import Extension
    from .tables import replace_tables

    extension = Extension.of(Host(host.backend_tokenizer.to_str()), grafted.backend_tokenizer)
    new_rows = [extension.extended(table.rows) for table in tables]
    with interrupts_held():
        replace_tables(model, tables, new_rows)
        setattr(model.config, GRAFT_KEY, stored_record(grafted))
        mark_unsaved(model)


def mark_unsaved(model: PreTrainedModel) -> None:
    """An adapter holds only the name of its base model. That name must not lead to the old embeddings."""
    if model.name_or_path != _UNSAVED:
        model.name_or_path = _UNSAVED
        model.get_input_embeddings().register_forward_pre_hook(partial(_refuse_adapter, model))


def _refuse_adapter(model: PreTrainedModel, *_: object) -> None:
    import torch

    is_training = model.training and torch.is_grad_enabled()
    if is_training and "peft_config" in vars(model) and model.name_or_path == _UNSAVED:
        raise ValueError(
            "this model's embeddings were changed in memory, so an adapter that is trained on it could not be loaded "
            "again. Save the model with save_pretrained, load that folder, and pass that to get_peft_model"
        )


def _move_padding(model: PreTrainedModel, tables: "list[Table]", pad_id: int | None) -> None:
    """Make the live model what its new config would build: the pad id's row, and no other, takes no gradient."""
    for module in model.modules():
        is_table = any(getattr(module, "weight", None) is table.weight for table in tables)
        if is_table and getattr(module, "padding_idx", None) is not None:
            module.padding_idx = pad_id
    if counter := position_counter(model):
        positions = counter.position_embeddings
        positions.weight.data = positions.weight.data.roll(pad_id - counter.padding_idx, 0)
        counter.padding_idx = positions.padding_idx = pad_id
