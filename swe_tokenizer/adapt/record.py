"""What a grafted model's config says of its training. It survives `save_pretrained`."""

from typing import Any

from transformers import PreTrainedModel

_KEY, _VERSION = "swe_adapted", 1


def earlier_steps(model: PreTrainedModel, first_new_id: int) -> int:
    """How long the model has been adapted to the graft whose ids start here. A further graft starts again from 0."""
    stored = getattr(model.config, _KEY, None)
    if stored is None:
        return 0
    if not isinstance(stored, dict) or stored.get("version") != _VERSION or not isinstance(stored.get("steps"), int):
        raise ValueError(
            f"the setting {_KEY} in this model's config is damaged or from a later release; "
            "restore the file, or upgrade swe-tokenizer"
        )
    return stored["steps"] if stored.get("first_id") == first_new_id else 0


def with_more_steps(model: PreTrainedModel, first_new_id: int, steps: int) -> dict[str, Any]:
    """The setting to put into the model's config after this many further steps."""
    return {_KEY: {"version": _VERSION, "first_id": first_new_id, "steps": earlier_steps(model, first_new_id) + steps}}
