"""Stop strings in the form that a model writes. On a folding vocabulary it can write 慶応, but never 慶應."""

import functools
from typing import Any

from transformers import PreTrainedTokenizerBase
from transformers.utils import is_torch_available

from .base import SWETokenizerBase


def register() -> None:
    """`generate` shows its `stop_strings` to no method of the tokenizer, so wrap the class that gets both."""
    if not is_torch_available():
        return
    from transformers.generation.stopping_criteria import StopStringCriteria

    construct = StopStringCriteria.__init__

    @functools.wraps(construct)
    def with_written_forms(
        self: Any, tokenizer: PreTrainedTokenizerBase, stop_strings: Any, *args: Any, **kwargs: Any
    ) -> None:
        is_from_our_folder = "swe_checksums" in getattr(tokenizer, "init_kwargs", ())
        if isinstance(tokenizer, SWETokenizerBase) or is_from_our_folder:
            typed = [stop_strings] if isinstance(stop_strings, str) else list(stop_strings)
            written = [_as_written(text, tokenizer) for text in typed]
            stop_strings = list(dict.fromkeys([*typed, *filter(None, written)]))
        construct(self, tokenizer, stop_strings, *args, **kwargs)

    StopStringCriteria.__init__ = with_written_forms


def _as_written(text: str, tokenizer: PreTrainedTokenizerBase) -> str:
    return str(tokenizer.decode(tokenizer.encode(text, add_special_tokens=False), clean_up_tokenization_spaces=False))
