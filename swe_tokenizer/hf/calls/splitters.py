"""From the texts of a call to their tokens: on the native encoder, or on a backend that a program has changed."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from tokenizers import Tokenizer

from ...basics.checks import check_text, checked_ids
from ...matcher.filling import Row
from ...matcher.packs import BY_PIECE, UNMATCHED, parts_of, rewrite_parts
from ...matcher.tables import Pack, Part, TextOrParts
from ...rules.edits import Draft
from ...saved.added import AddedTokens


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
class Splitting:
    """The options of a call that decide its tokens."""

    clean: bool
    lowercase: bool
    dropout: float
    seed: int | None
    split_special_tokens: bool
    are_words: bool
    with_places: bool  # they will be needed at once


class NativeSplitter:
    def __init__(self, added: AddedTokens, options: Splitting) -> None:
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
                sequences = self.added.cutter.cut_texts(texts, split_special_tokens=options.split_special_tokens)
            except TypeError:  # not all are strings
                sequences = list(map(self._parts, texts))
            if options.lowercase:
                sequences = [rewrite_parts(sequence, _lowercased) for sequence in sequences]
            seeds = packer.draw_seeds(sequences) if options.dropout else None
            return NativeTokens(self, sequences, seeds, packer.pack(sequences, seeds, with_places=options.with_places))
        except (TypeError, ValueError):
            _explain_bad_text(texts, are_words=options.are_words)
            raise

    def _parts(self, text: Any) -> TextOrParts:
        cutter, options = self.added.cutter, self._options
        if not isinstance(text, (list, tuple)):
            return cutter.cut_texts([text], split_special_tokens=options.split_special_tokens)[0]
        if options.are_words:
            return cutter.cut_words(text, split_special_tokens=options.split_special_tokens)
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

    __slots__ = ("_places", "_seeds", "_sequences", "_splitter", "ids", "ranges")

    def __init__(
        self, splitter: NativeSplitter, sequences: list[TextOrParts], seeds: list[int] | None, pack: Pack
    ) -> None:
        self._splitter = splitter
        self._sequences = sequences
        self._seeds = seeds
        self.ids, self._places, self.ranges = pack

    def places(self) -> bytes:
        if self._places is None:
            _, self._places, _ = self._splitter.packer.pack(self._sequences, self._seeds, with_places=True)
        assert self._places is not None
        return self._places

    def strings(self) -> list[str]:
        """As in the `tokenizers` library, an added token's string includes the whitespace that it has taken."""
        ids, places = memoryview(self.ids).cast("I"), memoryview(self.places()).cast("I")
        strings = self._splitter.added.tokens(ids)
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


class BackendSplitter:
    """Splits on a tokenizer of its own that shares the backend's components, so no setting is ever switched."""

    def __init__(self, backend: Tokenizer, added: AddedTokens, options: Splitting) -> None:
        self._added = added
        self._options = options
        self._tokenizer = Tokenizer(backend.model)
        for name in ("normalizer", "pre_tokenizer", "post_processor"):
            if (component := getattr(backend, name)) is not None:
                setattr(self._tokenizer, name, component)
        self._tokenizer.add_tokens([token for _, token in sorted(backend.get_added_tokens_decoder().items())])
        self._tokenizer.encode_special_tokens = options.split_special_tokens

    def split(self, texts: Sequence[Any]) -> Tokens:
        are_words = self._options.are_words
        try:
            encodings = self._tokenizer.encode_batch(list(texts), add_special_tokens=False, is_pretokenized=are_words)
        except (TypeError, ValueError):
            _explain_bad_text(texts, are_words=are_words)
            raise
        ids, places, strings = array("I"), array("I"), []
        ranges: list[Row] = []
        for text, encoding in zip(texts, encodings, strict=True):
            ranges.append((len(ids), len(ids) + len(encoding)))
            ids.extend(encoding.ids)
            places.extend(self._places(text, encoding.offsets, encoding.word_ids))
            strings += encoding.tokens
        return KnownTokens(ids.tobytes(), ranges, places.tobytes(), strings)

    def _places(self, text: Any, spans: list[tuple[int, int]], words: list[int]) -> Iterator[int]:
        """Extend each token over the marks that its last character absorbed, as `ﾄﾞ` does.

        The backend maps each normalized character to one source character, so it leaves a gap there.
        """
        are_words = self._options.are_words
        native_ends: dict[str, dict[int, int]] = {}
        for index, ((start, end), word) in enumerate(zip(spans, words, strict=True)):
            source = text[word] if are_words else text
            is_last = index + 1 == len(spans) or (are_words and words[index + 1] != word)
            gap_end = len(source) if is_last else spans[index + 1][0]
            if end < gap_end:
                if source not in native_ends:
                    _, native = self._added.encoder.encode_with_offsets(source, clean=self._options.clean)
                    native_ends[source] = dict(native)
                native_end = native_ends[source].get(start, end)
                end = native_end if end < native_end <= gap_end else end
            yield from (start, end, word)


def _lowercased(text: str) -> Draft:
    """Lower each character alone, as the `tokenizers` library does: no final sigma, and İ grows to two characters."""
    lowered = text.replace("Σ", "σ").lower()
    if len(lowered) == len(text):
        return Draft(lowered)
    return Draft(lowered, [*(at for at, char in enumerate(text) for _ in char.lower()), len(text)])


def _explain_bad_text(texts: Sequence[Any], *, are_words: bool) -> None:
    """The matcher's and the backend's own errors name no value."""
    for text in texts:
        if not isinstance(text, (list, tuple)):
            check_text(text)
        elif are_words:
            for word in text:
                check_text(word, "a word")
