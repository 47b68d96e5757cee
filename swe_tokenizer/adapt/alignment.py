"""The same passages as two tokenizers cut them, and which tokens of one cover which of the other."""

import math
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy
from numpy.typing import NDArray
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..hf.base import SWETokenizerBase
from .texts import PASSAGE

_GROUP = 100  # passages that are tokenized together
_SEARCH_WINDOW = 32  # characters that a tokenizer without offsets may skip between two tokens

Span = tuple[int, int]
Integers = NDArray[numpy.int64]


class Cut(NamedTuple):
    """The tokens of a passage. One that stands for no text, or for unknown text, has an empty span."""

    ids: Integers
    starts: Integers
    ends: Integers


class Overlaps(NamedTuple):
    """Pairs of a new token and an old one that share text. Tokens are numbered through all the passages given."""

    new: Integers
    old: Integers
    share: NDArray[numpy.float64]  # how much of the old token's text lies in the new token
    same_end: NDArray[numpy.bool_]  # whether both tokenizers have read exactly the same text after these tokens


def cut(tokenizer: PreTrainedTokenizerBase, passages: list[str]) -> Iterator[Cut]:
    """Tokenize as for a model. A token such as [CLS] lies just before the passage, and one such as [SEP] just after."""
    is_ours = isinstance(tokenizer, SWETokenizerBase)
    has_offsets = is_ours or tokenizer.is_fast
    options = {"return_offsets_mapping": has_offsets, "return_attention_mask": False, "return_token_type_ids": False}
    options |= {"dropout": 0.0} if is_ours else {}
    # sentencepiece puts its space before a text, and the offsets give that the text's first character.
    unknown, space = tokenizer.unk_token_id, tokenizer.get_vocab().get("▁")
    special = set(tokenizer.all_special_ids)
    for first in range(0, len(passages), _GROUP):
        group = passages[first : first + _GROUP]
        batch = tokenizer(group, verbose=False, **options)
        for index, (passage, ids) in enumerate(zip(group, batch["input_ids"], strict=True)):
            spans = batch["offset_mapping"][index] if has_offsets else _search_spans(tokenizer, passage, ids)
            starts, ends = numpy.array(spans, numpy.int64).reshape(-1, 2).T
            if ids and ids[0] in special and starts[0] == ends[0]:
                starts[0], ends[0] = -1, 0
            if ids and ids[-1] in special and starts[-1] == ends[-1]:
                starts[-1], ends[-1] = len(passage), len(passage) + 1
            for at, id_ in enumerate(ids):
                is_text = 0 <= starts[at] < len(passage) if id_ in (unknown, space) else False
                if is_text and (id_ == unknown or not passage[starts[at] : ends[at]].isspace()):
                    ends[at] = starts[at]
            yield Cut(numpy.array(ids, numpy.int64), starts, ends)


def cut_both(
    passages: list[str],
    new_tokenizer: PreTrainedTokenizerBase,
    old_tokenizer: PreTrainedTokenizerBase,
    model: PreTrainedModel,
) -> tuple[list[Cut], list[Cut]]:
    """The passages that the old tokenizer can read, as each tokenizer cuts them, within the model's positions."""
    limit = min(old_tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", math.inf) - 2)
    new_cuts, old_cuts = [], []
    for passage, new, old in zip(passages, cut(new_tokenizer, passages), cut(old_tokenizer, passages), strict=True):
        if ((old.starts >= 0) & (old.starts < old.ends) & (old.ends <= len(passage))).any():
            new_cuts.append(Cut(*(column[: int(limit)] for column in new)))
            old_cuts.append(Cut(*(column[: int(limit)] for column in old)))
    if not old_cuts:
        raise ValueError(
            "old_tokenizer knows nothing in these texts, so the model has nothing to teach; use transfer_embeddings"
        )
    return new_cuts, old_cuts


def _search_spans(tokenizer: PreTrainedTokenizerBase, passage: str, ids: list[int]) -> list[Span]:
    """Offsets for a tokenizer that gives none, as those on MeCab: look for each token's text after the one before."""
    plain = [unicodedata.normalize("NFKC", char).lower() for char in passage]
    sources = [at for at, chars in enumerate(plain) for _ in chars]
    text = "".join(plain)
    spans, reached = [], 0
    for token in tokenizer.convert_ids_to_tokens(ids):
        wanted = unicodedata.normalize("NFKC", token.removeprefix("##").removeprefix("▁")).lower()
        start = text.find(wanted, reached, reached + len(wanted) + _SEARCH_WINDOW) if wanted else -1
        if start < 0:
            spans.append((0, 0))
        else:
            reached = start + len(wanted)
            spans.append((sources[start], sources[reached - 1] + 1))
    return spans


def overlaps(new_cuts: list[Cut], old_cuts: list[Cut]) -> Overlaps:
    """Pair the tokens of two cuts of the same passages."""
    new_numbers, new_starts, new_ends = _end_to_end(new_cuts)
    old_numbers, old_starts, old_ends = _end_to_end(old_cuts)
    first = numpy.searchsorted(old_ends, new_starts, side="right")
    counts = (numpy.searchsorted(old_starts, new_ends, side="left") - first).clip(min=0)
    new = numpy.repeat(numpy.arange(len(counts)), counts)
    rank = numpy.arange(len(new)) - (counts.cumsum() - counts)[new]
    old = first[new] + rank
    shared = numpy.minimum(new_ends[new], old_ends[old]) - numpy.maximum(new_starts[new], old_starts[old])
    same_end = (new_ends[new] == old_ends[old]) & _ends_a_character(new_ends)[new] & _ends_a_character(old_ends)[old]
    return Overlaps(new_numbers[new], old_numbers[old], shared.clip(min=0) / (old_ends - old_starts)[old], same_end)


def _end_to_end(cuts: list[Cut]) -> tuple[Integers, Integers, Integers]:
    """The number, start and end of each token that has text, with the passages laid one after another."""
    shifts = numpy.repeat(numpy.arange(len(cuts)) * (PASSAGE + 2), [len(each.ids) for each in cuts])
    starts = numpy.concatenate([each.starts for each in cuts]) + shifts
    ends = numpy.concatenate([each.ends for each in cuts]) + shifts
    numbers = numpy.flatnonzero(starts < ends)
    return numbers, starts[numbers], ends[numbers]


def _ends_a_character(ends: Integers) -> NDArray[numpy.bool_]:
    """The bytes of a character all have its offsets, and only the last of them ends it."""
    return numpy.diff(ends, append=ends[-1:] + 1).astype(bool)


def all_ids(cuts: list[Cut]) -> Integers:
    return numpy.concatenate([each.ids for each in cuts])
