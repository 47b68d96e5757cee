"""Running any transformers model on passages, and reading the hidden states of one of its lower layers."""

import copy
import inspect
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from .alignment import Cut

LOWER_SHARE = 1 / 3  # of a model's layers


class _Reached(Exception):
    """Ends a forward pass at the layer whose output is wanted."""


def split_layers(model: PreTrainedModel) -> tuple[list[torch.nn.Module], list[torch.nn.Module]]:
    """Return the lower layers, which are adapted, and the upper ones, which stay as they are."""
    count = getattr(model.config, "num_hidden_layers", None)
    for module in model.base_model.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == count and not _shares_layers(model):
            layers, lower = list(module), max(1, round(len(module) * LOWER_SHARE))
            return layers[:lower], layers[lower:]
    raise _not_plain(model)


def _not_plain(model: PreTrainedModel) -> ValueError:
    return ValueError(
        f"{type(model).__name__} is not a plain stack of layers, as BERT, GPT-2 and Llama are, so it cannot be "
        "adapted; use transfer_embeddings"
    )


def _shares_layers(model: PreTrainedModel) -> bool:
    return hasattr(model.config, "num_hidden_groups")  # ALBERT runs one layer many times


def copy_lower_part(model: PreTrainedModel) -> Any:
    """A copy of the model that shares the upper layers with it, to save memory."""
    shared = {id(layer): layer for layer in split_layers(model)[1]}
    return copy.deepcopy(model, shared).requires_grad_(requires_grad=False)


def inputs_for(model: PreTrainedModel, cuts: list[Cut]) -> dict[str, Any]:
    """The passages as one batch, padded on the right."""
    rows = [torch.from_numpy(each.ids) for each in cuts]
    pad_id = getattr(model.config, "pad_token_id", None) or 0
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=pad_id)
    mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
    device = model.get_input_embeddings().weight.device
    return {"input_ids": ids.to(device), "attention_mask": mask.to(device), **without_cache(model)}


def without_cache(model: PreTrainedModel) -> dict[str, bool]:
    """The argument that turns the cache off. RWKV and its kin change theirs in place, which spoils the gradient."""
    return {"use_cache": False} if "use_cache" in inspect.signature(model.forward).parameters else {}


def next_tokens(inputs: dict[str, Tensor]) -> Tensor:
    """The label of each position: the token after it, or -100, which losses pass over, where there is none."""
    ids = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)
    return torch.nn.functional.pad(ids[:, 1:], (0, 1), value=-100)


def lower_states(model: PreTrainedModel, inputs: dict[str, Tensor], *, finish: bool = False) -> tuple[Tensor, Any]:
    """Return what the last lower layer gives for each real token, and with `finish` the model's output too."""
    found = []

    def keep(_layer: object, _inputs: object, output: Any) -> None:
        found.append(output if isinstance(output, Tensor) else output[0])
        if not finish:
            raise _Reached

    with split_layers(model)[0][-1].register_forward_hook(keep):
        try:
            output = model(**inputs)
        except _Reached:
            output = None
    states = found.pop()
    # Longformer pads them, XLNet puts the positions first, and Gemma 3n has several for each token.
    if states.shape[:-1] != inputs["input_ids"].shape:
        raise _not_plain(model)
    return states[inputs["attention_mask"].bool().to(states.device)].float(), output


def check_trainable(model: PreTrainedModel, sample: Cut) -> None:
    """Raise unless a gradient gets from the lower layers' states to the embeddings, while nothing has changed yet."""
    embeddings = model.get_input_embeddings().weight.requires_grad_()
    try:
        with torch.enable_grad():
            states, _ = lower_states(model, inputs_for(model, [sample._replace(ids=sample.ids[:8])]), finish=True)
            torch.autograd.grad(states.sum(), embeddings)
    except (RuntimeError, TypeError, IndexError) as error:
        raise _not_plain(model) from error


def is_decoder(model: PreTrainedModel, sample: Cut) -> bool:
    """Whether a token's state depends only on the tokens before it. No setting tells that for every architecture."""
    first, second = sample.ids[[0, 0, 0]], sample.ids[[0, 0, 0]]
    second[1:] = (second[1:] + 7) % len(model.get_input_embeddings().weight)  # so only their first tokens agree
    states, _ = lower_states(model, inputs_for(model, [sample._replace(ids=first), sample._replace(ids=second)]))
    return bool(torch.allclose(states[0], states[len(first)], rtol=1e-4, atol=1e-5))
