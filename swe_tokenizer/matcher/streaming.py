"""Decoding ids one at a time, as a model writes them."""

import codecs
from collections.abc import Sequence
from typing import SupportsIndex

from ..basics.checks import checked_ids


class DecodeStream:
    """Gives each character as soon as its last byte has come. `SWEEncoder.decode_stream` makes one.

    It holds back at most the three bytes of an unfinished character. Use one stream for each sequence of ids.
    """

    def __init__(self, token_bytes: Sequence[bytes]) -> None:
        self._token_bytes = token_bytes
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def step(self, token_id: SupportsIndex, /) -> str:
        """Take the next id, and return the text that no later id can change. It may be empty."""
        return self._utf8.decode(bytes_of(token_id, self._token_bytes))

    def finish(self) -> str:
        """Return what was held back, which is U+FFFD for an unfinished character. The stream then starts afresh."""
        return self._utf8.decode(b"", final=True)


def bytes_of(token_id: SupportsIndex, token_bytes: Sequence[bytes]) -> bytes:
    """Look an id up, and refuse what `decode` refuses: a list would take -1 for its last item."""
    (checked,) = checked_ids([token_id], len(token_bytes))
    return token_bytes[checked]
