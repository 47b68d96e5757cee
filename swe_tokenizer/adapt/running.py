"""Running a model that writes text on windows of ids."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel

from .layers import without_cache
from .placement import is_out_of_memory

WINDOW = 128  # tokens


class Prediction(NamedTuple):
    """At each position of some windows but their first, where nothing shows the language yet."""

    states: Tensor  # what the head was given, scaled as the model scales its logits
    logits: Tensor
    labels: Tensor


def window_length(model: PreTrainedModel) -> int:
    return min(WINDOW, getattr(model.config, "max_position_embeddings", None) or WINDOW)


def draw_windows(ids: Tensor, count: int, length: int, seed: int) -> Tensor:
    """Windows from random places of a run of ids. Each has one more id, to be predicted. A short run is repeated."""
    starts = torch.randint(max(len(ids) - length, 1), (count, 1), generator=torch.Generator().manual_seed(seed))
    return ids[(starts + torch.arange(length + 1)) % len(ids)].long()


def precision(model: PreTrainedModel, *, bf16: bool) -> AbstractContextManager[object]:
    return torch.autocast(model.device.type, torch.bfloat16) if bf16 else nullcontext()


def inputs_of(model: PreTrainedModel, windows: Tensor) -> dict[str, object]:
    ids = windows[:, :-1].to(model.device)
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids), **without_cache(model)}


def predict(model: PreTrainedModel, windows: Tensor) -> Prediction:
    found: dict[str, Tensor] = {}

    def after_head(_module: object, inputs: tuple[Tensor], output: Tensor) -> None:
        found.update(states=inputs[0], spread=output[:, -1].float().std())

    with model.get_output_embeddings().register_forward_hook(after_head):
        logits = model(**inputs_of(model, windows)).logits
    scale = logits[:, -1].float().std() / found["spread"]  # 1, but for a few models such as Granite and Cohere
    columns = found["states"].float() * scale, logits.float(), windows[:, 1:].to(model.device)
    return Prediction(*(column[:, 1:].flatten(0, 1) for column in columns))


def check_writes_text(model: PreTrainedModel) -> None:
    """Raise unless the model predicts each token from those before it, through a plain head."""
    refusal = ValueError(
        f"{type(model).__name__} cannot be adapted to a graft, which takes a model from AutoModelForCausalLM with a "
        "plain head; use transfer_embeddings, and then train it as usual"
    )
    if len({parameter.device for parameter in model.parameters()}) > 1:
        raise ValueError("the model lies on several devices, and adapting it to a graft needs one; drop device_map")
    embeddings = model.get_input_embeddings().weight.requires_grad_()
    try:
        with torch.enable_grad():
            states, logits, _ = predict(model, torch.tensor([[5, 6, 7, 0], [5, 6, 8, 0]]))
            torch.autograd.grad(logits.sum(), embeddings)
    except Exception as error:
        if is_out_of_memory(error):
            raise
        raise refusal from error
    tolerance = 1e-4 if embeddings.dtype == torch.float32 else 1e-2
    if len(states) != 4 or not torch.allclose(logits[0], logits[2], rtol=tolerance, atol=tolerance):
        raise refusal
