"""What the two matchers have in common: the tables that drive them and the calls that they answer.

Matching has two stages. *Rewriting* maps characters and replaces emoji, in up to three *passes* over the text. It
writes each tag as a *marker*, one lone surrogate, which no valid text holds: so typed text can never pass for a marker.
*Splitting* then turns rewritten text into ids.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ..rules import Ranges
from ..rules.edits import Span

# packs.py explains these. A part is its text, its id, where it starts in its source (or where each of its characters
# does) and the number of its word.
Part = tuple[str, int, int | list[int], int]
TextOrParts = str | tuple[Part, ...]
# The ids as uint32; if asked for, each token's start, end and word as uint32; and each sequence's range of tokens.
Pack = tuple[bytes, bytes | None, list[tuple[int, ...]]]


class Rewrites(NamedTuple):
    """One pass."""

    chars: dict[str, str]  # one character -> what replaces it for good; if CR is here, CRLF counts as one CR
    compositions: dict[str, str]  # two characters, as `chars` left them -> one
    selectors: Ranges  # dropped after a character of `selector_bases`
    selector_bases: Ranges
    keys: dict[str, str]  # emoji and kaomoji, as the steps above leave them -> their replacement
    keys_in_order: bool  # each key takes all its places before the next is tried; otherwise leftmost longest
    composes_again: bool = False  # a composed character can compose with the next one too
    finds_controls: bool = False  # the pass is left out of a call that reads control tokens as text


class Tables(NamedTuple):
    passes: tuple[Rewrites, ...]  # each key here is replaced by one character
    pieces: dict[str, int]  # the vocabulary's own table of spellings, because a copy would slow loading down
    not_pieces: frozenset[str]  # the tags and control tokens in that table
    markers: dict[str, int]  # more pieces
    max_piece: int  # longer pieces never match
    longest_wins: bool  # otherwise the smallest id, and the longer piece on a tie
    tags: dict[str, int]  # the longest of these that starts at a position beats every piece
    controls: dict[str, int]  # more tags, which a call can switch off
    tags_end_pieces: bool  # no piece reaches across the start of a tag
    fallbacks: tuple[tuple[int, int, int], ...]  # (first, last, id) for a character with no piece; the first fit wins
    byte_ids: list[int]  # for bytes 0 to 254
    decoded: list[bytes]  # per id


class Options(NamedTuple):
    """The options of one call."""

    rewrite: bool = True  # False says that the text is already rewritten
    controls: bool = True  # whether a typed control token gives its id
    dropout: float = 0.0


class Matcher(Protocol):
    """A matcher keeps no state between calls. It raises a bare ValueError or TypeError, which the encoder explains.

    A `seed` starts the random stream of one text.
    """

    def rewrite(self, text: str, controls: bool, /) -> str: ...  # noqa: FBT001 (C takes no keywords)

    def rewrite_with_starts(self, text: str, controls: bool, /) -> tuple[str, list[int] | None]: ...  # noqa: FBT001

    def encode(self, text: str, options: Options, seed: int, /) -> list[int]: ...

    def encode_int32(self, text: str, options: Options, seed: int, /) -> bytearray: ...

    def encode_spans(self, text: str, options: Options, seed: int, /) -> tuple[list[int], list[Span]]: ...

    def encode_batch(self, texts: list[str], options: Options, seeds: list[int] | None, /) -> list[list[int]]: ...

    def encode_documents(
        self, texts: list[str], options: Options, seeds: list[int] | None, end_id: int, id_bytes: int, /
    ) -> tuple[bytes, bytes]:
        """Each text's ids and then `end_id`, little-endian in 2 or 4 bytes; and as size_t, how many each has."""

    def pack(
        self,
        sequences: Sequence[TextOrParts],
        options: Options,
        seeds: list[int] | None,
        with_places: bool,  # noqa: FBT001 (C takes no keywords)
        /,
    ) -> Pack:
        """There is one seed for each text or part that is still to be encoded."""

    def decode(self, ids: list[int], /) -> str: ...
