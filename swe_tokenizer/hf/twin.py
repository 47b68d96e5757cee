"""One of our classes in place of the stock class, which has no dropout and knows nothing of bytes and tags."""

import tempfile
from typing import Any

from .base import SWETokenizerBase
from .tokenizer import SWETokenizer

_SETTINGS = ("padding_side", "truncation_side", "model_max_length", "split_special_tokens")


def is_from_our_folder(tokenizer: Any) -> bool:
    """Whether a stock tokenizer was loaded from a folder that one of our classes saved."""
    return "swe_checksums" in getattr(tokenizer, "init_kwargs", ())


class Twin:
    """Keeps an `SWETokenizer` equal to a stock tokenizer that was loaded from one of our folders."""

    def __init__(self) -> None:
        self._state: list[Any] = []

    def of(self, tokenizer: Any) -> SWETokenizerBase:
        """One of our own classes needs no twin, and is returned itself."""
        if isinstance(tokenizer, SWETokenizerBase):
            return tokenizer
        if not is_from_our_folder(tokenizer):
            raise TypeError(
                "SWECollator needs an SWETokenizer, an SWETokenizerFast or a tokenizer loaded from a folder that they "
                f"saved, not this {type(tokenizer).__name__}; for others, use DataCollatorForLanguageModeling"
            )
        settings = {name: getattr(tokenizer, name) for name in _SETTINGS}
        state = [settings, tokenizer.special_tokens_map, len(tokenizer.added_tokens_decoder)]
        if state != self._state:
            # Its own folder may be gone, and lacks the tokens that were added since.
            with tempfile.TemporaryDirectory() as folder:
                tokenizer.save_pretrained(folder)
                try:
                    self._ours = SWETokenizer.from_pretrained(folder, **settings)
                except ValueError as error:
                    raise ValueError(
                        "this tokenizer no longer follows the SWE vocabulary that it was loaded with, as after "
                        "train_new_from_iterator; load the folder again, or use DataCollatorForLanguageModeling"
                    ) from error
            self._state = state
        return self._ours
