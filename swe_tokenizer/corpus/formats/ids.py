"""Turn documents into batches of ids, each document followed by the end token."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...basics.checks import check_dropout
from ...encoder import SWEEncoder, check_encoder
from ...rules import END_TOKEN

_STEP = 1 << 15

Ids = NDArray[np.integer[Any]]


class Batch(NamedTuple):
    """A stretch of the corpus. It may begin or end inside a document."""

    ids: Ids
    ends: NDArray[np.int64]
    """For each document that ends here, the position in `ids` after its end token."""
    character_ends: NDArray[np.int64]
    """The same positions in the text, with the end token spelt out, as --combine counts."""
    characters: int


def id_type(vocabulary_size: int) -> str:
    """The narrowest type that Megatron knows for these ids."""
    return "uint16" if vocabulary_size <= 1 << 16 else "int32"


def stored_type(name: str) -> np.dtype[Any]:
    return np.dtype(name).newbyteorder("<")


class BatchEncoder:
    """An encoder with the options that decide a corpus's ids."""

    def __init__(self, encoder: SWEEncoder, *, clean: bool, dropout: float, seed: int, split_special_tokens: bool):
        check_encoder(encoder)
        if END_TOKEN not in encoder.vocabulary.ids:
            raise ValueError(f"the vocabulary has no {END_TOKEN} row to end documents; add one")
        if not isinstance(seed, int):
            raise TypeError(f"seed must be an integer, so that runs agree, not {seed!r}")
        check_dropout(dropout)
        self.encoder = encoder
        self.end_id = encoder.vocabulary.ids[END_TOKEN]
        self._options: dict[str, Any] = {
            "clean": bool(clean),
            "dropout": float(dropout),
            "seed": seed,
            "split_special_tokens": bool(split_special_tokens),
        }
        self([""])  # A vocabulary that cannot clean says so before any file is touched.

    @property
    def settings(self) -> dict[str, Any]:
        """What shards must share to be merged, as the manifest records it."""
        return {
            "vocabulary": {"checksum": self.encoder.checksum, "size": len(self.encoder)},
            "dtype": id_type(len(self.encoder)),
            "end_id": self.end_id,
            "options": dict(self._options),
        }

    def __call__(self, texts: list[str], *, finished: bool = True) -> Batch:
        """Encode one or more texts. Unless `finished`, the last goes on in the next batch."""
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        sizes = np.cumsum(lengths + len(END_TOKEN))
        # Calls of about _STEP characters stay in the processor's cache. A longer text goes alone.
        long = np.flatnonzero(lengths > _STEP)
        steps = np.flatnonzero(np.diff(sizes // _STEP)) + 1
        cuts = sorted({0, len(texts), *steps.tolist(), *long.tolist(), *(long + 1).tolist()})
        dtype = stored_type(id_type(len(self.encoder)))
        parts = [
            self.encoder.encode_documents(
                texts[start:stop], end_id=self.end_id, id_bytes=dtype.itemsize, **self._options
            )
            for start, stop in itertools.pairwise(cuts)
        ]
        stored, counts = map(b"".join, zip(*parts, strict=True))
        ids, ends = np.frombuffer(stored, dtype), np.frombuffer(counts, np.intp).cumsum(dtype=np.int64)
        if finished:
            return Batch(ids, ends, sizes, int(sizes[-1]))
        return Batch(ids[:-1], ends[:-1], sizes[:-1], int(sizes[-1]) - len(END_TOKEN))
