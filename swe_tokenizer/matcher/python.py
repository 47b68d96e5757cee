"""The matcher in Python: the twin of csrc/, giving the same result for every call and every seed."""

import struct
from array import array
from collections.abc import Iterator

from ..rules import is_tag
from ..rules.edits import Draft, Span
from .rewriting import Rewriter
from .tables import BatchArguments, Tables

_MASK = 2**64 - 1
_FIRST_OF_TWO = 0.7310585786300049  # e / (e + 1)


def _random_stream(state: int) -> Iterator[float]:
    """SplitMix64, as floats from 0 up to 1."""
    while True:
        state = (state + 0x9E3779B97F4A7C15) & _MASK
        bits = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
        yield ((bits ^ bits >> 31) >> 11) / 2**53


class PythonMatcher:
    """See `tables.Matcher` for the calls."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._rewriter = Rewriter(tables.rewrites)
        self._pieces = {name: id_ for name, id_ in tables.spellings.items() if not is_tag(name)} | tables.markers
        self._tags = {False: tables.tags, True: tables.tags | tables.controls}
        self._tag_starts = {tag[0] for tag in self._tags[True]}
        self._tag_lengths = sorted({len(tag) for tag in self._tags[True]}, reverse=True)

    def rewrite(self, text: str, offsets: bool, /) -> Draft:
        str.encode(text)  # refuses lone surrogates, and anything but str
        return self._rewriter.rewrite(Draft.of(text, offsets=offsets))

    def encode(self, text: str, rewrite: bool, controls: bool, dropout: float, seed: int, /) -> list[int]:
        return [id_ for id_, _, _ in self._split(text, rewrite, controls, dropout, seed)]

    def encode_int32(self, text: str, rewrite: bool, controls: bool, dropout: float, seed: int, /) -> bytearray:
        return bytearray(array("i", (id_ for id_, _, _ in self._split(text, rewrite, controls, dropout, seed))))

    def encode_spans(
        self, text: str, rewrite: bool, controls: bool, dropout: float, seed: int, /
    ) -> tuple[list[int], list[Span]]:
        text, starts = self.rewrite(text, True) if rewrite else Draft(text)
        source = starts or range(len(text) + 1)
        tokens = list(self._split(text, False, controls, dropout, seed))
        return [id_ for id_, _, _ in tokens], [(source[start], source[end]) for _, start, end in tokens]

    def encode_batch(
        self, texts: list[str], rewrite: bool, controls: bool, dropout: float, seeds: list[int] | None, /
    ) -> list[list[int]]:
        pairs = zip(texts, seeds or [0] * len(texts), strict=True)
        return [self.encode(text, rewrite, controls, dropout, seed) for text, seed in pairs]

    def encode_documents(self, batch: BatchArguments, end_id: int, wide: bool, /) -> tuple[bytes, bytes]:
        documents = [[*ids, end_id] for ids in self.encode_batch(*batch)]
        stored = b"".join(struct.pack(f"<{len(ids)}{'i' if wide else 'H'}", *ids) for ids in documents)
        return stored, struct.pack(f"{len(documents)}N", *map(len, documents))

    def decode(self, ids: list[int], /) -> str:
        decoded = self._tables.decoded
        for id_ in ids:
            if type(id_) is not int:
                raise TypeError("ids must be int")
            if not 0 <= id_ < len(decoded):
                raise ValueError("id out of range")
        return b"".join([decoded[id_] for id_ in ids]).decode(errors="replace")

    def _split(
        self, text: str, rewrite: bool, controls: bool, dropout: float, seed: int
    ) -> Iterator[tuple[int, int, int]]:
        """Yield (id, start, end), with positions in the rewritten text."""
        if rewrite:
            text = self.rewrite(text, False).text
        tables, tags, draws = self._tables, self._tags[controls], _random_stream(seed)
        piece_id, size, start = self._pieces.get, len(text), 0
        while start < size:
            if text[start] in self._tag_starts and (tag := self._tag_at(text, start, tags)):
                yield tags[tag], start, start + len(tag)
                start += len(tag)
                continue
            # (id, -end), so that sorting puts the smallest id first and the longer piece first on a tie.
            found = [
                (id_, -end)
                for end in range(start + 1, min(start + tables.max_piece, size) + 1)
                if (id_ := piece_id(text[start:end])) is not None
            ]
            if not found:
                for id_ in self._fallback(text[start]):
                    yield id_, start, start + 1
                start += 1
                continue
            chosen = found[-1] if tables.longest_wins else min(found)
            if dropout and len(found) > 1 and next(draws) < dropout:
                others = sorted(other for other in found if other != chosen)
                chosen = others[0] if len(others) == 1 or next(draws) < _FIRST_OF_TWO else others[1]
            yield chosen[0], start, -chosen[1]
            start = -chosen[1]

    def _tag_at(self, text: str, start: int, tags: dict[str, int]) -> str | None:
        return next((tag for length in self._tag_lengths if (tag := text[start : start + length]) in tags), None)

    def _fallback(self, char: str) -> list[int]:
        for first, last, id_ in self._tables.fallbacks:
            if first <= ord(char) <= last:
                return [id_]
        return [self._tables.byte_ids[byte] for byte in char.encode(errors="surrogatepass")]
