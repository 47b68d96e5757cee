"""SWETokenizerFast: the face of `SWETokenizerBase` that is one of transformers' fast tokenizers."""

from typing import Any, NoReturn

from tokenizers import AddedToken, Tokenizer
from transformers import PreTrainedTokenizerFast

from .backend import LOCK
from .base import SWETokenizerBase


class _Uncopied:
    """transformers deep-copies the backend that it is given, which for ours costs more than building it."""

    def __init__(self, backend: Tokenizer) -> None:
        self._backend = backend

    def __deepcopy__(self, memo: object) -> Tokenizer:
        return self._backend


class SWETokenizerFast(SWETokenizerBase, PreTrainedTokenizerFast):  # type: ignore[misc]
    """The same arguments, ids and speed as `SWETokenizer`, as a `PreTrainedTokenizerFast`.

    Choose it for overflow windows, as in question answering, and for libraries that accept only that class. It takes
    longer to make, and needs a vocabulary that can be exported as tokenizer.json.

    >>> tokenizer = SWETokenizerFast.from_bundled("swe-32k")
    >>> windows = tokenizer("今日は東京へ", max_length=3, stride=1, truncation=True, return_overflowing_tokens=True)
    >>> tokenizer.batch_decode(windows["input_ids"])
    ['今日は東京', '東京へ']
    """

    _makes_windows = True

    def _arguments_of_face(self) -> dict[str, Any]:
        return {"tokenizer_object": _Uncopied(self._current_backend())}

    @property
    def _tokenizer(self) -> Any:
        """transformers and other libraries reach the backend by this name too."""
        return self.backend_tokenizer

    @_tokenizer.setter
    def _tokenizer(self, tokenizer: Any) -> None:
        with LOCK:
            self._backend.replace(tokenizer, self._settings_for_backend())

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        return dict(sorted(self._current_backend().get_added_tokens_decoder().items()))

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("to train an SWE vocabulary, use swe_tokenizer.training.train_vocabulary")
