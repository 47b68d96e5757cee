"""Where and in which number format a model is trained."""

import contextlib
import re
from collections.abc import Iterator

import torch
from transformers import PreTrainedModel

from ..basics.interrupts import interrupts_held


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU, torch raises a plain RuntimeError."""
    is_said = isinstance(error, RuntimeError) and re.search("out of memory|can't allocate memory", str(error))
    return bool(is_said) or isinstance(error, MemoryError | torch.OutOfMemoryError)


@contextlib.contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise MemoryError(
            "the device ran out of memory. Lower the batch size (--batch-size, or batch_size), keep the weights in "
            "bfloat16 (--bf16, or bf16=True), or graft fewer pieces (--max-new-ids)"
        ) from error


@contextlib.contextmanager
def placed_for_training(model: PreTrainedModel, device: str | None, *, float32: bool) -> Iterator[None]:
    """Put the model in evaluation mode on the training device, and afterwards back as it was.

    Gradients are off meanwhile; each training step turns them on for itself.
    """
    parameters = dict(model.named_parameters(remove_duplicate=False))
    if any(each.is_meta or not each.is_floating_point() for each in parameters.values()):
        raise ValueError("the model is offloaded or quantized; load it without device_map or quantization")
    settings = {name: (each.dtype, each.requires_grad) for name, each in parameters.items()}
    modes = {module: module.training for module in model.modules()}
    home = model.device
    if device is None and home.type == "cpu":
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
    try:
        for parameter in parameters.values() if float32 else ():  # model.float() would round buffers on the way back
            parameter.data = parameter.data.float()
        if device:
            model.to(device)
        model.eval()
        with torch.no_grad(), explaining_lack_of_memory():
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
