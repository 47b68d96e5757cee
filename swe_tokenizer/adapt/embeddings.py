"""Giving a model one embedding for each id of a new tokenizer."""

import itertools
import warnings
from typing import TYPE_CHECKING, Any, TypeVar

from transformers import PreTrainedTokenizerBase

from ..basics.interrupts import interrupts_held
from ..hf.base import SWETokenizerBase
from ..saved.model import GRAFT_KEY
from .chat import carry_chat_template
from .checks import check_arguments, check_graft, check_switch, position_counter
from .grafted import host_pieces, stored_record
from .parts import Parts, find_pieces, id_count
from .settings import update_settings

if TYPE_CHECKING:
    from torch import Tensor

    from .tables import Table

Model = TypeVar("Model")

# A token of several pieces is rarer than any of them: its output bias is lowered by this for each piece past the first.
_BIAS_PER_PIECE = 1.5
# How far the row of something new lies from the mean row, as a share of the old rows' own spread.
_NEW_ROW_SPREAD = 0.5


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
    >>> model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")  # doctest: +SKIP
    >>> host = AutoTokenizer.from_pretrained("distilbert/distilgpt2")  # doctest: +SKIP
    >>> grafted = graft_tokenizer(host)  # doctest: +SKIP
    >>> transfer_embeddings(model, host, grafted).config.vocab_size == len(grafted)  # doctest: +SKIP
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
        pieces = host_pieces(old_tokenizer, new_tokenizer)
        with interrupts_held():
            extend_embeddings(model, tables, old_tokenizer, new_tokenizer, pieces)
    return model


def replace_embeddings(
    model: Any, tables: "list[Table]", old_tokenizer: Any, new_tokenizer: SWETokenizerBase, pieces: Parts
) -> list[str]:
    """Make each new id's row from the old rows that `pieces` lists for it. Return a warning on each thing dropped."""
    from .tables import replace_tables

    used = id_count(old_tokenizer)
    # Everything is computed before anything is changed, so that a failure leaves the model whole.
    new_rows = [_mix(table.rows[:used], pieces) for table in tables]
    _move_padding(model, tables, new_tokenizer.pad_token_id)
    replace_tables(model, tables, new_rows)
    return update_settings(model, old_tokenizer, new_tokenizer, pieces)


def extend_embeddings(model: Any, tables: "list[Table]", host: Any, grafted: Any, pieces: Parts) -> None:
    """Keep the host's rows, and make one for each further id from the rows that `pieces` lists for it."""
    import torch

    from .tables import replace_tables

    used = id_count(host)
    size = max(id_count(grafted), len(model.get_input_embeddings().weight))
    new_rows = []
    for table in tables:
        kept = table.rows[:used]
        missing: Parts = [[id_] for id_ in range(len(kept), used)]
        still_spare: Parts = [[id_] for id_ in range(id_count(grafted), size)]
        rows = torch.cat([kept, _mix(kept, missing + pieces + still_spare).to(kept)])
        spare = slice(id_count(grafted), len(table.rows))
        rows[spare] = table.rows[spare]
        new_rows.append(rows)
    replace_tables(model, tables, new_rows)
    setattr(model.config, GRAFT_KEY, stored_record(grafted))


def _mix(old: "Tensor", pieces: Parts) -> "Tensor":
    """Return the mean of each token's pieces, for a matrix or a bias. An id that has no row counts as something new."""
    import torch

    rows = old.to("cpu", torch.float32).reshape(len(old), -1)
    flat = list(itertools.chain.from_iterable(pieces))
    unknown = dict.fromkeys(piece for piece in flat if isinstance(piece, str) or piece >= len(rows))
    places = {piece: place for place, piece in enumerate(unknown, len(rows))}
    # Equal rows could not be told apart at first, so each new thing gets some noise of its own.
    noise = torch.randn(len(places), rows.shape[1], generator=torch.Generator().manual_seed(0))
    fresh = rows.mean(0) + noise * rows.std(0) * (_NEW_ROW_SPREAD if old.dim() > 1 else 0.0)
    counts = torch.tensor([len(found) for found in pieces])
    indices = torch.tensor([places.get(piece, piece) for piece in flat])
    means = torch.nn.functional.embedding_bag(indices, torch.cat([rows, fresh]), counts.cumsum(0) - counts, mode="mean")
    if old.dim() == 1:
        return means[:, 0] - _BIAS_PER_PIECE * (counts - 1)
    return means.reshape(len(pieces), *old.shape[1:])


def _move_padding(model: Any, tables: "list[Table]", pad_id: int | None) -> None:
    """Make the live model what its new config would build: the pad id's row, and no other, takes no gradient."""
    for module in model.modules():
        is_table = any(getattr(module, "weight", None) is table.weight for table in tables)
        if is_table and getattr(module, "padding_idx", None) is not None:
            module.padding_idx = pad_id
    if counter := position_counter(model):
        positions = counter.position_embeddings
        positions.weight.data = positions.weight.data.roll(pad_id - counter.padding_idx, 0)
        counter.padding_idx = positions.padding_idx = pad_id
