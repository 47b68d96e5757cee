"""What one tokenizer made of a text: its pieces, and what decoding changes in them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple


class Change(NamedTuple):
    """A place where the decoded text differs from the input. Either string may be empty."""

    start: int
    original: str
    decoded: str


class Piece(NamedTuple):
    """A stretch of the input with its id. It has several ids if they share a character, and none if it was dropped."""

    start: int
    text: str
    ids: tuple[int, ...]
    decoded: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def change(self) -> Change | None:
        """The difference, without what both sides share at their ends: 髙橋 gives 髙 and 高."""
        if self.text == self.decoded:
            return None
        change = self._narrowed(lambda char: True)
        if change.decoded.strip():  # a replaced flag or kaomoji is to be seen whole, and so is <unk>
            return self._narrowed(lambda char: char.isalnum() or char.isspace())
        return change

    def _narrowed(self, can_go: Callable[[str], bool]) -> Change:
        def shared_start(one: str, other: str) -> int:
            pairs = zip(one, other, strict=False)
            return len(list(takewhile(lambda pair: pair[0] == pair[1] and can_go(pair[0]), pairs)))

        head = shared_start(self.text, self.decoded)
        original, decoded = self.text[head:], self.decoded[head:]
        tail = shared_start(original[::-1], decoded[::-1])
        return Change(self.start + head, original[: len(original) - tail], decoded[: len(decoded) - tail])


@dataclass(frozen=True)
class Tokenized:
    """One tokenizer's result. Joined, the pieces' texts are the input, and their `decoded` texts are its decoding."""

    name: str
    pieces: list[Piece]

    @property
    def ids(self) -> list[int]:
        return [id_ for piece in self.pieces for id_ in piece.ids]

    @property
    def count(self) -> int:
        return sum(len(piece.ids) for piece in self.pieces)

    @property
    def characters_per_token(self) -> float:
        """Zero if there are no tokens."""
        count = self.count
        return self.pieces[-1].end / count if count else 0.0

    @property
    def decoded(self) -> str:
        return "".join(piece.decoded for piece in self.pieces)

    @property
    def changes(self) -> list[Change]:
        return [change for piece in self.pieces if (change := piece.change)]
