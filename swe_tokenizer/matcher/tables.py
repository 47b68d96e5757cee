"""What the two matchers have in common: the tables that drive them and the calls that they answer.

Matching has two stages. *Rewriting* maps characters and replaces emoji. It writes each tag as a *marker*, one lone
surrogate, which no valid text holds: so rewritten text never grows, and typed text can never pass for a marker.
*Splitting* then turns rewritten text into ids.
"""

from typing import NamedTuple, Protocol

from ..rules import Ranges
from ..rules.edits import Span

BatchArguments = tuple[list[str], bool, bool, float, list[int] | None]  # those of Matcher.encode_batch


class Rewrites(NamedTuple):
    chars: dict[str, str]  # one character -> its replacement, after CRLF has become CR
    compositions: dict[str, str]  # two characters, as `chars` left them -> one
    selectors: Ranges  # dropped after a character of `selector_bases`
    selector_bases: Ranges
    keys: dict[str, str]  # emoji and kaomoji, as the steps above leave them -> their replacement
    keys_in_order: bool  # each key takes all its places before the next is tried; otherwise leftmost longest


class Tables(NamedTuple):
    rewrites: Rewrites  # every replacement here is one character
    spellings: dict[str, int]  # those that are no tag and at most `max_piece` long are the pieces
    markers: dict[str, int]  # more pieces
    max_piece: int  # at most 3
    longest_wins: bool
    tags: dict[str, int]  # the longest of these that starts at a position beats every piece
    controls: dict[str, int]  # more tags, which a call can switch off
    fallbacks: tuple[tuple[int, int, int], ...]  # (first, last, id) for a character with no piece; the first fit wins
    byte_ids: list[int]  # for bytes 0 to 254
    decoded: list[bytes]  # per id


class Matcher(Protocol):
    """A matcher keeps no state between calls. It raises a bare ValueError or TypeError, which the encoder explains.

    `rewrite=False` says that the text is already rewritten. A `seed` starts the random stream of one text.
    """

    def rewrite(self, text: str, offsets: bool, /) -> tuple[str, list[int] | None]: ...

    def encode(self, text: str, rewrite: bool, controls: bool, dropout: float, seed: int, /) -> list[int]: ...

    def encode_int32(self, text: str, rewrite: bool, controls: bool, dropout: float, seed: int, /) -> bytearray: ...

    def encode_spans(
        self, text: str, rewrite: bool, controls: bool, dropout: float, seed: int, /
    ) -> tuple[list[int], list[Span]]: ...

    def encode_batch(
        self, texts: list[str], rewrite: bool, controls: bool, dropout: float, seeds: list[int] | None, /
    ) -> list[list[int]]: ...

    def encode_documents(self, batch: BatchArguments, end_id: int, wide: bool, /) -> tuple[bytes, bytes]:
        """Each text's ids and then `end_id`, as little-endian uint16 or int32; and as size_t, how many each has."""

    def decode(self, ids: list[int], /) -> str: ...
