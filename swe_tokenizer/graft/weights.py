"""Copying a model's weights with some tensors replaced, a shard at a time. Importing this needs torch."""

import pickle
import re
import shutil
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..saved.settings import read_config
from .files import json_bytes
from .host import GraftError

Patch = Callable[[str, Tensor], Tensor | None]  # from a tensor's name and value to its new value, or None to keep it

_TABLE_NAME = re.compile(r"embed|wte|head|output|predictions|decoder|vocab")
_OTHER_NAME = re.compile(r"position|mlp|ffn|feed_forward|attn|attention")


def read_shard(file: Path) -> dict[str, Tensor]:
    """The tensors are mapped into memory, so that only those that are used are read."""
    try:
        if file.suffix == ".safetensors":
            return dict(load_file(file))
        return dict(torch.load(file, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(file)))
    except (SafetensorError, RuntimeError, pickle.UnpicklingError, EOFError) as error:
        cause = " ".join(str(error).split())
        raise GraftError(f"{file} cannot be read ({cause:.200}); fetch or save it again") from None


def patch_weights(files: Mapping[str, Path], output: Path, patch: Patch) -> None:
    """Write each of `files`, which are shards and perhaps their index, into `output` under its name."""
    growth = {"total_size": 0, "total_parameters": 0}
    for name, file in files.items():
        if not name.endswith(".json"):
            for old, new in _patch_shard(file, output / name, patch):
                growth["total_parameters"] += new.numel() - old.numel()
                growth["total_size"] += (new.numel() - old.numel()) * old.element_size()
    for name, file in files.items():
        if name.endswith(".json"):
            index = read_config(file)
            totals = index.get("metadata") or {}
            totals |= {key: totals[key] + more for key, more in growth.items() if key in totals}
            (output / name).write_bytes(json_bytes(index))


def _patch_shard(file: Path, target: Path, patch: Patch) -> list[tuple[Tensor, Tensor]]:
    """Return the old and the new shape of each tensor that has changed, as tensors without data."""
    tensors = read_shard(file)
    changed: dict[tuple[int, torch.Size], tuple[Tensor, Tensor]] = {}
    for name, old in list(tensors.items()):
        place = old.data_ptr(), old.shape  # in a .bin file, tied tensors are one
        if place not in changed and (new := patch(name, old)) is not None:
            changed[place] = old, new.to("cpu", old.dtype).contiguous().clone()
        if place in changed:
            tensors[name] = changed[place][1]
    if not changed:
        shutil.copyfile(file, target)
    elif target.suffix == ".safetensors":
        with safe_open(file, "pt") as opened:
            save_file(tensors, target, opened.metadata())
        target.chmod(target.parent.stat().st_mode & 0o666)  # the library makes its file private
    else:
        torch.save(tensors, target)
    return [(old.to("meta"), new.to("meta")) for old, new in changed.values()]


def is_table(name: str, tensor: Tensor, config: dict[str, Any]) -> bool:
    """Whether a tensor has a row for each id. One that seems to, but cannot be extended, is refused."""
    size = config["vocab_size"]
    if size not in tensor.shape:
        return False
    is_named_so = _TABLE_NAME.search(name) and not _OTHER_NAME.search(name)
    is_plain = tensor.dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)
    if is_named_so and is_plain and len(tensor) == size and "scale" not in name:
        return True
    is_another_size = any(value == size for key, value in config.items() if "vocab" not in key)
    if is_another_size and not is_named_so:
        return False
    raise GraftError(
        f"the tensor {name!r} has an entry for each id, but is quantized or of an unknown kind; graft the model's "
        "unquantized weights, or pass --tokenizer-only and call transfer_embeddings"
    )
