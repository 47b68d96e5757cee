"""SWECollator: from raw texts to a language model's batch, so that dropout and masks differ each epoch."""

import random
from collections.abc import Mapping, Sequence
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from transformers import BatchEncoding

from ..basics.checks import as_id_list, check_dropout, check_text, checked_ids
from .base import SWETokenizerBase
from .words import WordFinder

IGNORED = -100  # the label that the losses of transformers pass over

_Encoded = dict[str, list[int]]  # one example's columns, without padding


class SWECollator:
    """Turns a list of examples into a padded batch with `labels`, for causal or masked language modelling.

    An example is a text, or a mapping with a text under `text_column`. It is encoded anew each time it is drawn.
    A mapping with `input_ids` and no text is not encoded again, which keeps dropout out of an evaluation set. Its
    `token_type_ids` are kept, and its `attention_mask` says which of its ids are padding.
    Every draw comes from the `random` module, which `transformers.set_seed` and PyTorch's data loaders seed.

    `Trainer` removes a text column unless it is given `remove_unused_columns=False`.

    Args:
        tokenizer: An `SWETokenizer` or `SWETokenizerFast`.
        mlm: Whether to mask. By default, whether the tokenizer has a mask token. Without masking the labels are
            the ids themselves, apart from the padding, so an end token is learnt even if it is the pad token too.
        whole_word_mask: Choose words, not tokens. A word is the pieces of one run of kanji, katakana, letters or
            digits, or the bytes of one character, or any other piece alone.
        mlm_probability: The chance of each token or word to be chosen. Special tokens never are. A batch in which
            none was chosen would have no loss, so one is chosen then.
        mask_replace_prob: The chance that what was chosen is replaced by the mask token.
        random_replace_prob: The chance that it is replaced by random tokens. Otherwise it is left standing.
        dropout: The subword dropout; by default the tokenizer's.
        max_length: Texts are truncated to this many tokens; by default the tokenizer's `model_max_length`.
        pad_to_multiple_of: Round the width of a batch up to a multiple of this.
        split_special_tokens: Read a typed special token as ordinary text; by default as the tokenizer does.
        text_column: The key of an example's text.
        return_tensors: "pt" for PyTorch or "np" for NumPy.
    """

    def __init__(
        self,
        tokenizer: SWETokenizerBase,
        *,
        mlm: bool | None = None,
        whole_word_mask: bool = False,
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
        if not isinstance(tokenizer, SWETokenizerBase):
            raise TypeError(
                f"SWECollator needs an SWETokenizer or SWETokenizerFast, not {type(tokenizer).__name__}; "
                "load the folder with SWETokenizer.from_pretrained"
            )
        if mlm is None:
            mlm = whole_word_mask or tokenizer.mask_token is not None
        if mlm and tokenizer.mask_token_id is None:
            raise ValueError("masking needs a mask token; make the tokenizer with style='bert', or pass mlm=False")
        if whole_word_mask and not mlm:
            raise ValueError("whole_word_mask=True is a way of masking, so it cannot go with mlm=False")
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
        if return_tensors not in ("pt", "np"):
            raise ValueError(f"return_tensors must be 'pt' or 'np', not {return_tensors!r:.60}")
        self.tokenizer = tokenizer
        self.mlm = mlm
        self.whole_word_mask = whole_word_mask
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
        self._words = WordFinder(tokenizer) if whole_word_mask else None

    def __call__(self, examples: Sequence[str | Mapping[str, Any]]) -> BatchEncoding:
        if isinstance(examples, str | Mapping):
            raise TypeError(f"SWECollator takes a list of examples, not one {type(examples).__name__}")
        if not len(examples):
            raise ValueError("SWECollator was given no examples")
        columns = self._padded([self._content_of(example, index) for index, example in enumerate(examples)])
        ids = columns["input_ids"]
        is_present = columns["attention_mask"].astype(bool)
        if self.mlm:
            columns["input_ids"], columns["labels"] = self._masked(ids, is_present)
        else:
            columns["labels"] = np.where(is_present, ids, IGNORED)
        if self.return_tensors == "np":
            return BatchEncoding(columns)
        import torch

        return BatchEncoding({name: torch.from_numpy(column) for name, column in columns.items()})

    def _content_of(self, example: Any, index: int) -> str | _Encoded:
        """Return an example's text, or else its columns."""
        if isinstance(example, Mapping):
            if self.text_column in example:
                example = example[self.text_column]
            elif "input_ids" in example:
                return self._unpadded(example)
            else:
                raise ValueError(
                    f"example {index} has no {self.text_column!r}, only the keys {list(example)}. With Trainer, pass "
                    "remove_unused_columns=False to TrainingArguments; for another key, pass text_column"
                )
        check_text(example, f"the text of example {index}")
        return str(example)

    def _unpadded(self, example: Mapping[str, Any]) -> _Encoded:
        ids = checked_ids(as_id_list(example["input_ids"]), len(self.tokenizer))
        columns = {"input_ids": ids}
        if "token_type_ids" in self.tokenizer.model_input_names:
            columns["token_type_ids"] = as_id_list(example.get("token_type_ids", [0] * len(ids)))
        is_present = as_id_list(example.get("attention_mask", [1] * len(ids)))
        if any(len(column) != len(is_present) for column in columns.values()):
            raise ValueError("an example's input_ids, token_type_ids and attention_mask must have the same length")
        return {name: list(compress(column, is_present)) for name, column in columns.items()}

    def _padded(self, contents: list[str | _Encoded]) -> dict[str, NDArray[np.int64]]:
        encoding = {
            "truncation": True,
            "max_length": self.max_length,
            "dropout": self.dropout,
            "split_special_tokens": self.split_special_tokens,
        }
        padding = {
            "padding": True,
            "pad_to_multiple_of": self.pad_to_multiple_of,
            "return_attention_mask": True,
            "return_tensors": "np",
        }
        if all(isinstance(content, str) for content in contents):
            batch = self.tokenizer(contents, **encoding, **padding)
        else:
            rows = [
                self._unpadded(self.tokenizer(each, **encoding)) if isinstance(each, str) else each for each in contents
            ]
            batch = self.tokenizer.pad(rows, **padding)
        return {name: np.asarray(column, np.int64) for name, column in batch.items()}

    def _masked(
        self, ids: NDArray[np.int64], is_present: NDArray[np.bool_]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the model's input and the labels."""
        generator = np.random.default_rng(random.getrandbits(64))
        is_ordinary = np.ones(len(self.tokenizer), bool)
        is_ordinary[[id_ for id_ in self.tokenizer.all_special_ids if id_ is not None]] = False
        is_text = is_present & is_ordinary[ids]

        # Each token has the number of its unit, which is its word or itself. Every draw is made once for a unit.
        units = np.cumsum(self._unit_starts(ids, is_text)).reshape(ids.shape) - 1
        is_chosen = is_text & (generator.random(ids.size)[units] < self.mlm_probability)
        if self.mlm_probability and is_text.any() and not is_chosen.any():
            is_chosen = units == generator.choice(np.unique(units[is_text]))
        fate = generator.random(ids.size)[units]
        is_hidden = is_chosen & (fate < self.mask_replace_prob)
        is_swapped = is_chosen & ~is_hidden & (fate < self.mask_replace_prob + self.random_replace_prob)

        inputs = np.where(is_hidden, self.tokenizer.mask_token_id, ids)
        inputs[is_swapped] = generator.choice(np.flatnonzero(is_ordinary), np.count_nonzero(is_swapped))
        return inputs, np.where(is_chosen, ids, IGNORED)

    def _unit_starts(self, ids: NDArray[np.int64], is_text: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if not self.whole_word_mask:
            return np.ones(ids.shape, bool)
        if self._words is None or self._words.size != len(self.tokenizer):
            self._words = WordFinder(self.tokenizer)
        return self._words.starts(ids, is_text)


def _check_probability(value: Any, name: str) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r:.60}")
