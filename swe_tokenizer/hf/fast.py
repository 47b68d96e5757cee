"""SWETokenizerFast: `SWETokenizerBase` as one of transformers' fast tokenizers."""

from typing import Any, NoReturn

from tokenizers import AddedToken, Tokenizer
from tokenizers.models import BPE
from transformers import PreTrainedTokenizerFast

from .backend import LOCK
from .base import SWETokenizerBase


class SWETokenizerFast(SWETokenizerBase, PreTrainedTokenizerFast):  # type: ignore[misc]
    """The same arguments, ids and speed as `SWETokenizer`, as a `PreTrainedTokenizerFast`.

    Choose it for overflow windows, as in question answering, and for libraries that accept only that class.

    >>> tokenizer = SWETokenizerFast.from_bundled("swe-32k")
    >>> windows = tokenizer("今日は東京へ", max_length=3, stride=1, truncation=True, return_overflowing_tokens=True)
    >>> tokenizer.batch_decode(windows["input_ids"])
    ['今日は東京', '東京へ']
    """

    _makes_windows = True

    def _base_class_arguments(self) -> dict[str, Any]:
        return {"tokenizer_object": self.backend_tokenizer}

    @property
    def backend_tokenizer(self) -> Tokenizer:
        """transformers' constructor wants a backend to set up. It gets an empty one, since ours is slow to build."""
        return super().backend_tokenizer if self._is_constructed else Tokenizer(BPE())

    @property
    def _tokenizer(self) -> Tokenizer:
        """transformers and other libraries reach the backend by this name too."""
        return self.backend_tokenizer

    @_tokenizer.setter
    def _tokenizer(self, backend: Tokenizer) -> None:
        if self._is_constructed:
            self._backend.replace(backend, self._backend_settings())

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        with LOCK:
            return {id_: AddedToken(**token.flags) for id_, token in sorted(self._added.by_id.items())}

    def update_post_processor(self) -> None:
        """Nothing is left to do: the post-processor follows the style and its tokens by itself."""

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("to train an SWE vocabulary, use swe_tokenizer.training.train_vocabulary")
