"""SWETokenizerFast: the native encoder behind the interface of transformers' fast tokenizers."""

from typing import Any, NoReturn

from tokenizers import AddedToken, Tokenizer
from transformers import PreTrainedTokenizerFast

from ..basics.files import StrPath
from .calling import CallingTokenizer
from .stored import StoredTokenizer


class _Uncopied:
    """transformers deep-copies the backend that it is given, which for ours costs more than building it."""

    def __init__(self, backend: Tokenizer) -> None:
        self._backend = backend

    def __deepcopy__(self, memo: object) -> Tokenizer:
        return self._backend


class SWETokenizerFast(CallingTokenizer, StoredTokenizer, PreTrainedTokenizerFast):  # type: ignore[misc]
    """The same arguments, ids and speed as `SWETokenizer`, as a `PreTrainedTokenizerFast`.

    Choose it for overflow windows, as in question answering, and for libraries that accept only that class. It takes
    longer to make, and needs a vocabulary that can be exported as tokenizer.json.
    """

    _makes_windows = True

    def __init__(
        self,
        vocab_file: StrPath,
        emoji_file: StrPath | None = None,
        *,
        style: str = "gpt2",
        do_clean_text: bool = False,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"style": style, "do_clean_text": do_clean_text, "dropout": dropout}
        own_arguments = self._configure(vocab_file, emoji_file, kwargs)
        super().__init__(tokenizer_object=_Uncopied(self._current_backend()), **kwargs)
        self._finish_construction(own_arguments)

    @property
    def _tokenizer(self) -> Any:
        """transformers and other libraries reach the backend by this name too."""
        return self.backend_tokenizer

    @_tokenizer.setter
    def _tokenizer(self, tokenizer: Tokenizer) -> None:
        self._backend.replace(tokenizer, self._settings_for_backend())

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        return dict(sorted(self._current_backend().get_added_tokens_decoder().items()))

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("to train an SWE vocabulary, use swe_tokenizer.training.train_vocabulary")
