"""Finding and replacing a model's tables: the parameters that have one entry for each token id.

Besides the embeddings and the head, there may be biases, a second half of the head (MobileBERT) or embeddings for each
layer (Gemma 3n). No method of transformers lists them all, and a length alone proves nothing, since a model may have
as many positions as ids. So we build the model's class with two sizes of vocabulary, and see what differs.
"""

import copy
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel

from ..saved.model import HASH_SETTINGS, SIZE_SETTINGS


class Table(NamedTuple):
    weight: Tensor
    axis: int  # the one along which the ids run

    @property
    def rows(self) -> Tensor:
        """The values, with the ids first."""
        return self.weight.detach().movedim(self.axis, 0)


def find_tables(model: PreTrainedModel) -> list[Table]:
    """Return each of the model's tables once, however often it is tied. Raise if one of them cannot be transferred."""
    embeddings = model.get_input_embeddings().weight
    size = len(embeddings)
    if any(getattr(model.config, name, None) for name in HASH_SETTINGS):
        raise _cannot_move(model, "embeddings for runs of ids")
    part, small, large = _blank_pair(model, size + 1, size + 2)
    parameters = dict(part.named_parameters(remove_duplicate=False))

    tables = {}
    for name, small_shape in small.items():
        axes = [axis for axis, length in enumerate(small_shape) if length != large[name][axis]]
        if not axes:
            continue
        if name not in parameters or [small_shape[axis] for axis in axes] != [size + 1]:
            raise _cannot_move(model, name)
        tables[id(parameters[name])] = Table(parameters[name], axes[0])
    if id(embeddings) not in tables:
        raise _cannot_move(model, "the embeddings")
    if part is not model and (head := model.get_output_embeddings()) is not None:
        tables |= {id(each): Table(each, 0) for each in head.parameters() if len(each) == size}
    if any(table.weight.is_meta or not table.weight.is_floating_point() for table in tables.values()):
        raise ValueError(
            "the model's embeddings are offloaded or quantized; load it without device_map or quantization"
        )
    return list(tables.values())


def replace_tables(model: PreTrainedModel, tables: list[Table], new_rows: list[Tensor]) -> None:
    """Give each table its new rows, wherever it is tied, and record their number in the modules and the config."""
    size = len(new_rows[0])
    replacements = {}
    for table, rows in zip(tables, new_rows, strict=True):
        values = rows.to(table.weight).movedim(0, table.axis).contiguous()
        replacements[id(table.weight)] = torch.nn.Parameter(values, table.weight.requires_grad)

    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False, remove_duplicate=False)):
            if id(parameter) in replacements:
                setattr(module, name, replacements[id(parameter)])
        if isinstance(module, torch.nn.Embedding):
            module.num_embeddings = len(module.weight)
        elif isinstance(module, torch.nn.Linear) and module.weight.is_floating_point():
            module.out_features, module.in_features = module.weight.shape
        for name in SIZE_SETTINGS:
            if vars(module).get(name) == getattr(model.config, name, -1):  # a copy of the setting
                setattr(module, name, size)
    _set_size(model.config, size)


def _blank_pair(model: PreTrainedModel, small: int, large: int) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The outermost part of the model that its config alone can build, and the shapes in it for two sizes.

    That is the whole model, unless it is compiled or its class takes further arguments.
    """
    for part in model.modules():
        if isinstance(part, PreTrainedModel):
            try:
                return part, _blank_shapes(part, small), _blank_shapes(part, large)
            except TypeError:
                continue
            except Exception as error:
                raise _cannot_move(model, "the config") from error
    raise _cannot_move(model, "the config")


def _blank_shapes(model: PreTrainedModel, size: int) -> dict[str, Any]:
    config = copy.deepcopy(model.config)
    _set_size(config, size)
    with torch.device("meta"):  # which takes no memory
        blank = type(model)(config)
    tensors = [*blank.named_parameters(remove_duplicate=False), *blank.named_buffers(remove_duplicate=False)]
    return {name: tensor.shape for name, tensor in tensors}


def _set_size(config: Any, size: int) -> None:
    for name in SIZE_SETTINGS:
        if getattr(config, name, None) is not None:
            setattr(config, name, size)


def _cannot_move(model: PreTrainedModel, what: str) -> ValueError:
    return ValueError(
        f"{type(model).__name__} depends on token ids in a way that cannot be transferred (see {what}); "
        "keep its own tokenizer"
    )
