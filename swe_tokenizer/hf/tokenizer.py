"""SWETokenizer: the encoder behind the interface of transformers, and much the quicker of the two classes."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import compress, count
from typing import Any, NamedTuple

from tokenizers import AddedToken
from transformers import BatchEncoding, PreTrainedTokenizer
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils import PaddingStrategy

from ..basics.checks import check_dropout, checked_ids
from ..basics.collector import collector_paused
from ..basics.files import StrPath
from ..rules.edits import Span
from ..saved.added import Added
from . import batches, styles, versions
from .batches import Batch, Side
from .stored import StoredTokenizer


class _Spans(NamedTuple):
    """As much of a fast tokenizer's `Encoding` as chat templates need for assistant masks."""

    offsets: list[Span]
    n_sequences: int = 1

    def char_to_token(self, position: int, sequence: int = 0) -> int | None:
        return next((index for index, (start, end) in enumerate(self.offsets) if start <= position < end), None)


class SWETokenizer(StoredTokenizer, PreTrainedTokenizer):  # type: ignore[misc]
    """Japanese Sub-Word Encoding on the native encoder. It loses what `SWEEncoder` loses.

    Args:
        vocab_file: The vocabulary.
        emoji_file: Its emoji table; by default emoji.json beside it.
        style: "gpt2" adds nothing to a text. "bert" gives `[CLS] A [SEP] B [SEP]` with type ids, and a mask token.
        do_clean_text: Replace URLs, addresses, telephone numbers, dates, prices and box drawing by tags.
        dropout: The subword dropout of every call that does not pass its own `dropout` (and `seed`). It is not saved.
        **kwargs: `compat`, as in `SWEEncoder.from_files`; `add_bos_token` and `add_eos_token` for the "gpt2"
            style; and the usual arguments of transformers, such as `pad_token` or `model_max_length`.

    For `word_ids`, overflow windows and the token-classification pipeline's spans, use `SWETokenizerFast`.
    """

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
        check_dropout(dropout)
        self.dropout = dropout
        self.do_clean_text = bool(do_clean_text)
        self._configure(vocab_file, emoji_file, style, kwargs)
        super().__init__(**kwargs)
        self._adopt(self.swe_added.by_content.values())
        styles.frames(self)  # fails now, not at the first call, if the style lacks a token

    def _adopt(self, tokens: Iterable[Added]) -> None:
        for token in tokens:
            self._added_tokens_decoder[token.id] = AddedToken(**token.flags)
            self._added_tokens_encoder[token.content] = token.id
        self.total_vocab_size = len(self)

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return self.tokenize(text, split_special_tokens=True, **kwargs)

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> BatchEncoding:
        if versions.ENCODE_PLUS_TAKES_BATCHES and not isinstance(text, str):
            is_batch, examples = batches.as_examples(text, text_pair, kwargs.get("is_split_into_words", False))
            if is_batch:
                return self._batch_encode_plus(examples, **kwargs)
        return self._prepare([(text, text_pair or None)], False, **kwargs)

    @collector_paused()
    def _batch_encode_plus(self, batch_text_or_text_pairs: Sequence[Any], **kwargs: Any) -> BatchEncoding:
        return self._prepare(batch_text_or_text_pairs, True, **kwargs)

    def _prepare(
        self,
        examples: Sequence[Any],
        is_batch: bool,
        *,
        add_special_tokens: bool = True,
        padding_strategy: PaddingStrategy = PaddingStrategy.DO_NOT_PAD,
        truncation_strategy: TruncationStrategy = TruncationStrategy.DO_NOT_TRUNCATE,
        max_length: int | None = None,
        stride: int = 0,
        is_split_into_words: bool = False,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_tensors: Any = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_overflowing_tokens: bool = False,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_length: bool = False,
        verbose: bool = True,
        sanitize_control_tokens: bool = False,
        _keep_spans: bool = False,
        **kwargs: Any,
    ) -> BatchEncoding:
        """Encode, truncate, frame and pad a column at a time: transformers' own loop costs more than encoding."""
        if is_batch:
            firsts, seconds = batches.unzip(examples, is_split_into_words)
        else:
            firsts, seconds = [examples[0][0]], None if examples[0][1] is None else [examples[0][1]]
        if sanitize_control_tokens:
            firsts = [versions.encode_sanitized_chat(self, chat) for chat in firsts]
        options, offsets = self._encoder_options(kwargs), return_offsets_mapping or _keep_spans
        batch = Batch(
            self._encode_side(firsts, is_split_into_words, offsets, options, may_lack=False),
            None
            if seconds is None
            else self._encode_side(seconds, is_split_into_words, offsets, options, may_lack=True),
            styles.frames(self) if add_special_tokens else styles.NO_FRAMES,
        )

        extras: dict[str, list[Any]] = {}
        if truncation_strategy != TruncationStrategy.DO_NOT_TRUNCATE and max_length is not None:
            strategy = truncation_strategy.value
            if return_overflowing_tokens and (return_tensors or (seconds and strategy == "longest_first")):
                raise ValueError("for overflow as tensors, or from both texts of a pair, use SWETokenizerFast")
            overflows = batch.truncate(max_length, strategy, self.truncation_side == "left", stride)
            if return_overflowing_tokens:
                extras["overflowing_tokens"] = [list(ids) for ids, _ in overflows]
                extras["num_truncated_tokens"] = [number for _, number in overflows]

        ids = batch.input_ids()
        lengths = list(map(len, ids))
        if (longest := max(lengths, default=0)) > self.model_max_length:
            self._eventual_warn_about_too_long_sequence(ids[lengths.index(longest)], max_length, verbose)
        columns: dict[str, list[Any]] = {"input_ids": ids}
        if "token_type_ids" in self.model_input_names if return_token_type_ids is None else return_token_type_ids:
            columns["token_type_ids"] = batch.type_ids(lengths)
        if "attention_mask" in self.model_input_names if return_attention_mask is None else return_attention_mask:
            columns["attention_mask"] = [[1] * length for length in lengths]
        if return_special_tokens_mask:
            columns["special_tokens_mask"] = batch.special_tokens_mask()
        if offsets:
            columns["offset_mapping"] = batch.offsets()
        if padding_strategy != PaddingStrategy.DO_NOT_PAD:
            width = longest if padding_strategy == PaddingStrategy.LONGEST or max_length is None else max_length
            columns = self._padded(columns, width + -width % (pad_to_multiple_of or 1), padding_side)
        if return_length:
            extras["length"] = lengths

        spans = [_Spans(row) for row in columns["offset_mapping"]] if _keep_spans else None
        if _keep_spans and not return_offsets_mapping:
            del columns["offset_mapping"]
        columns |= extras
        data = columns if is_batch or return_tensors else {name: rows[0] for name, rows in columns.items()}
        return BatchEncoding(data, spans, tensor_type=return_tensors)

    def _padded(self, columns: dict[str, list[Any]], width: int, side: str | None) -> dict[str, list[Any]]:
        side = side or self.padding_side
        if side not in ("left", "right"):
            raise ValueError(f"padding_side must be 'left' or 'right', not {side!r}")
        fillers = {
            "input_ids": self.pad_token_id,
            "token_type_ids": self.pad_token_type_id,
            "attention_mask": 0,
            "special_tokens_mask": 1,
            "offset_mapping": (0, 0),
        }
        return {name: batches.pad(rows, width, fillers[name], side == "left") for name, rows in columns.items()}

    def _encoder_options(self, given: dict[str, Any]) -> dict[str, Any]:
        split, dropout = given.pop("split_special_tokens", None), given.pop("dropout", None)
        options = {
            "clean": given.pop("do_clean_text", self.do_clean_text),
            "dropout": self.dropout if dropout is None else dropout,
            "seed": given.pop("seed", None),
            "split_special_tokens": self.split_special_tokens if split is None else split,
        }
        if given:
            warnings.warn(
                f"SWETokenizer does not know these arguments, and ignores them: {sorted(given)}", stacklevel=5
            )
        return options

    def _encode_side(
        self, texts: Sequence[Any], are_words: bool, offsets: bool, options: dict[str, Any], may_lack: bool
    ) -> Side:
        if len(texts) > 1 and not offsets and set(map(type, texts)) == {str}:
            # One native call for the batch, and a second look only at the texts that hold an added token.
            ids = self.swe_encoder.encode_batch(texts, **options)
            for index in compress(count(), map(self.swe_added.pattern.search, texts)):
                ids[index] = self.swe_added.encode(texts[index], False, options)[0]
            return Side(ids, None)
        encoded = [
            (None, None) if text is None and may_lack else self._encode_input(text, are_words, offsets, options)
            for text in texts
        ]
        return Side([ids for ids, _ in encoded], [spans for _, spans in encoded] if offsets else None)

    def _encode_input(
        self, text: Any, is_words: bool, offsets: bool, options: dict[str, Any]
    ) -> tuple[list[int], list[Span]]:
        """Encode a text, or its words. As in transformers, a list of ids or of token strings is taken as it is."""
        if not isinstance(text, list | tuple):
            return self.swe_added.encode(text, offsets, options)
        if is_words:
            words = [self.swe_added.encode(word, offsets, options) for word in text]
            return [id_ for ids, _ in words for id_ in ids], [span for _, spans in words for span in spans]
        if offsets:
            raise ValueError("offsets need a text, not its ids or tokens")
        ids = [self.swe_added.find_id(token) if isinstance(token, str) else token for token in text]
        if None in ids:
            raise ValueError(f"{text[ids.index(None)]!r:.60} is no token; for words, pass is_split_into_words=True")
        return checked_ids(ids, len(self)), []
