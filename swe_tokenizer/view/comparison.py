"""`compare`, and the value that it returns."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..basics.checks import check_dropout, check_text
from ..encoder import SWEEncoder
from ..training.loading import load_any_tokenizer
from ..training.measured import Measured, Options, measured
from . import terminal, web
from .aligning import find_pieces
from .pieces import Tokenized

if TYPE_CHECKING:
    from sentencepiece import SentencePieceProcessor
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerBase

Source: TypeAlias = "str | os.PathLike[str] | SWEEncoder | PreTrainedTokenizerBase | Tokenizer | SentencePieceProcessor"
Sources: TypeAlias = "Source | Iterable[Source] | Mapping[str, Source]"

DEFAULT_TOKENIZERS = ("swe-32k", "swe-lossless-32k")


class Comparison:
    """What several tokenizers made of one text. Iterate over it, or look a result up by its name or position."""

    def __init__(self, text: str, tokenizers: Mapping[str, Measured], options: Options) -> None:
        self.text = text
        self.results = []
        for name, tokenizer in tokenizers.items():
            ids, offsets = tokenizer.encode_with_offsets(text, options)
            self.results.append(Tokenized(name, find_pieces(text, ids, offsets, tokenizer.decode)))

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Tokenized]:
        return iter(self.results)

    def __getitem__(self, key: str | int) -> Tokenized:
        if isinstance(key, str):
            return {result.name: result for result in self.results}[key]
        return self.results[key]

    def __repr__(self) -> str:
        return terminal.show(self.text, self.results)

    def _repr_html_(self) -> str:
        return web.fragment(self.text, self.results)

    def to_html(self) -> str:
        """Return a whole page, which has no script and fetches nothing. Save it as UTF-8."""
        return web.page(self.text, self.results)


def compare(
    text: str, tokenizers: Sources = DEFAULT_TOKENIZERS, *, dropout: float = 0.0, seed: int | None = None
) -> Comparison:
    """Show how tokenizers cut a text, and what each loses of it, so that you can choose one on text of your own.

    `tokenizers` is a list, or a dict from the names to show. Each is an object that `evaluate` takes, one of our names,
    a path, or a repository on the Hub. No special tokens are added. `dropout` and `seed` apply to our tokenizers alone.
    In a notebook the result shows itself. Displays stop after 5,000 characters, but the result holds the whole text.

    >>> result = compare("髙橋です👍", ["swe-32k", "swe-lossless-32k"])
    >>> [piece.text for piece in result["swe-32k"].pieces]
    ['髙橋', 'です', '👍']
    >>> result["swe-32k"].changes[0]
    Change(start=0, original='髙', decoded='高')
    >>> result["swe-lossless-32k"].changes
    []
    >>> compare("안", "swe-8k")
    swe-8k: 3 tokens, 0.33 characters per token
      안×3
      274,187,174
    """
    check_text(text)
    check_dropout(dropout, seed)
    return Comparison(text, load_named(tokenizers), Options(dropout=dropout, seed=seed))


def load_named(tokenizers: Sources) -> dict[str, Measured]:
    """Load what `compare` takes. A name that comes again, as a graft has its host's, gets a number."""
    if isinstance(tokenizers, Mapping):
        named = [(str(name), tokenizer) for name, tokenizer in tokenizers.items()]
    elif isinstance(tokenizers, Iterable) and not isinstance(tokenizers, str | bytes):
        named = [(_name_of(tokenizer), tokenizer) for tokenizer in tokenizers]
    else:
        named = [(_name_of(tokenizers), tokenizers)]
    if not named:
        raise ValueError("there is no tokenizer to compare; give at least one, such as ['swe-32k']")
    loaded: dict[str, Measured] = {}
    for name, tokenizer in named:
        unique, number = name, 1
        while unique in loaded:
            number += 1
            unique = f"{name} ({number})"
        is_source = isinstance(tokenizer, str | os.PathLike)
        loaded[unique] = measured(load_any_tokenizer(os.fspath(tokenizer)) if is_source else tokenizer)
    return loaded


def _name_of(tokenizer: Source) -> str:
    if isinstance(tokenizer, str | os.PathLike):
        return str(tokenizer)
    if name := getattr(tokenizer, "name_or_path", None):
        return str(name)
    encoder = getattr(tokenizer, "swe_encoder", tokenizer)
    return Path(encoder.vocabulary.source).stem if isinstance(encoder, SWEEncoder) else type(tokenizer).__name__
