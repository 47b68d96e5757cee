"""Turn documents into batches of ids, each document followed by the end token."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..encoder import SWEEncoder

END_TOKEN = "<|endoftext|>"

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


@dataclass
class BatchEncoder:
    """An encoder with the options that decide a corpus's ids."""

    encoder: SWEEncoder
    clean: bool
    dropout: float
    seed: int
    split_special_tokens: bool

    def __post_init__(self) -> None:
        if not isinstance(self.encoder, SWEEncoder):
            raise TypeError(f"expected an SWEEncoder, such as SWEEncoder.bundled(), not {self.encoder!r:.60}")
        if END_TOKEN not in self.encoder.vocabulary.ids:
            raise ValueError(f"the vocabulary has no {END_TOKEN} row to end documents; add one")
        if not isinstance(self.seed, int):
            raise TypeError(f"seed must be an integer, so that runs agree, not {self.seed!r}")
        self.end_id = self.encoder.vocabulary.ids[END_TOKEN]
        self([""])  # Refuse bad options before any file is touched.

    @property
    def settings(self) -> dict[str, Any]:
        """What shards must share to be merged, as the manifest records it."""
        return {
            "vocabulary": {"checksum": self.encoder.checksum, "size": len(self.encoder)},
            "dtype": id_type(len(self.encoder)),
            "end_id": self.end_id,
            "options": {
                "clean": bool(self.clean),
                "dropout": float(self.dropout),
                "seed": self.seed,
                "split_special_tokens": bool(self.split_special_tokens),
            },
        }

    def __call__(self, texts: list[str], *, finished: bool = True) -> Batch:
        """Encode one or more texts. Unless `finished`, the last goes on in the next batch."""
        end = np.array([self.end_id], np.int32)
        parts = [end] * (2 * len(texts))
        encode = self.encoder.encode_to_numpy
        parts[::2] = arrays = [
            encode(
                text,
                clean=self.clean,
                dropout=self.dropout,
                seed=self.seed,
                split_special_tokens=self.split_special_tokens,
            )
            for text in texts
        ]
        dtype = stored_type(id_type(len(self.encoder)))
        ids = np.concatenate(parts, dtype=dtype, casting="unsafe")
        ends = np.cumsum(np.fromiter(map(len, arrays), np.int64, len(texts)) + 1)
        sizes = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + len(END_TOKEN))
        if finished:
            return Batch(ids, ends, sizes, int(sizes[-1]))
        return Batch(ids[:-1], ends[:-1], sizes[:-1], int(sizes[-1]) - len(END_TOKEN))
