"""A model's configuration, checked against what llama.cpp computes for its architecture.

The converter passes over settings that llama.cpp does not have, and the model would then load and write other text.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..export.errors import ExportError
from .metadata import Metadata

_GELU = ("gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh")
# Architecture -> setting -> the values that llama.cpp can run. Each default of transformers is among them.
_RUNNABLE: dict[str, dict[str, tuple[object, ...]]] = {
    "GPT2LMHeadModel": {
        "activation_function": _GELU,
        "scale_attn_weights": (True,),
        "scale_attn_by_inverse_layer_idx": (False,),
        "add_cross_attention": (False,),
    },
    "GPTNeoXForCausalLM": {
        "hidden_act": _GELU,
        "attention_bias": (True,),
        "tie_word_embeddings": (False,),
        "rope_type": ("default",),
    },
    "LlamaForCausalLM": {
        "hidden_act": ("silu", "swish"),
        "rope_type": ("default", "linear", "llama3", "yarn"),
    },
}
# The settings of YaRN, a way to stretch the context, that llama.cpp has no way to change for these architectures.
# The converter writes the first four into the file, but they are never read. `mscale` counts only with the last.
_RUNNABLE_YARN: dict[str, tuple[object, ...]] = {
    "attention_factor": (None,),
    "beta_fast": (32, None),
    "beta_slow": (1, None),
    "truncate": (True,),
    "mscale_all_dim": (None, 0),
}


class Model(NamedTuple):
    folder: Path
    architecture: str
    embeddings: int
    hyperparameters: dict[str, Any]  # what the converter looks for under names that transformers no longer saves
    metadata: Metadata  # what the converter leaves out or assumes


def read_model(folder: Path, config: Mapping[str, Any]) -> Model:
    """Return what the converter needs for the model whose config.json holds `config`, or raise `ExportError`."""
    source = folder / "config.json"
    named = config.get("architectures")
    architecture = named[0] if isinstance(named, list) and named else config.get("model_type")
    if not isinstance(architecture, str) or architecture not in _RUNNABLE:
        raise ExportError(
            f"{source}: the architecture is {architecture!r:.60}, but only {', '.join(_RUNNABLE)} can be written as "
            "GGUF. Serve this model with transformers, or pass --vocab-only for its vocabulary alone"
        )
    try:
        settings = {**config, **_rotary_settings(config)}
        model = _describe(folder, architecture, settings)
    except (KeyError, OverflowError, TypeError, ValueError) as error:
        raise ExportError(f"{source}: a setting is missing or wrong ({error}); save the model again") from None
    _check_runnable(source, settings, _RUNNABLE[architecture])
    if settings["rope_type"] == "yarn":
        _check_yarn(source, config)
    return model


def _check_runnable(source: Path, settings: Mapping[str, Any], table: Mapping[str, tuple[object, ...]]) -> None:
    for name, runnable in table.items():
        if settings.get(name, runnable[0]) not in runnable:
            raise ExportError(
                f"{source}: {name} is {settings[name]!r:.60}, but llama.cpp runs this architecture only with "
                f"{' or '.join(map(repr, runnable))}. Serve this model with transformers, or train with that setting"
            )


def _check_yarn(source: Path, config: Mapping[str, Any]) -> None:
    yarn = _nested_rotary_settings(config)
    _check_runnable(source, yarn, _RUNNABLE_YARN)
    # transformers works these out if they are missing. The converter then fails, or leaves YaRN out without a word.
    for name, default in (
        ("original_max_position_embeddings", "max_position_embeddings"),
        ("factor", "max_position_embeddings / original_max_position_embeddings"),
    ):
        if yarn.get(name) is None:
            raise ExportError(f"{source}: llama.cpp needs {name} among the settings of YaRN; set it to {default}")


def _nested_rotary_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    return dict(config.get("rope_parameters") or config.get("rope_scaling") or {})


def _rotary_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """transformers 5 keeps these in one object, and transformers 4 at the top, some under other names."""
    nested = _nested_rotary_settings(config)
    return {
        "rope_type": nested.get("rope_type", nested.get("type", "default")),
        "rope_theta": nested.get("rope_theta", config.get("rotary_emb_base", config.get("rope_theta", 10000))),
        "rotary_pct": nested.get("partial_rotary_factor", config.get("rotary_pct", 0.25)),
    }


def _describe(folder: Path, architecture: str, settings: Mapping[str, Any]) -> Model:
    hyperparameters: dict[str, Any] = {}
    metadata: Metadata = {}
    if architecture == "GPT2LMHeadModel":
        hyperparameters["n_ctx"] = int(settings["n_positions"])
        metadata["add_feed_forward_length"] = int(settings.get("n_inner") or 4 * settings["n_embd"])
    else:
        metadata["add_rope_freq_base"] = float(settings["rope_theta"])
    if architecture == "GPTNeoXForCausalLM":
        hyperparameters["rotary_pct"] = float(settings["rotary_pct"])
    return Model(folder, architecture, int(settings["vocab_size"]), hyperparameters, metadata)
