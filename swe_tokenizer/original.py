"""The original author's class, for scripts that change only their import."""

from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex

from .basics.checks import as_id_list, check_dropout, check_text, checked_ids
from .basics.lazy import lazy_attribute
from .encoder import SWEEncoder
from .rules.edits import Draft
from .vocabulary import Vocabulary
from .vocabulary.emoji import EmojiTable


class SWEEncoder_ja:
    """`SWEEncoder` behind the constructor, methods and attributes of `SWEEncoder_ja` in encode_swe.py.

    `bpe` is the vocabulary file's lines and `emoji` the parsed emoji file.
    """

    def __init__(self, bpe: Iterable[str], emoji: Mapping[str, Any]) -> None:
        self._encoder = SWEEncoder(Vocabulary(bpe), EmojiTable(emoji))
        self.emoji = emoji

    @lazy_attribute
    def bpe(self) -> list[list[str]]:
        """The spellings of each id."""
        return [list(entry) for entry in self._encoder.vocabulary.spellings]

    @lazy_attribute
    def swe(self) -> dict[str, int]:
        """The id of each spelling."""
        return dict(self._encoder.vocabulary.ids)

    def __len__(self) -> int:
        return len(self._encoder)

    def encode(self, text: str, clean: bool = False, bpe_dropout_rate: float = 0.0) -> list[int]:  # noqa: FBT001, FBT002
        """Return the ids of `text`, losing what `SWEEncoder` loses.

        `bpe_dropout_rate` is the probability of dropping, as the original documents it; the original's code drops
        with probability 1 - rate. As there, `numpy.random.seed` makes the result repeatable.
        """
        check_dropout(bpe_dropout_rate)
        if not bpe_dropout_rate:
            return self._encoder.encode(text, clean=clean)
        import numpy as np

        seed = int.from_bytes(np.random.bytes(8))
        return self._encoder.encode(text, clean=clean, dropout=bpe_dropout_rate, seed=seed)

    def decode(self, tokens: Iterable[SupportsIndex], breakline: str = "\n") -> str:
        """Return the text of `tokens`, with `breakline` for each `<BR>`."""
        if breakline == "\n":
            return self._encoder.decode(tokens)
        check_text(breakline, "breakline")
        lines: list[list[int]] = [[]]
        for id_ in checked_ids(as_id_list(tokens), len(self)):
            if self._encoder.vocabulary.spellings[id_][0] == "<BR>":
                lines.append([])
            else:
                lines[-1].append(id_)
        return breakline.join(map(self._encoder.decode, lines))

    def clean_text(self, content: str) -> str:
        """Return `content` with tags in place of URLs, addresses, telephone numbers, dates, prices and box drawing."""
        check_text(content, "content")
        return self._encoder.vocabulary.rules.clean(Draft(content)).text
