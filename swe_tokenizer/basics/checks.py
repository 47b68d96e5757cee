"""Checks of what callers pass in, with errors that name the value."""

import operator
import os
import re
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

# One slash is enough, because pathlib drops the second. One letter is a Windows drive.
_URL = re.compile(r"(?:\w+::)*[A-Za-z][A-Za-z0-9+.-]+:[/\\]")


def is_url(path: str | os.PathLike[str]) -> bool:
    return _URL.match(os.fspath(path)) is not None


def check_local(path: str | os.PathLike[str]) -> None:
    """A URL would otherwise be taken for a folder with a name like `s3:`."""
    if is_url(path):
        raise ValueError(
            f"{os.fspath(path)!r:.200} is a URL, but only local paths work here; "
            "use a local path, and copy the files with the store's own tool"
        )


def check_text(text: object, name: str = "text") -> None:
    if not isinstance(text, str):
        remedy = "; decode it first" if isinstance(text, bytes | bytearray) else ""
        raise TypeError(f"{name} must be str, not {type(text).__name__} {text!r:.60}{remedy}") from None
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{name} holds the lone surrogate {text[error.start]!r} (U+{ord(text[error.start]):04X}) at index "
            f"{error.start}, which is no character; decode its source with the right encoding"
        ) from None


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


def first_characters(texts: Iterable[str], count: int) -> list[str]:
    """The first texts, with the last one cut so that they have at most `count` characters in all."""
    taken = []
    for text in texts:
        taken.append(text[:count])
        count -= len(text)
        if count <= 0:
            break
    return taken


def check_dropout(dropout: Any, seed: object = None) -> None:
    if not isinstance(dropout, Real) or isinstance(dropout, bool):
        raise TypeError(f"dropout must be a number from 0 to 1, not {dropout!r:.60}")
    if dropout < 0 or not dropout <= 1:  # NaN too
        raise ValueError(f"dropout must be from 0 to 1, not {dropout!r}")
    if seed is not None and not hasattr(seed, "__index__"):
        raise TypeError(f"seed must be an integer or None, not {seed!r:.60}")


def as_id_list(ids: Any) -> list[Any]:
    """Return a sequence, iterator, array or tensor of ids as a list."""
    listed = ids.tolist() if hasattr(ids, "tolist") else ids
    if isinstance(listed, str | bytes | bytearray) or not hasattr(listed, "__iter__"):
        raise TypeError(f"ids must be a sequence of integers, not {type(ids).__name__} {ids!r:.60}")
    return listed if type(listed) is list else list(listed)


def checked_ids(ids: list[Any], size: int) -> list[int]:
    """Return `ids` as plain ints, each from 0 up to `size`."""
    checked = []
    for position, given in enumerate(ids):
        try:
            id_ = operator.index(given)
        except TypeError:
            raise TypeError(f"id {given!r:.60} at position {position} is not an integer") from None
        if not 0 <= id_ < size:
            raise ValueError(f"id {id_} at position {position} is out of range: ids run from 0 to {size - 1}") from None
        checked.append(int(id_))
    return checked
