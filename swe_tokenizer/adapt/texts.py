"""Reading the texts that the user gives for an adaptation."""

import itertools
import random
import re
from collections.abc import Iterable, Iterator

from ..basics.checks import checked_texts, first_characters

MAX_CHARACTERS = 3_000_000  # that a switch reads
PASSAGE = 128  # characters

_SENTENCE = re.compile(r"[^。\n]*[。\n]+|[^。\n]+")
_KANA = re.compile("[ぁ-ゖァ-ヺｦ-ﾝ]")
_MIN_KANA_SHARE = 0.01
_CHECKED_CHARACTERS = 1_000_000
_HELD_PASSAGE, _HELD_PASSAGES = 250, 24  # characters in each, and how many are scored
_FIRST_GAP = 2500  # characters between two passages that are held back; the gaps then grow


def some_texts(texts: Iterable[str], name: str, *, must_be_japanese: bool) -> Iterator[str]:
    """Check the start of the argument `name` at once, and the rest as it is read. Blank texts are left out."""
    texts = checked_texts(texts, name)
    start, size = [], 0
    for text in texts:
        start.append(text)
        if (size := size + len(text)) >= _CHECKED_CHARACTERS:
            break
    if not start:
        raise ValueError(f"{name} is empty; give some text, of the kind that the model will see")
    if must_be_japanese and sum(len(_KANA.findall(text)) for text in start) < _MIN_KANA_SHARE * size:
        raise ValueError(
            f"{name} is not Japanese: under 1% of it is hiragana or katakana. Give Japanese text, "
            "and check that the right field is read in the right encoding"
        )
    return itertools.chain(start, texts)


def take_japanese(texts: Iterable[str]) -> list[str]:
    return first_characters(some_texts(texts, "texts", must_be_japanese=True), MAX_CHARACTERS)


def up_to(texts: Iterable[str], characters: int) -> Iterator[str]:
    for text in texts:
        yield text[:characters]
        if (characters := characters - len(text)) <= 0:
            return


class HeldBack:
    """Iterating gives the texts without some passages from all over them, which are kept for scoring."""

    def __init__(self, texts: Iterable[str], name: str) -> None:
        self._texts, self._name = texts, name
        self._passages: list[str] = []

    def __iter__(self) -> Iterator[str]:
        passage, gap, has_given = "", 0, False
        for text in self._texts:
            while text:
                if gap > 0:
                    # A text is cut only if it is long, since its end teaches the model to stop.
                    size = len(text) if len(text) < gap + _FIRST_GAP else gap
                    gap, has_given = gap - size, True
                    yield text[:size]
                else:
                    size = _HELD_PASSAGE - len(passage)
                    passage += text[:size] + "\n" * (len(text) < size)
                    if len(passage) >= _HELD_PASSAGE:
                        self._passages.append(passage)
                        passage, gap = "", _FIRST_GAP * (1 + len(self._passages) // 4)
                text = text[size:]
        if not has_given:
            raise ValueError(f"{self._name} is too short to train on a part of it and score another; give more text")

    def passages(self) -> list[str]:
        return random.Random(0).sample(self._passages, min(len(self._passages), _HELD_PASSAGES))


def passages_of(texts: list[str]) -> list[str]:
    """Cut the texts into short passages, at the ends of sentences where possible."""
    passages = []
    for text in texts:
        passages.append("")
        for sentence in _SENTENCE.findall(text):
            for start in range(0, len(sentence), PASSAGE):
                part = sentence[start : start + PASSAGE]
                if len(passages[-1]) + len(part) > PASSAGE:
                    passages.append("")
                passages[-1] += part
    return [passage for passage in passages if passage.strip()]
