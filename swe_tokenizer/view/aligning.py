"""From a tokenizer's ids to the stretches of the input that they stand for."""

import itertools
import unicodedata
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from ..basics.stepwise import StepwiseDecoder
from ..rules.edits import Span
from .pieces import Piece

Decode = Callable[[list[int]], str]

_LONGEST_CHARACTER = 4  # in bytes, and so in ids
_WINDOW = 400  # how many characters difflib is given at once; its time grows with the square of this


class _Group(NamedTuple):
    """Ids that cannot be shown apart, and where their text ends in the input."""

    ids: list[int]
    end: int


def find_pieces(text: str, ids: list[int], offsets: list[Span] | None, decode: Decode) -> list[Piece]:
    """Cut all of `text` into pieces. What no token covers, such as a space in BERT, goes with the next piece."""
    if not ids:
        return [Piece(0, text, (), "")] if text else []
    decoded = decode(ids)
    if offsets is None:
        offsets = _estimated_offsets(text, decoded, _decoded_ends(decoded, [[id_] for id_ in ids], decode))
    groups = _grouped(text, ids, offsets)
    ends = [group.end for group in groups]
    texts = _parts(text, ends)
    if decoded == text:
        decoded_texts = texts
    else:
        decoded_texts = _parts(decoded, _decoded_ends(decoded, [group.ids for group in groups], decode))
    return list(map(Piece, [0, *ends], texts, [tuple(group.ids) for group in groups], decoded_texts))


def _parts(text: str, ends: list[int]) -> list[str]:
    """The last part takes all that is left."""
    return [text[start:end] for start, end in itertools.pairwise([0, *ends[:-1], len(text)])]


def _grouped(text: str, ids: list[int], offsets: list[Span]) -> list[_Group]:
    """Put together the ids that share a character. One that covers nothing, such as an added ▁, joins the next."""
    groups: list[_Group] = []
    members: list[int] = []
    group_start = group_end = 0
    for id_, (start, end) in zip(ids, offsets, strict=True):
        if start >= group_end > group_start:
            while group_end < start and _is_mark(text[group_end]):  # once ｶﾞ is composed, its offsets cover only ｶ
                group_end += 1
            groups.append(_Group(members, group_end))
            members, group_start = [], group_end
        members.append(id_)
        group_end = max(group_end, end)
    return [*groups, _Group(members, group_end)]


def _is_mark(char: str) -> bool:
    return unicodedata.category(unicodedata.normalize("NFKC", char)[0]).startswith("M")


def _decoded_ends(decoded: str, groups: list[list[int]], decode: Decode) -> list[int]:
    """Where each group's text ends in `decoded`. One that stops inside a character ends where the one before did."""
    stream = StepwiseDecoder(decode)
    ends = []
    at = end = silent_steps = 0
    for ids in groups:
        added = stream.step(ids)
        silent_steps = 0 if added or stream.held else silent_steps + 1
        if silent_steps > _LONGEST_CHARACTER:  # a run of stripped spaces, all of which each step would decode again
            stream, silent_steps = StepwiseDecoder(decode), 0
        while decoded[at : at + 1].isspace() and not decoded.startswith(added, at):  # some decoders strip their text
            at += 1
        at += len(added)
        if decoded.startswith(stream.held, at):
            at += len(stream.release())
            end = min(at, len(decoded))
        ends.append(end)
    return ends


def _estimated_offsets(text: str, decoded: str, decoded_ends: list[int]) -> list[Span]:
    """Offsets for a tokenizer that has none, as those written in Python, by matching its decoded text to the input.

    Whitespace is left out of the matching, since many such tokenizers drop it or add it.
    """
    ends = [0, *(end for end, char in enumerate(text, 1) if not char.isspace())]
    counts = _matched_counts(_plain_letters(decoded), _plain_letters(text))
    reached = [0]  # how much of the input lies behind each place in the decoded text
    for char in decoded:
        at = reached[-1]
        if not char.isspace():
            at = max(at, ends[next(counts)])
        elif text[at : at + 1].isspace():
            at += 1
        reached.append(at)
    return list(itertools.pairwise([0, *(reached[end] for end in decoded_ends)]))


def _plain_letters(text: str) -> list[str]:
    """Each character but whitespace, without its width, case or accent."""
    return [unicodedata.normalize("NFKD", char)[0].lower() for char in text if not char.isspace()]


def _matched_counts(decoded: list[str], original: list[str]) -> Iterator[int]:
    """For each of `decoded`, how many of `original` it and those before it stand for."""
    done = 0
    for start in range(0, len(decoded), _WINDOW // 2):
        matcher = SequenceMatcher(a=decoded[start : start + _WINDOW], b=original[done : done + _WINDOW], autojunk=False)
        counts = []
        for _, first, last, source_start, source_end in matcher.get_opcodes():
            size, source_size = last - first, source_end - source_start
            counts += [done + source_start + source_size * step // size for step in range(1, size + 1)]
        sure = counts[: _WINDOW // 2]  # the rest is matched again, with what follows it
        yield from sure
        done = sure[-1]
