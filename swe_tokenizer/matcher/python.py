"""The matcher in Python. It gives the same result as csrc/ for every call and every seed."""

import math
import struct
from array import array
from collections.abc import Iterator, Sequence

from ..rules.edits import Draft, Span, original_span
from .packs import pack_in_python
from .rewriting import Rewriter, run_passes
from .tables import Options, Pack, Tables, TextOrParts

_MASK = 2**64 - 1

Match = tuple[int, int]  # a piece's id, and where it ends


def _random_stream(state: int) -> Iterator[float]:
    """SplitMix64, as floats from 0 up to 1."""
    while True:
        state = (state + 0x9E3779B97F4A7C15) & _MASK
        bits = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
        yield ((bits ^ bits >> 31) >> 11) / 2**53


def _draw_place(count: int, draws: Iterator[float]) -> int:
    """Draw one of `count` places, each e times as likely as the next."""
    if count == 1:
        return 0
    weight, bounds = 1.0, [1.0]
    while len(bounds) < count:
        weight /= math.e
        bounds.append(bounds[-1] + weight)
    drawn = next(draws)
    return next(place for place, bound in enumerate(bounds) if drawn < bound / bounds[-1])


class PythonMatcher:
    """See `tables.Matcher` for the calls."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._rewriters = list(map(Rewriter, tables.passes))
        self._pieces = {piece: id_ for piece, id_ in tables.pieces.items() if piece not in tables.not_pieces}
        self._pieces.update(tables.markers)
        self._prefixes = {
            piece[:end] for piece in self._pieces if len(piece) <= tables.max_piece for end in range(1, len(piece))
        }
        self._tags_and_controls = tables.tags | tables.controls
        self._tag_starts = {tag[0] for tag in self._tags_and_controls}
        self._tag_lengths = sorted({len(tag) for tag in self._tags_and_controls}, reverse=True)

    def rewrite(self, text: str, controls: bool, /) -> str:  # noqa: FBT001
        str.encode(text)  # refuses lone surrogates, and anything but str
        return run_passes(self._rewriters, Draft(text), controls=controls).text

    def rewrite_with_starts(self, text: str, controls: bool, /) -> Draft:  # noqa: FBT001
        str.encode(text)
        return run_passes(self._rewriters, Draft.of(text, offsets=True), controls=controls)

    def encode(self, text: str, options: Options, seed: int, /) -> list[int]:
        rewritten = self.rewrite(text, options.controls) if options.rewrite else text
        return [id_ for id_, _, _ in self._split(rewritten, options, seed)]

    def encode_int32(self, text: str, options: Options, seed: int, /) -> bytearray:
        rewritten = self.rewrite(text, options.controls) if options.rewrite else text
        return bytearray(array("i", (id_ for id_, _, _ in self._split(rewritten, options, seed))))

    def encode_spans(self, text: str, options: Options, seed: int, /) -> tuple[list[int], list[Span]]:
        rewritten, starts = self.rewrite_with_starts(text, options.controls) if options.rewrite else Draft(text)
        source = starts or range(len(text) + 1)
        tokens = list(self._split(rewritten, options, seed))
        return [id_ for id_, _, _ in tokens], [original_span(source, start, end) for _, start, end in tokens]

    def encode_batch(self, texts: list[str], options: Options, seeds: list[int] | None, /) -> list[list[int]]:
        pairs = zip(texts, seeds or [0] * len(texts), strict=True)
        return [self.encode(text, options, seed) for text, seed in pairs]

    def encode_documents(
        self, texts: list[str], options: Options, seeds: list[int] | None, end_id: int, id_bytes: int, /
    ) -> tuple[bytes, bytes]:
        documents = [[*ids, end_id] for ids in self.encode_batch(texts, options, seeds)]
        code = {2: "H", 4: "i"}[id_bytes]
        stored = b"".join(struct.pack(f"<{len(ids)}{code}", *ids) for ids in documents)
        return stored, struct.pack(f"{len(documents)}N", *map(len, documents))

    def pack(
        self,
        sequences: Sequence[TextOrParts],
        options: Options,
        seeds: list[int] | None,
        with_places: bool,  # noqa: FBT001 (C takes no keywords)
        /,
    ) -> Pack:
        return pack_in_python(self, sequences, options, seeds, with_places=with_places)

    def decode(self, ids: list[int], /) -> str:
        decoded = self._tables.decoded
        for id_ in ids:
            if type(id_) is not int:
                raise TypeError("ids must be int")
            if not 0 <= id_ < len(decoded):
                raise ValueError("id out of range")
        return b"".join([decoded[id_] for id_ in ids]).decode(errors="replace")

    def _split(self, text: str, options: Options, seed: int) -> Iterator[tuple[int, int, int]]:
        """Yield (id, start, end) for a rewritten text."""
        tags = self._tags_and_controls if options.controls else self._tables.tags
        draws = _random_stream(seed)
        start = 0
        while start < len(text):
            if text[start] in self._tag_starts and (tag := self._tag_at(text, start, tags)):
                ids, end = [tags[tag]], start + len(tag)
            elif matches := self._matches(text, start, tags):
                winner, *others = matches
                if options.dropout and others and next(draws) < options.dropout:
                    winner = others[_draw_place(len(others), draws)]
                ids, end = [winner[0]], winner[1]
            else:
                ids, end = self._fallback(text[start]), start + 1
            for id_ in ids:
                yield id_, start, end
            start = end

    def _matches(self, text: str, start: int, tags: dict[str, int]) -> list[Match]:
        """Return the pieces that start here, from the winner down."""
        tables = self._tables
        matches: list[Match] = []
        for end in range(start + 1, min(start + tables.max_piece, len(text)) + 1):
            piece = text[start:end]
            if piece in self._pieces:
                matches.insert(0, (self._pieces[piece], end))
            if piece not in self._prefixes:
                break
            if tables.tags_end_pieces and text[end : end + 1] in self._tag_starts and self._tag_at(text, end, tags):
                break
        return matches if tables.longest_wins else sorted(matches, key=lambda match: match[0])

    def _tag_at(self, text: str, start: int, tags: dict[str, int]) -> str | None:
        return next((tag for length in self._tag_lengths if (tag := text[start : start + length]) in tags), None)

    def _fallback(self, char: str) -> list[int]:
        for first, last, id_ in self._tables.fallbacks:
            if first <= ord(char) <= last:
                return [id_]
        return [self._tables.byte_ids[byte] for byte in char.encode()]
