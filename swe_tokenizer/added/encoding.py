"""From texts to their tokens: added tokens are cut out, and the encoder packs the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

from ..basics.checks import check_text, checked_ids
from ..matcher.filling import Row
from ..matcher.packs import BY_PIECE, UNMATCHED, parts_of, rewrite_parts
from ..matcher.tables import Pack, Part, TextOrParts
from ..rules.edits import Draft, Span
from ..vocabulary.normalization import Normalization
from .table import AddedTokens


class Tokens(Protocol):
    """The pack of one call. Whatever happens to the tokenizer afterwards, these stay true of the ids."""

    @property
    def ids(self) -> bytes: ...

    @property
    def ranges(self) -> list[Row]: ...

    def places(self) -> bytes: ...

    def strings(self) -> list[str]: ...


class KnownTokens(NamedTuple):
    """Tokens of which everything has been worked out. They are also what a pickle holds, in place of a vocabulary."""

    ids: bytes
    ranges: list[Row]
    known_places: bytes
    known_strings: list[str]

    def places(self) -> bytes:
        return self.known_places

    def strings(self) -> list[str]:
        return self.known_strings


@dataclass(frozen=True, slots=True)
class TextOptions:
    """The options of a call that decide its tokens."""

    clean: bool
    lowercase: bool
    dropout: float
    seed: int | None
    split_special_tokens: bool
    are_words: bool = False
    with_places: bool = False  # they will be needed at once


class TextEncoder:
    """Encodes texts as a tokenizer does: with its added tokens, and under one set of options."""

    def __init__(self, added: AddedTokens, options: TextOptions) -> None:
        self.added = added
        self._options = options
        # Control tokens are cut out like all added ones. The encoder still looks for those that cleaning uncovers.
        controls = [added.by_content[control] for control in added.encoder.vocabulary.control_ids]
        is_text = options.split_special_tokens or options.lowercase or any(token.single_word for token in controls)
        self.packer = added.encoder.packer(
            clean=options.clean, dropout=options.dropout, seed=options.seed, split_special_tokens=is_text
        )

    def split(self, texts: Sequence[Any]) -> Tokens:
        options, packer = self._options, self.packer
        try:
            try:
                sequences = self.added.scanner.cut_texts(texts, split_special_tokens=options.split_special_tokens)
            except TypeError:  # not all are strings
                sequences = list(map(self._parts, texts))
            if options.lowercase:
                lower = partial(_lowercased, self.added.encoder.normalization)
                sequences = [rewrite_parts(sequence, lower) for sequence in sequences]
            seeds = packer.draw_seeds(sequences) if options.dropout else None
            pack = packer.pack(sequences, seeds, with_places=options.with_places)
            return NativeTokens(self, sequences, seeds, pack)
        except (TypeError, ValueError):
            explain_bad_text(texts, are_words=options.are_words)
            raise

    def encode(self, text: str) -> tuple[list[int], list[Span]]:
        """Return the ids of one text and, if the options ask for places, their spans."""
        tokens = self.split([text])
        places = memoryview(tokens.places() if self._options.with_places else b"").cast("I")
        return memoryview(tokens.ids).cast("I").tolist(), list(zip(places[::3], places[1::3], strict=True))

    def find_places(self, sequences: list[TextOrParts], seeds: list[int] | None) -> bytes:
        """Pack the parts that `split` has packed again, for their places."""
        _, places, _ = self.packer.pack(sequences, seeds, with_places=True)
        assert places is not None
        return places

    def _parts(self, text: Any) -> TextOrParts:
        scanner, options = self.added.scanner, self._options
        if not isinstance(text, (list, tuple)):
            return scanner.cut_texts([text], split_special_tokens=options.split_special_tokens)[0]
        if options.are_words:
            return scanner.cut_words(text, split_special_tokens=options.split_special_tokens)
        return self._given_tokens(text)

    def _given_tokens(self, tokens: Sequence[Any]) -> tuple[Part, ...]:
        """As in transformers, a list of ids or of token strings is taken as it is."""
        if self._options.with_places:
            raise ValueError("offsets need a text, not its ids or tokens")
        ids = [self.added.find_id(token) if isinstance(token, str) else token for token in tokens]
        if None in ids:
            raise ValueError(f"{tokens[ids.index(None)]!r:.60} is no token; for words, pass is_split_into_words=True")
        return tuple(("", id_, 0, BY_PIECE) for id_ in checked_ids(ids, self.added.size))


class NativeTokens:
    """Finds the places only when asked, by packing the same parts again with the same seeds."""

    __slots__ = ("_encoder", "_places", "_seeds", "_sequences", "ids", "ranges")

    def __init__(self, encoder: TextEncoder, sequences: list[TextOrParts], seeds: list[int] | None, pack: Pack) -> None:
        self._encoder = encoder
        self._sequences = sequences
        self._seeds = seeds
        self.ids, self._places, self.ranges = pack

    def places(self) -> bytes:
        if self._places is None:
            self._places = self._encoder.find_places(self._sequences, self._seeds)
        return self._places

    def strings(self) -> list[str]:
        """As in the `tokenizers` library, an added token's string includes the whitespace that it has taken."""
        ids, places = memoryview(self.ids).cast("I"), memoryview(self.places()).cast("I")
        strings = self._encoder.added.tokens(ids)
        for sequence, (at, _) in zip(self._sequences, self.ranges, strict=True):
            for text, id_, start, word in parts_of(sequence):
                if id_ == UNMATCHED or not text:
                    continue
                while ids[at] != id_ or places[3 * at] != start or word not in (BY_PIECE, places[3 * at + 2]):
                    at += 1
                strings[at] = text
                at += 1
        return strings

    def __reduce__(self) -> tuple[Any, ...]:
        return KnownTokens, (self.ids, self.ranges, self.places(), self.strings())


def normalized(added: AddedTokens, text: str, *, lowercase: bool, split_special_tokens: bool) -> str:
    """Fold the text between the added tokens."""
    (sequence,) = added.scanner.cut_texts([text], split_special_tokens=split_special_tokens)
    texts = []
    for part, id_, _, _ in parts_of(sequence):
        if id_ == UNMATCHED:
            part = added.encoder.normalize(added.encoder.normalization.lowercased(part) if lowercase else part)
        texts.append(part)
    return "".join(texts)


def _lowercased(normalization: Normalization, text: str) -> Draft:
    lowered = normalization.lowercased(text)
    if len(lowered) == len(text):
        return Draft(lowered)
    return Draft(lowered, [*(at for at, char in enumerate(text) for _ in normalization.lowercased(char)), len(text)])


def explain_bad_text(texts: Sequence[Any], *, are_words: bool) -> None:
    """The matcher's and the backend's own errors name no value."""
    for text in texts:
        if not isinstance(text, (list, tuple)):
            check_text(text)
        elif are_words:
            for word in text:
                check_text(word, "a word")
