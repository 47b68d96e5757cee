"""Which tokens a row keeps, and which go to further windows. The choices are those of the `tokenizers` library."""

from typing import NamedTuple

from ...matcher.filling import Row


class Truncation(NamedTuple):
    max_length: int
    strategy: str
    stride: int
    from_left: bool
    single_frame: int  # the number of special tokens around one text
    pair_frame: int  # and around a pair

    def kept(self, row: Row) -> Row:
        """Return the row without the tokens that do not fit."""
        kept: Row = ()
        for start, end, length in self._sides(row):
            kept += (end - length, end) if self.from_left else (start, start + length)
        return kept

    def cut_off(self, row: Row) -> tuple[int, int]:
        """Return the range of the tokens that `kept` drops, with `stride` of the kept ones next to them."""
        for start, end, length in self._sides(row):
            if length < end - start:
                kept = max(length - self.stride, 0)
                return (start, end - kept) if self.from_left else (start + kept, end)
        return 0, 0

    def windows(self, row: Row) -> list[Row]:
        """Return the kept row, then the others. If both texts are cut, that is every pairing of their windows."""
        firsts, *seconds = (self._side_windows(*side) for side in self._sides(row))
        if not seconds:
            return firsts
        later = [first + second for first in firsts[1:] for second in seconds[0]]
        kept, *beside_kept = (firsts[0] + second for second in seconds[0])
        return [kept, *later, *beside_kept]

    def cuts_both_texts(self, row: Row) -> bool:
        return sum(length < end - start for start, end, length in self._sides(row)) == 2

    def check_stride(self, row: Row) -> None:
        for start, end, length in self._sides(row) if self.stride else ():
            if 0 < length < end - start:
                self._step(length)

    def _step(self, length: int) -> int:
        """How far each window of `length` tokens is from the one before."""
        if length <= self.stride:
            raise ValueError(
                f"max_length={self.max_length} leaves {length} tokens for a text that must be cut, and "
                f"stride={self.stride} must be less than that; raise max_length or lower stride"
            )
        return length - self.stride

    def _side_windows(self, start: int, end: int, length: int) -> list[Row]:
        if length == end - start:
            return [(start, end)]
        if not length:
            return [(start, start), (start, end)]
        shifts = range(0, end - start - self.stride, self._step(length))
        if self.from_left:
            return [(max(end - shift - length, start), end - shift) for shift in shifts]
        return [(start + shift, min(start + shift + length, end)) for shift in shifts]

    def _sides(self, row: Row) -> list[tuple[int, int, int]]:
        """Return for each text of a row its start, its end and the number of tokens that it keeps."""
        if len(row) == 2:
            start, end = row
            return [(start, end, self._lengths(end - start, None, self.max_length - self.single_frame)[0])]
        first, second = self._lengths(row[1] - row[0], row[3] - row[2], self.max_length - self.pair_frame)
        return [(row[0], row[1], first), (row[2], row[3], second)]

    def _lengths(self, first: int, second: int | None, room: int) -> tuple[int, int]:
        if first + (second or 0) <= room:
            return first, second or 0
        if room < 0:
            raise ValueError(
                f"truncation to max_length={self.max_length} leaves no room for the {self.max_length - room} special "
                "tokens; raise it"
            )
        if self.strategy == "longest_first" or room == 0:
            shorter = min(first, second or 0, room // 2)  # the shorter text keeps up to half, and the longer the rest
            is_first_longer = second is None or first > second
            return (room - shorter, shorter) if is_first_longer else (shorter, room - shorter)
        uncut = first if self.strategy == "only_second" else second or 0
        if room <= uncut:  # the zero-shot pipeline looks for the words "too short", and then calls without truncation
            raise ValueError(
                f"truncation={self.strategy!r} cannot make texts of {first} and {second or 0} tokens fit the {room} "
                "that max_length leaves beside the special tokens, because the text to cut is too short; "
                "raise max_length or use another strategy"
            )
        return (first, room - first) if self.strategy == "only_second" else (room - uncut, uncut)
