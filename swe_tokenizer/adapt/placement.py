"""Where and in which number format a model is trained."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from ..basics.interrupts import interrupts_held


@contextlib.contextmanager
def in_float32_on(model: Any, device: str | None) -> Iterator[None]:
    """Put the model in float32 and evaluation mode on the training device, and afterwards back as it was.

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
