"""Running a model that writes text, and seeing what passes its embeddings and its head."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .layers import without_cache


class Pass(NamedTuple):
    """One run of the model on a batch of windows."""

    embedded: Tensor  # what the input embeddings gave
    states: Tensor  # what the head was given, scaled as the model scales its logits
    logits: Tensor


def check_writes_text(model: Any) -> None:
    """Raise unless the model predicts each token from those before it, through a plain head."""
    refusal = ValueError(
        f"{type(model).__name__} cannot be adapted to a graft, which takes a model from AutoModelForCausalLM with a "
        "plain head; use transfer_embeddings, and then train it as usual"
    )
    if len({parameter.device for parameter in model.parameters()}) > 1:
        raise ValueError("the model lies on several devices, and adapting it to a graft needs one; drop device_map")
    ids = torch.tensor([[5, 6, 7], [5, 6, 8]], device=model.device)
    try:
        with torch.enable_grad():
            run = run_model(model, ids)
            torch.autograd.grad(run.logits.sum(), run.embedded)
    except Exception as error:
        raise refusal from error
    is_plain = run.embedded.shape[:2] == ids.shape and run.states.shape[:2] == ids.shape
    if not is_plain or not torch.allclose(run.logits[0, :2], run.logits[1, :2], rtol=1e-4, atol=1e-4):
        raise refusal


def run_model(model: Any, ids: Tensor, *, bf16: bool = False) -> Pass:
    found = {}

    def after_embeddings(_module: object, _inputs: object, output: Tensor) -> Tensor:
        found["embedded"] = output.detach().requires_grad_()
        return found["embedded"].clone()  # some models scale it in place

    def after_head(_module: object, inputs: tuple[Tensor], output: Tensor) -> None:
        found.update(states=inputs[0].detach(), head_spread=output.detach()[:, -1].float().std())

    with (
        model.get_input_embeddings().register_forward_hook(after_embeddings),
        model.get_output_embeddings().register_forward_hook(after_head),
        torch.autocast(ids.device.type, torch.bfloat16) if bf16 else nullcontext(),
    ):
        logits = model(input_ids=ids, attention_mask=torch.ones_like(ids), **without_cache(model)).logits
    scale = logits.detach()[:, -1].float().std() / found["head_spread"]  # 1, but for a few such as Granite and Cohere
    return Pass(found["embedded"], found["states"] * scale, logits)
