"""What plain counts say of the next token, given the one before it.

A model can read only thousands of tokens in the time that it takes to count millions. So the counts are a far quicker
teacher than the text itself, until the model predicts as well as they do.
"""

import random
from collections.abc import Iterable, Iterator
from typing import Self

import torch
from tokenizers import Tokenizer
from torch import Tensor

# Kneser-Ney smoothing: each pair gives up this much of its count, for the tokens that follow many different others.
_DISCOUNT = 0.85
_UNSEEN_NEW, _UNSEEN_OLD = 0.3, 0.02  # added to each count; most of the host's tokens never occur in Japanese
# These bound the memory, whatever the size of the text.
CHUNK_CHARACTERS = 1_000_000
MOST_PAIRS = 20_000_000
MOST_CHUNKS = 64  # that are kept, to draw windows from


class PairCounts:
    def __init__(self, pairs: Tensor, counts: Tensor, size: int, first_new_id: int) -> None:
        """A pair is its first id times `size`, plus its second. They are sorted."""
        self._size, self._pairs, self._counts = size, pairs, counts
        self.totals = torch.zeros(size).index_add_(0, pairs // size, counts)  # how often each token was seen
        self._kinds = (pairs // size).bincount(minlength=size)  # how many different tokens follow each
        self._starts = self._kinds.cumsum(0) - self._kinds
        unseen = torch.where(torch.arange(size) < first_new_id, _UNSEEN_OLD, _UNSEEN_NEW)
        self.frequencies = _shares(self.totals + unseen)
        self._fallback = _shares((pairs % size).bincount(minlength=size) + unseen)

    def to(self, device: torch.device) -> Self:
        vars(self).update({name: value.to(device) for name, value in vars(self).items() if torch.is_tensor(value)})
        return self

    def following(self, ids: Tensor) -> Tensor:
        """For each of these ids, the probability of every token after it."""
        kinds, totals = self._kinds[ids], self.totals[ids]
        probabilities = torch.outer(torch.where(totals > 0, _DISCOUNT * kinds / totals, 1.0), self._fallback)
        rows = torch.repeat_interleave(kinds)
        ranks = torch.arange(len(rows), device=ids.device) - (kinds.cumsum(0) - kinds)[rows]
        places = self._starts[ids][rows] + ranks
        probabilities[rows, self._pairs[places] % self._size] += (self._counts[places] - _DISCOUNT) / totals[rows]
        return probabilities

    def loss(self, ids: Tensor, next_ids: Tensor) -> float:
        """The mean loss on pairs of the counted text, each scored as if it had not been counted."""
        pairs = ids * self._size + next_ids
        places = torch.searchsorted(self._pairs, pairs).clamp(max=len(self._pairs) - 1)
        is_counted = (self._pairs[places] == pairs).long()
        others = (self._counts[places] - 1) * is_counted
        kinds = self._kinds[ids] - is_counted * (others == 0)
        totals = self.totals[ids] - is_counted
        fallback = self._fallback[next_ids]
        probabilities = ((others - _DISCOUNT).clamp(min=0) + _DISCOUNT * kinds * fallback) / totals
        return float(-torch.where(totals > 0, probabilities, fallback).log().mean())


def _shares(counts: Tensor) -> Tensor:
    return counts / counts.sum()


def encoded_chunks(tokenizer: Tokenizer, texts: Iterable[str], end_id: int) -> Iterator[Tensor]:
    """The end token follows each text, or the model would unlearn to stop."""
    chunk: list[str] = []
    size = 0

    def encode() -> Tensor:
        rows = tokenizer.encode_batch_fast(chunk, add_special_tokens=False)
        return torch.tensor([id_ for row in rows for id_ in (*row.ids, end_id)], dtype=torch.int32)

    for text in texts:
        for start in range(0, len(text), CHUNK_CHARACTERS):
            chunk.append(text[start : start + CHUNK_CHARACTERS])
            if (size := size + len(chunk[-1])) >= CHUNK_CHARACTERS:
                yield encode()
                chunk, size = [], 0
    if chunk:
        yield encode()


def count_pairs(chunks: Iterable[Tensor], size: int, first_new_id: int) -> tuple[PairCounts, Tensor]:
    """Return the counts, and the ids of a fair sample of the chunks."""
    pairs, counts = torch.zeros(0, dtype=torch.long), torch.zeros(0)
    kept: list[Tensor] = []
    generator = random.Random(0)
    for number, ids in enumerate(chunks):
        more, more_counts = (ids[:-1].long() * size + ids[1:]).unique(return_counts=True)
        pairs, places = torch.cat([pairs, more]).unique(return_inverse=True)
        counts = torch.zeros(len(pairs)).index_add_(0, places, torch.cat([counts, more_counts]))
        if len(pairs) > MOST_PAIRS:
            commonest = counts.topk(MOST_PAIRS * 3 // 4).indices.sort().values
            pairs, counts = pairs[commonest], counts[commonest]
        if number < MOST_CHUNKS:
            kept.append(ids)
        elif (place := generator.randrange(number + 1)) < MOST_CHUNKS:
            kept[place] = ids
    return PairCounts(pairs, counts, size, first_new_id), torch.cat(kept)
