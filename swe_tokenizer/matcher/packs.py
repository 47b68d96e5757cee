"""A pack: the tokens of many sequences end to end, in flat arrays from which a batch's rows are then filled.

A *sequence* is one text of an example. It comes as a string, or as a tuple of *parts* if it is made of words or if
added tokens have been cut out of it. `pack_in_python` does the same as csrc/pack.c.
"""

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat

from ..rules.edits import Draft, Span, original_span
from .tables import Matcher, Options, Pack, Part, TextOrParts

UNMATCHED = -1  # in place of a part's id: its text is still to be encoded
BY_PIECE = -1  # in place of a part's word: each piece is a word, numbered on from the last


def parts_of(sequence: TextOrParts) -> tuple[Part, ...]:
    return ((sequence, UNMATCHED, 0, BY_PIECE),) if isinstance(sequence, str) else sequence


def unmatched_texts(sequences: Sequence[TextOrParts]) -> Iterator[str]:
    for sequence in sequences:
        if isinstance(sequence, str):
            yield sequence
        else:
            yield from (text for text, id_, _, _ in sequence if id_ == UNMATCHED)


def rewrite_parts(sequence: TextOrParts, rewrite: Callable[[str], Draft]) -> tuple[Part, ...]:
    """Rewrite each unmatched text. Where a draft says where its characters came from, its part says so too."""
    parts = []
    for text, id_, origin, word in parts_of(sequence):
        new_text, starts = rewrite(text) if id_ == UNMATCHED else Draft(text)
        new_origin = origin if starts is None else [_position(origin, start) for start in starts]
        parts.append((new_text, id_, new_origin, word))
    return tuple(parts)


def _position(origin: int | list[int], index: int) -> int:
    return origin + index if isinstance(origin, int) else origin[index]


def _source_span(origin: int | list[int], span: Span) -> Span:
    return (origin + span[0], origin + span[1]) if isinstance(origin, int) else original_span(origin, *span)


class Packer:
    """Packs sequences under one set of the encoder's options. `SWEEncoder.packer` makes it.

    Drawing the seeds is a step of its own, so that the same tokens can be found again later with their places.
    """

    def __init__(
        self,
        matcher: Matcher,
        options: Options,
        rewrite: Callable[..., Draft],
        seed_of: Callable[[str], int],
    ) -> None:
        self._matcher = matcher
        self._options = options
        self._rewrite = None if options.rewrite else rewrite
        self._seed_of = seed_of

    def draw_seeds(self, sequences: Sequence[TextOrParts]) -> list[int]:
        return list(map(self._seed_of, unmatched_texts(sequences)))

    def pack(self, sequences: Sequence[TextOrParts], seeds: list[int] | None, *, with_places: bool) -> Pack:
        if self._rewrite:
            sequences = self._rewritten(sequences, with_places=with_places)
        return self._matcher.pack(sequences, self._options, seeds, with_places)

    def _rewritten(self, sequences: Sequence[TextOrParts], *, with_places: bool) -> list[TextOrParts]:
        def rewrite(text: str) -> Draft:
            assert self._rewrite
            return self._rewrite(text, offsets=with_places)

        return [rewrite_parts(sequence, rewrite) for sequence in sequences]


def pack_in_python(
    matcher: Matcher, sequences: Sequence[TextOrParts], options: Options, seeds: list[int] | None, *, with_places: bool
) -> Pack:
    ids, places = array("I"), array("I")
    ranges: list[tuple[int, ...]] = []
    streams = repeat(0) if seeds is None else iter(seeds)
    for sequence in sequences:
        first, pieces = len(ids), 0
        for text, id_, origin, word in parts_of(sequence):
            rewritten, starts = Draft(text)
            if id_ != UNMATCHED:
                more_ids, spans = [id_], [(0, len(text))]
            elif with_places:
                if options.rewrite:
                    rewritten, starts = matcher.rewrite_with_starts(text, options.controls)
                more_ids, spans = matcher.encode_spans(rewritten, options._replace(rewrite=False), next(streams))
            else:
                more_ids, spans = matcher.encode(text, options, next(streams)), []
            ids.extend(more_ids)
            previous = None
            for span in spans if with_places else ():
                pieces += span != previous  # the bytes of one character share a span
                previous = span
                places.extend(_source_span(origin, _source_span(starts or 0, span)))
                places.append(pieces - 1 if word == BY_PIECE else word)
        ranges.append((first, len(ids)))
    return ids.tobytes(), places.tobytes() if with_places else None, ranges
