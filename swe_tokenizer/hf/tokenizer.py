"""SWETokenizer: the native encoder behind the interface of transformers' Python tokenizers."""

from collections.abc import Iterable
from typing import Any

from tokenizers import AddedToken
from transformers import PreTrainedTokenizer

from ..added.table import Added
from ..basics.files import StrPath
from .calling import CallingTokenizer
from .stored import StoredTokenizer


class SWETokenizer(CallingTokenizer, StoredTokenizer, PreTrainedTokenizer):  # type: ignore[misc]
    """Japanese Sub-Word Encoding on the native encoder. It loses what `SWEEncoder` loses.

    Args:
        vocab_file: The vocabulary.
        emoji_file: Its emoji table; by default emoji.json beside it. A lossless vocabulary needs none.
        style: "gpt2" adds nothing to a text. "bert" gives `[CLS] A [SEP] B [SEP]` with type ids, and a mask token.
        do_clean_text: Replace URLs, addresses, telephone numbers, dates, prices and box drawing by tags.
        dropout: The subword dropout of every call that does not pass its own `dropout` (and `seed`). It is not saved.
        **kwargs: `token_strings="text"`, to name each token by the text that it decodes to; `do_lower_case`;
            `compat`, as in `SWEEncoder.from_files`; `add_bos_token` and `add_eos_token` for the "gpt2" style;
            and the usual arguments of transformers, such as `pad_token` or `model_max_length`.

    For overflow windows, as in question answering, use `SWETokenizerFast`.
    """

    _makes_windows = False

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
        super().__init__(**kwargs)
        self._finish_construction(own_arguments)

    @property
    def backend_tokenizer(self) -> Any:
        """None if the vocabulary cannot be exported. Callers such as `generate` then do without a backend."""
        from ..export import ExportError

        try:
            return super().backend_tokenizer
        except ExportError:
            return None

    def _adopt(self, tokens: Iterable[Added]) -> None:
        """Keep up the tables from which transformers answers `added_tokens_decoder` and the like."""
        for token in tokens:
            self._added_tokens_decoder[token.id] = AddedToken(**token.flags)
            self._added_tokens_encoder[token.content] = token.id
        self.total_vocab_size = len(self)
        super()._adopt(tokens)

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return self.tokenize(text, split_special_tokens=True, **kwargs)
