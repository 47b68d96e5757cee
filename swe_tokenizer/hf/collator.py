"""SWECollator: from raw texts to a language model's batch, so that dropout and masks differ each epoch."""

import random
from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from transformers import BatchEncoding, PreTrainedTokenizerBase

from ..basics.checks import check_dropout, check_text
from .base import SWETokenizerBase
from .encoded import IGNORED, Columns, columns_of, has_token_labels, truncated
from .words import Splitter, WordFinder, script_runs, special_ids, word_starts, word_starts_of_ids


class SWECollator:
    """Turns a list of examples into a padded batch with `labels`, for causal or masked language modelling.

    An example is a text, or a mapping with a text under `text_column`. It is encoded anew each time it is drawn.
    Every draw comes from the `random` module, which `transformers.set_seed` and PyTorch's data loaders seed.
    `Trainer` removes a text column unless it is given `remove_unused_columns=False`.

    A mapping with `input_ids` and either no text or `labels` of its own is not encoded again, which keeps dropout out
    of an evaluation set. Its `token_type_ids` and `labels` are kept, and its `attention_mask` says which of its ids are
    padding. Masking passes over the tokens that it labels -100. If its labels differ from its ids in any other way,
    it is taken to be masked already and is left as it is.

    >>> from swe_tokenizer import SWETokenizer
    >>> collator = SWECollator(SWETokenizer.from_bundled("swe-8k"), return_tensors="np")
    >>> collator(["今日", {"input_ids": [400, 401, 402], "labels": [-100, 401, 402]}])["labels"].tolist()
    [[1803, -100, -100], [-100, 401, 402]]

    Args:
        tokenizer: Any fast tokenizer: one of our classes, a stock one or a grafted one. If it has no pad token, the
            padding has the id 0, which the attention mask and the labels hide.
        mlm: Whether to mask. By default, whether the tokenizer has a mask token. Without masking the labels are
            the ids themselves, apart from the padding, so an end token is learnt even if it is the pad token too.
        whole_word_mask: Choose words, not tokens. A word is the pieces of one run of kanji, katakana, letters or
            digits, or the bytes of one character, or any other piece alone.
        words: A function from a text to its words, such as a `fugashi.Tagger()`, to mask those instead. It changes no
            id, so words that share a piece are masked together. For `input_ids` it is given their decoded text.
            A `Tagger` cannot be pickled, so if your data loader's workers are not forked, as on macOS and Windows,
            give a module's function that calls one.
        mlm_probability: The chance of each token or word to be chosen. Special tokens never are. A batch in which
            none was chosen would have no loss, so one is chosen then.
        mask_replace_prob: The chance that what was chosen is replaced by the mask token.
        random_replace_prob: The chance that it is replaced by random tokens. Otherwise it is left standing.
        dropout: The subword dropout, which only our classes have; by default the tokenizer's.
        max_length: Examples are truncated to this many tokens; by default the tokenizer's `model_max_length`.
        pad_to_multiple_of: Round the width of a batch up to a multiple of this.
        split_special_tokens: Read a typed special token as ordinary text; by default as the tokenizer does.
        text_column: The key of an example's text.
        return_tensors: "pt" for PyTorch or "np" for NumPy.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        *,
        mlm: bool | None = None,
        whole_word_mask: bool = False,
        words: Splitter | None = None,
        mlm_probability: float = 0.15,
        mask_replace_prob: float = 0.8,
        random_replace_prob: float = 0.1,
        dropout: float | None = None,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        split_special_tokens: bool | None = None,
        text_column: str = "text",
        return_tensors: str = "pt",
    ) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise TypeError(
                f"SWECollator needs a fast tokenizer, not this {type(tokenizer).__name__}; for others, use "
                "DataCollatorForLanguageModeling"
            )
        is_ours = isinstance(tokenizer, SWETokenizerBase)
        if words is not None and not callable(words):
            raise TypeError(f"words must be a function from a text to its words, not {words!r:.60}")
        whole_word_mask = whole_word_mask or words is not None
        if mlm is None:
            mlm = whole_word_mask or tokenizer.mask_token is not None
        if mlm and tokenizer.mask_token_id is None:
            raise ValueError("masking needs a mask token; make the tokenizer with style='bert', or pass mlm=False")
        if whole_word_mask and not mlm:
            raise ValueError("whole_word_mask and words are ways of masking, so they cannot go with mlm=False")
        _check_probability(mlm_probability, "mlm_probability")
        _check_probability(mask_replace_prob, "mask_replace_prob")
        _check_probability(random_replace_prob, "random_replace_prob")
        if mask_replace_prob + random_replace_prob > 1:
            raise ValueError(
                f"mask_replace_prob ({mask_replace_prob}) and random_replace_prob ({random_replace_prob}) "
                "add up to more than 1; lower one of them"
            )
        if dropout is not None:
            check_dropout(dropout)
        if dropout and not is_ours:
            raise ValueError(
                f"dropout needs an SWETokenizer or an SWETokenizerFast, not this {type(tokenizer).__name__}; load an "
                "SWE folder with SWETokenizer.from_pretrained, or leave dropout out"
            )
        if return_tensors not in ("pt", "np"):
            raise ValueError(f"return_tensors must be 'pt' or 'np', not {return_tensors!r:.60}")
        self.tokenizer = tokenizer
        self.mlm = mlm
        self.whole_word_mask = whole_word_mask
        self.words = script_runs if whole_word_mask and words is None and not is_ours else words
        self.mlm_probability = mlm_probability
        self.mask_replace_prob = mask_replace_prob
        self.random_replace_prob = random_replace_prob
        self.dropout = dropout
        self.max_length = max_length
        self.pad_to_multiple_of = pad_to_multiple_of
        self.split_special_tokens = split_special_tokens
        self.text_column = text_column
        self.return_tensors = return_tensors
        # Made now, or each DataLoader worker would make its own in every epoch.
        self._word_finder = WordFinder(tokenizer) if whole_word_mask and self.words is None else None

    def __call__(self, examples: Sequence[str | Mapping[str, Any]]) -> BatchEncoding:
        if isinstance(examples, str | Mapping):
            raise TypeError(f"SWECollator takes a list of examples, not one {type(examples).__name__}")
        if not len(examples):
            raise ValueError("SWECollator was given no examples")
        self._size = len(self.tokenizer)  # slow in the stock class, so it is read once for a batch
        columns = self._padded([self._content_of(example, index) for index, example in enumerate(examples)])
        ids = columns["input_ids"]
        labels = columns.get("labels", np.where(columns["attention_mask"], ids, IGNORED))
        if self.mlm:
            columns["input_ids"], labels = self._masked(ids, labels, columns.pop("word_starts", None))
        columns["labels"] = labels
        if self.return_tensors == "np":
            return BatchEncoding(columns)
        import torch

        return BatchEncoding({name: torch.from_numpy(column) for name, column in columns.items()})

    def _content_of(self, example: Any, index: int) -> str | Columns:
        """Return an example's text, or else its columns."""
        if isinstance(example, Mapping):
            if "input_ids" in example and (has_token_labels(example) or self.text_column not in example):
                return self._from_ids(example, index)
            if self.text_column not in example:
                raise ValueError(
                    f"example {index} has no {self.text_column!r}, only the keys {list(example)}. With Trainer, pass "
                    "remove_unused_columns=False to TrainingArguments; for another key, pass text_column"
                )
            if has_token_labels(example):
                raise ValueError(
                    f"example {index} has labels but no input_ids for them; give its input_ids too, or remove the "
                    "labels to learn from its text"
                )
            example = example[self.text_column]
        check_text(example, f"the text of example {index}")
        return str(example)

    def _columns_of(self, example: Mapping[str, Any], index: int) -> Columns:
        return columns_of(example, index, self._size, with_types="token_type_ids" in self.tokenizer.model_input_names)

    def _from_ids(self, example: Mapping[str, Any], index: int) -> Columns:
        columns = truncated(self._columns_of(example, index), self.tokenizer, self.max_length)
        if self.words is not None:
            columns["word_starts"] = word_starts_of_ids(self.words, columns["input_ids"], self.tokenizer)
        return columns

    def _from_text(self, text: str, index: int) -> Columns:
        encoded = self._encode(text, return_offsets_mapping=self.words is not None)
        columns = self._columns_of(encoded, index)
        if self.words is not None:
            columns["word_starts"] = word_starts(self.words, text, encoded["offset_mapping"])
        return columns

    def _encode(self, texts: str | Sequence[object], **options: Any) -> BatchEncoding:
        if self.split_special_tokens is not None:
            options["split_special_tokens"] = self.split_special_tokens
        if isinstance(self.tokenizer, SWETokenizerBase):
            options["dropout"] = self.dropout
        return self.tokenizer(texts, truncation=True, max_length=self.max_length, **options)

    def _padded(self, contents: list[str | Columns]) -> dict[str, NDArray[np.int64]]:
        pad_id = self.tokenizer.pad_token_id
        if pad_id is not None and self.words is None and all(isinstance(content, str) for content in contents):
            padding = {"padding": True, "pad_to_multiple_of": self.pad_to_multiple_of, "return_attention_mask": True}
            encoded = self._encode(contents, return_tensors="np", **padding)
            return {name: np.asarray(column, np.int64) for name, column in encoded.items()}

        rows = [self._from_text(each, index) if isinstance(each, str) else each for index, each in enumerate(contents)]
        lengths = np.array([len(row["input_ids"]) for row in rows])
        width = lengths.max() + -lengths.max() % (self.pad_to_multiple_of or 1)
        is_present = np.arange(width) < lengths[:, None]
        if self.tokenizer.padding_side == "left":
            is_present = is_present[:, ::-1]
        fillers = {
            "input_ids": pad_id or 0,
            "token_type_ids": self.tokenizer.pad_token_type_id,
            "labels": IGNORED,
            "word_starts": 1,
        }
        batch = {"attention_mask": is_present.astype(np.int64)}
        for name in rows[0]:
            batch[name] = np.full(is_present.shape, fillers[name], np.int64)
            batch[name][is_present] = list(chain.from_iterable(row[name] for row in rows))
        return batch

    def _masked(
        self, ids: NDArray[np.int64], labels: NDArray[np.int64], starts: NDArray[np.int64] | None
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the model's input and the labels. `labels` are those that a causal model would get."""
        generator = np.random.default_rng(random.getrandbits(64))
        is_ordinary = np.ones(self._size, bool)
        is_ordinary[list(special_ids(self.tokenizer))] = False
        is_masked_already = ((labels != ids) & (labels != IGNORED)).any(axis=1, keepdims=True)
        is_text = (labels != IGNORED) & is_ordinary[ids] & ~is_masked_already

        # Each token has the number of its unit, which is its word or itself. Every draw is made once for a unit.
        units = np.cumsum(self._unit_starts(ids, is_text, starts)).reshape(ids.shape) - 1
        is_chosen = is_text & (generator.random(ids.size)[units] < self.mlm_probability)
        if self.mlm_probability and is_text.any() and not is_chosen.any():
            is_chosen = units == generator.choice(np.unique(units[is_text]))
        fate = generator.random(ids.size)[units]
        is_hidden = is_chosen & (fate < self.mask_replace_prob)
        is_swapped = is_chosen & ~is_hidden & (fate < self.mask_replace_prob + self.random_replace_prob)

        inputs = np.where(is_hidden, self.tokenizer.mask_token_id, ids)
        inputs[is_swapped] = generator.choice(np.flatnonzero(is_ordinary), np.count_nonzero(is_swapped))
        return inputs, np.where(is_chosen | is_masked_already, labels, IGNORED)

    def _unit_starts(
        self, ids: NDArray[np.int64], is_text: NDArray[np.bool_], starts: NDArray[np.int64] | None
    ) -> NDArray[np.bool_]:
        if starts is not None:
            is_start: NDArray[np.bool_] = (starts == 1) | ~is_text
            is_start[:, 1:] |= ~is_text[:, :-1]
            return is_start
        if not self.whole_word_mask:
            return np.ones(ids.shape, bool)
        if self._word_finder is None or self._word_finder.size != self._size:
            self._word_finder = WordFinder(self.tokenizer)
        return self._word_finder.starts(ids, is_text)


def _check_probability(value: Any, name: str) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r:.60}")
