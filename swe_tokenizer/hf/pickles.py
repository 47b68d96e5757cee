"""What a pickle of a tokenizer holds: the constructor's arguments, the added tokens, and the plain attributes."""

from collections.abc import Callable
from typing import Any

from transformers import PreTrainedTokenizerFast

from ..added.table import Added
from ..saved import layout
from ..saved.settings import EDITS_KEY, ROLES
from . import old_pickles

_VERSION = 1
_ARGUMENTS = ("style", "do_clean_text", "do_lower_case", "dropout", "token_strings")
# The attributes that a pickle leaves out, because the constructor makes them from its arguments.
_REBUILT = (
    *("_added", "_backend", "_cache", "_style", "_cleans", "_dropout"),
    *("_added_tokens_decoder", "_added_tokens_encoder", "tokens_trie"),
)


def state_of(tokenizer: Any) -> dict[str, Any]:
    arguments = {EDITS_KEY: tokenizer.swe_backend_edits} | {name: getattr(tokenizer, name) for name in _ARGUMENTS}
    return {
        "swe_pickle": _VERSION,
        "encoder": tokenizer.swe_encoder,
        "arguments": arguments,
        "added_tokens": [tuple(token) for token in tokenizer.swe_added.by_content.values()],
        "attributes": {name: value for name, value in vars(tokenizer).items() if name not in _REBUILT},
    }


def restore(tokenizer: Any, state: dict[str, Any], construct: Callable[..., None]) -> None:
    """Fill an empty tokenizer. `construct` is our own `__init__`, since a subclass's may take other arguments."""
    if "swe_pickle" not in state:
        state = old_pickles.upgraded(state)
    elif state["swe_pickle"] > _VERSION:
        raise ValueError("a later release pickled this tokenizer; upgrade swe-tokenizer")
    if "stock" in state:
        vars(tokenizer).update(state["stock"])
        object.__setattr__(tokenizer, "__class__", PreTrainedTokenizerFast)
        tokenizer.add_special_tokens({"additional_special_tokens": state["special"]}, False)  # noqa: FBT003
        return
    tokens = [Added(*fields) for fields in state["added_tokens"]]
    no_roles = dict.fromkeys(ROLES)  # they are among the attributes, and the default ones could add tokens
    arguments = state["arguments"] | no_roles | {"_encoder": state["encoder"], "_copied_tokens": tokens}
    construct(tokenizer, layout.VOCAB_FILE, **arguments)
    vars(tokenizer).update(state["attributes"])
