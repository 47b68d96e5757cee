"""Any tokenizer's text, a few ids at a time, with nothing but its `decode`."""

from collections.abc import Callable, Iterable

REPLACEMENT = "\ufffd"  # what every decoder writes for part of a character


class StepwiseDecoder:
    """Gives what each new id adds to the text.

    An id cannot be decoded alone: it may be part of a character, and many decoders drop a space at the start or put
    one between words. So each is decoded after the ids of the step before, whose text is then taken off again.
    """

    def __init__(self, decode: Callable[[list[int]], str]) -> None:
        self._decode = decode
        self._before: list[int] = []
        self._before_text = ""
        self._new: list[int] = []
        self._given = ""  # what has been returned of the new ids' text
        self.held = ""  # and what has not, because it may be the start of a character

    def step(self, ids: Iterable[int]) -> str:
        """Take more ids, and return the whole characters that they add."""
        self._new += ids
        both = self._decode(self._before + self._new)
        # The tokenizers library replaces a whole run of bytes, earlier characters too, while the last is unfinished.
        is_intact = both.startswith(self._before_text)
        text = both.removeprefix(self._before_text) if is_intact else self._decode(self._new)
        certain = text.rstrip(REPLACEMENT)
        added = certain[len(self._given) :]
        self._given += added
        self.held = text[len(self._given) :]
        if text and not self.held:
            self._move_on()
        return added

    def release(self) -> str:
        """Return what is held back, since no later id will complete it."""
        held = self.held
        if held:
            self._move_on()
        return held

    def _move_on(self) -> None:
        self._before, self._before_text = self._new, self._decode(self._new)
        self._new, self._given, self.held = [], "", ""
