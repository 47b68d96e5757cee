"""Turn documents into batches of ids, each document followed by the end token."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...added.encoding import TextEncoder, TextOptions
from ...basics.checks import check_dropout
from ...rules import END_TOKEN
from ..stock import StockTokenizer
from ..tokenizer import AnyTokenizer, corpus_tokenizer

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
    """A tokenizer with the options that decide a corpus's ids."""

    def __init__(
        self, encoder: AnyTokenizer, *, clean: bool | None, dropout: float, seed: int, split_special_tokens: bool
    ) -> None:
        self.tokenizer = corpus_tokenizer(encoder)
        if self.tokenizer.end_id is None:
            raise ValueError(f"the vocabulary has no {END_TOKEN} entry to end documents; add one")
        if not isinstance(seed, int):
            raise TypeError(f"seed must be an integer, so that runs agree, not {seed!r}")
        check_dropout(dropout)
        if isinstance(self.tokenizer, StockTokenizer):
            if clean or dropout:
                raise ValueError("a grafted tokenizer has no cleaning or dropout; leave out --clean and --dropout")
        elif clean is None:
            clean = self.tokenizer.cleans
        self.end_id = self.tokenizer.end_id
        self._dtype = stored_type(id_type(self.tokenizer.size))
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
            "vocabulary": self.tokenizer.description(),
            "dtype": id_type(self.tokenizer.size),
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
        parts = [self._encode(texts[start:stop]) for start, stop in itertools.pairwise(cuts)]
        stored, counts = map(b"".join, zip(*parts, strict=True))
        ids, ends = np.frombuffer(stored, self._dtype), np.frombuffer(counts, np.intp).cumsum(dtype=np.int64)
        if finished:
            return Batch(ids, ends, sizes, int(sizes[-1]))
        return Batch(ids[:-1], ends[:-1], sizes[:-1], int(sizes[-1]) - len(END_TOKEN))

    def _encode(self, texts: list[str]) -> tuple[bytes, bytes]:
        """The ids as they are stored, with the end tokens, and how many each text has."""
        tokenizer = self.tokenizer
        if isinstance(tokenizer, StockTokenizer):
            split = self._options["split_special_tokens"]
            documents = [[*tokenizer.encode(text, split_special_tokens=split), self.end_id] for text in texts]
            ids = np.fromiter(itertools.chain.from_iterable(documents), self._dtype)
            return ids.tobytes(), np.fromiter(map(len, documents), np.intp).tobytes()
        if tokenizer.is_bare:
            id_bytes = self._dtype.itemsize
            return tokenizer.encoder.encode_documents(texts, end_id=self.end_id, id_bytes=id_bytes, **self._options)
        # This is the code that answers a tokenizer's calls.
        options = TextOptions(lowercase=tokenizer.lowercases, **self._options)
        tokens = TextEncoder(tokenizer.added, options).split(texts)
        ends = np.array([end for _, end in tokens.ranges], np.intp)
        ids = np.insert(np.frombuffer(tokens.ids, np.uint32).astype(self._dtype), ends, self.end_id)
        return ids.tobytes(), (np.diff(ends, prepend=0) + 1).tobytes()
