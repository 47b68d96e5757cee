"""The directions of each layer's input that Japanese uses and other text hardly does.

A layer's weights are changed only along these, as with a LoRA adapter whose first matrix is fixed. What is learnt for
Japanese then mostly passes other text by. They are the top generalised eigenvectors of the two covariances.
"""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor
from torch.nn import Module
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from .running import inputs_of

_RANK = 96
_CAUTION = 30.0  # a direction is damped unless Japanese varies this many times as much along it as other text
_RIDGE = 0.1  # of the median variance of other text
_MOST_VALUES = 1 << 29  # in the covariances that are held at once; a large model is run once for each group of layers


def linear_layers(model: PreTrainedModel) -> dict[str, Module]:
    head = model.get_output_embeddings()
    modules = model.named_modules()
    return {
        name: module for name, module in modules if isinstance(module, torch.nn.Linear | Conv1D) and module is not head
    }


def as_linear(layer: Module) -> Tensor:
    """The weights with a row for each output. GPT-2 keeps them the other way round."""
    return layer.weight.T if isinstance(layer, Conv1D) else layer.weight


def find_directions(
    model: PreTrainedModel, names: Collection[str], japanese: Tensor, other: Tensor
) -> dict[str, Tensor]:
    """Return for each named layer the fixed matrix, scaled to the spread of the layer's output."""
    groups: list[dict[str, Module]] = [{}]
    size = 0
    for name, layer in linear_layers(model).items():
        if name in names:
            values = as_linear(layer).shape[1] ** 2
            if groups[-1] and size + values > _MOST_VALUES:
                groups.append({})
                size = 0
            groups[-1][name] = layer
            size += values

    covariances: dict[str, Tensor] = {}
    directions: dict[str, Tensor] = {}

    def see_other(name: str, inputs: Tensor, _outputs: Tensor) -> None:
        covariances[name] = inputs.T @ inputs / len(inputs)

    def see_japanese(name: str, inputs: Tensor, outputs: Tensor) -> None:
        if name in covariances:
            directions[name] = _top_directions(inputs, covariances.pop(name)) * outputs.std(0).median()

    for group in groups:
        _watch(model, group, other, see_other)
        _watch(model, group, japanese, see_japanese)
    return directions


def _watch(
    model: PreTrainedModel, layers: dict[str, Module], windows: Tensor, see: Callable[[str, Tensor, Tensor], None]
) -> None:
    def hook(name: str, _layer: Module, inputs: tuple[Tensor], outputs: Tensor) -> None:
        if inputs[0].shape[:-1].numel() == windows[:, 1:].numel():  # an expert sees only some of the tokens
            with torch.autocast(outputs.device.type, enabled=False):
                see(name, inputs[0].flatten(0, -2).float(), outputs.flatten(0, -2).float())

    with ExitStack() as hooks:
        for name, layer in layers.items():
            hooks.enter_context(layer.register_forward_hook(partial(hook, name)))
        model.base_model(**inputs_of(model, windows))


def _top_directions(japanese: Tensor, covariance: Tensor) -> Tensor:
    device, covariance = japanese.device, covariance.cpu().double() if japanese.is_mps else covariance.double()
    ridge = _RIDGE * covariance.diagonal().median() + 1e-7 * covariance.trace() + 1e-12
    root = torch.linalg.cholesky(covariance + ridge * torch.eye(len(covariance), device=covariance.device)).float()
    whitened = torch.linalg.solve_triangular(root.T, japanese.to(root.device), upper=True, left=False)
    rank = min(_RANK, *whitened.shape)
    _, spreads, vectors = torch.svd_lowrank(whitened / len(whitened) ** 0.5, q=min(rank + 32, *whitened.shape), niter=3)
    scaled = vectors[:, :rank] / (spreads[:rank] ** 2 + _CAUTION).sqrt()
    found: Tensor = torch.linalg.solve_triangular(root.T, scaled, upper=True)
    return found.T.contiguous().to(device)
