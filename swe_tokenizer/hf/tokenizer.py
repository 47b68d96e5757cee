"""SWETokenizer: `SWETokenizerBase` as one of transformers' Python tokenizers."""

from collections.abc import Iterable
from typing import Any

from tokenizers import AddedToken, Tokenizer
from transformers import PreTrainedTokenizer

from ..added.table import Added
from .base import SWETokenizerBase


class SWETokenizer(SWETokenizerBase, PreTrainedTokenizer):  # type: ignore[misc]
    """Japanese Sub-Word Encoding for `Trainer`, pipelines and `generate`. It loses what `SWEEncoder` loses.

    >>> tokenizer = SWETokenizer.from_bundled("swe-32k", style="bert")
    >>> tokenizer.tokenize("今日は慶應へ")
    ['今日', 'は', '慶応', 'へ']
    >>> tokenizer.decode(tokenizer("今日は", "晴れ")["input_ids"])
    '[CLS]今日は[SEP]晴れ[SEP]'

    Args:
        vocab_file: The vocabulary.
        emoji_file: Its emoji table; by default emoji.json beside it. A lossless vocabulary needs none.
        style: "gpt2" adds nothing to a text. "bert" gives `[CLS] A [SEP] B [SEP]` with type ids, and a mask token.
        do_clean_text: Replace URLs, addresses, telephone numbers, dates, prices and box drawing by tags.
        dropout: The subword dropout of every call that does not pass its own `dropout` (and `seed`). It is not saved.
        **kwargs: `token_strings`, "tags" or "text", to choose how tokens are named; `do_lower_case`;
            `fold_width` and `fold_variants`, as in `SWEEncoder`;
            `compat`, as in `SWEEncoder.from_files`; `add_bos_token` and `add_eos_token` for the "gpt2" style;
            and the usual arguments of transformers, such as `pad_token` or `model_max_length`.

    For overflow windows, as in question answering, use `SWETokenizerFast`.
    """

    _makes_windows = False

    @property
    def backend_tokenizer(self) -> Tokenizer | None:  # type: ignore[override]
        """None if the vocabulary cannot be exported. Callers such as `generate` then do without a backend."""
        from ..export import ExportError

        if self._cache.is_unexportable:  # a pipeline asks for each token
            return None
        try:
            return super().backend_tokenizer
        except ExportError:
            self._cache.is_unexportable = True
            return None

    @property
    def _tokenizer(self) -> Any:
        """The token-classification pipeline looks for the backend by this name. A subclass may use it for its own."""
        return self.__dict__.get("_tokenizer") or self.backend_tokenizer

    @_tokenizer.setter
    def _tokenizer(self, own: Any) -> None:
        self.__dict__["_tokenizer"] = own

    def _note_tokens(self, tokens: Iterable[Added]) -> None:
        """Keep up the tables from which transformers answers `added_tokens_decoder` and the like."""
        for token in tokens:
            self._added_tokens_decoder[token.id] = AddedToken(**token.flags)
            self._added_tokens_encoder[token.content] = token.id
        self.total_vocab_size = self._added.size
        super()._note_tokens(tokens)

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return self.tokenize(text, split_special_tokens=True, **kwargs)
