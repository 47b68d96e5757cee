"""Reading the texts that the user gives for an adaptation."""

import re
from collections.abc import Callable, Iterable, Iterator

MAX_CHARACTERS = 3_000_000  # read from the texts; more would take longer to cut than a short adaptation has
PASSAGE = 128  # characters

# What a graft is adapted on beside Japanese, unless the user gives other text.
ENGLISH = """The town library opens at nine on weekdays, and most of its early visitors come for the newspapers. Last \
year it began to lend tools as well as books. "People were surprised," said the director, "but a drill is used for \
ten minutes in its whole life."

Q: How do I reset my password?
A: Click on Settings, then enter your email address. If that doesn't work, let us know and we'll help!

## Rivers
A delta (named after the Greek letter) forms where a river drops its sediment. There are three main types:
1. wave-dominated, such as that of the Nile, about 240 km wide;
2. tide-dominated;
3. river-dominated.

hey, sorry I missed your call yesterday... are we still on for Friday? I can bring snacks :)

for line in open(path):
    name, _, count = line.partition(",")  # the second column is a number
    totals[name] += int(count)
print("Done")
"""

_SENTENCE = re.compile(r"[^。\n]*[。\n]+|[^。\n]+")
_KANA = re.compile("[ぁ-ゖァ-ヺｦ-ﾝ]")
_MIN_KANA_SHARE = 0.01


def checked_texts(texts: Iterable[str], name: str) -> Iterator[str]:
    """The texts of the argument `name`, without the blank ones."""
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise TypeError(
            f"{name} must be an iterable of texts, not the one {type(texts).__name__} {texts!r:.60}; "
            "put a text in a list, and read files with swe_tokenizer.corpus.read_texts"
        )
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise TypeError(f"{name}: text {number} must be a str, not {text!r:.60}")
        if surrogate := re.search("[\ud800-\udfff]", text):
            raise ValueError(f"{name} holds the lone surrogate {surrogate[0]!r}; read the files in their own encoding")
        if text.strip():
            yield text


def take_texts(texts: Iterable[str], name: str, has_time: Callable[[], bool] = lambda: True) -> list[str]:
    """The first MAX_CHARACTERS of the argument `name`, or what comes while there is time. Blank texts are left out."""
    taken = []
    room = MAX_CHARACTERS
    for text in checked_texts(texts, name):
        taken.append(text[:room])
        room -= len(text)
        if room <= 0 or (taken and not has_time()):
            break
    if not taken:
        raise ValueError(f"{name} is empty; give some text, of the kind that the model will see")
    return taken


def take_japanese(texts: Iterable[str], has_time: Callable[[], bool] = lambda: True) -> list[str]:
    taken = take_texts(texts, "texts", has_time)
    joined = "".join(taken)
    if len(_KANA.findall(joined)) < _MIN_KANA_SHARE * len(joined):
        raise ValueError(
            "texts is not Japanese: under 1% of it is hiragana or katakana. Give Japanese text, "
            "and check that the right field is read in the right encoding"
        )
    return taken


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
