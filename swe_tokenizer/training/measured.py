"""One interface to all that can be evaluated or compared: our tokenizers, Hugging Face's and sentencepiece's."""

import itertools
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

from ..added.encoding import TextEncoder, TextOptions
from ..encoder import SWEEncoder
from ..rules.edits import Span
from ..saved import SavedFolder

if TYPE_CHECKING:
    from sentencepiece import SentencePieceProcessor
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerBase

Measurable: TypeAlias = (
    "SWEEncoder | SavedFolder | Measured | PreTrainedTokenizerBase | Tokenizer | SentencePieceProcessor"
)
Loss = tuple[str, str]  # what was written, and what it decoded to

_BYTE_TOKEN = re.compile("<0x[0-9A-F]{2}>")


class Options(NamedTuple):
    """Ways to encode that only our own tokenizers have. The others pass over them."""

    dropout: float = 0.0
    seed: int | None = None
    clean: bool | None = None  # None leaves it to a saved folder
    split_special_tokens: bool = False


class Measured(ABC):
    """A tokenizer, without the special tokens, padding or truncation that it may be set to add, or our dropout."""

    is_ours = False
    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]
    token: Callable[[int], str]
    is_byte: Callable[[int], bool]

    @abstractmethod
    def encode_with_offsets(self, text: str, options: Options) -> tuple[list[int], list[Span] | None]:
        """The ids and, if the tokenizer can tell, the part of `text` that each came from."""

    @abstractmethod
    def losses(self, line: str) -> Iterator[Loss]:
        """What changes in a line that does not decode to itself, once for each place."""


class _Ours(Measured):
    is_ours = True

    def __init__(self, encoder: SWEEncoder) -> None:
        self._encoder = encoder
        self.encode, self.decode = encoder.encode, encoder.decode
        self.token = lambda id_: encoder.vocabulary.tokens[id_]
        self.is_byte = frozenset(encoder.vocabulary.byte_ids.values()).__contains__

    def encode_with_offsets(self, text: str, options: Options) -> tuple[list[int], list[Span]]:
        return self._encoder.encode_with_offsets(
            text,
            clean=bool(options.clean),
            dropout=options.dropout,
            seed=options.seed,
            split_special_tokens=options.split_special_tokens,
        )

    def losses(self, line: str) -> Iterator[Loss]:
        """Narrowed to characters where that is possible: 慶應 gives ("應", "応")."""
        encoder = self._encoder
        ids, spans = self.encode_with_offsets(line, Options())
        for (start, end), tokens in itertools.groupby(zip(spans, ids, strict=True), key=lambda token: token[0]):
            original, decoded = line[start:end], self.decode([id_ for _, id_ in tokens])
            if original == decoded:
                continue
            is_piece = original not in encoder.emoji.tags and len(original) <= encoder.vocabulary.rules.max_piece
            if is_piece and len(original) == len(decoded):
                yield from (pair for pair in zip(original, decoded, strict=True) if pair[0] != pair[1])
            else:
                yield original, decoded


class _Saved(_Ours):
    """A saved folder, which encodes as its tokenizer does: with its added tokens, cleaning and lower case."""

    def __init__(self, saved: SavedFolder) -> None:
        super().__init__(saved.encoder)
        self._saved = saved
        self._added = saved.added_tokens()
        plain = self._text_encoder(Options(), with_places=False)
        self.encode = lambda text: plain.encode(text)[0]
        self.decode, self.token = self._added.decode, self._added.token

    def encode_with_offsets(self, text: str, options: Options) -> tuple[list[int], list[Span]]:
        return self._text_encoder(options, with_places=True).encode(text)

    def _text_encoder(self, options: Options, *, with_places: bool) -> TextEncoder:
        text_options = TextOptions(
            clean=self._saved.cleans if options.clean is None else options.clean,
            lowercase=self._saved.lowercases,
            dropout=options.dropout,
            seed=options.seed,
            split_special_tokens=options.split_special_tokens,
            with_places=with_places,
        )
        return TextEncoder(self._added, text_options)


class _Other(Measured):
    def __init__(
        self, encode: Callable[[str], list[int]], decode: Callable[[list[int]], str], token: Callable[[int], str]
    ) -> None:
        self.encode, self.decode, self.token = encode, decode, token
        # A byte-level tokenizer has no names for bytes: its tokens that hold part of a character decode to U+FFFD.
        self.is_byte = cache(lambda id_: bool(_BYTE_TOKEN.fullmatch(token(id_))) or "\ufffd" in decode([id_]))
        self._decoded_alone = cache(lambda character: decode(encode(character)).strip(" "))

    def losses(self, line: str) -> Iterator[Loss]:
        """Not all tokenizers have offsets, so this compares the characters before and after, in any order."""
        before, after = Counter(line), Counter(self.decode(self.encode(line)))
        gained = after - before
        for character in (before - after).elements():
            decoded = self._decoded_alone(character)
            if decoded == character or not Counter(decoded) <= after:
                decoded = ""  # it was dropped, or changed together with its neighbours
            gained -= Counter(decoded)
            yield character, decoded
        yield from (("", character) for character in gained.elements())


class _OfTransformers(_Other):
    def __init__(self, tokenizer: "PreTrainedTokenizerBase") -> None:
        self._tokenizer = tokenizer
        self.is_ours = hasattr(tokenizer, "swe_encoder")
        no_dropout = {"dropout": 0.0} if self.is_ours else {}
        super().__init__(
            partial(tokenizer.encode, add_special_tokens=False, verbose=False, **no_dropout),
            partial(tokenizer.decode, clean_up_tokenization_spaces=False),
            tokenizer.convert_ids_to_tokens,
        )

    def encode_with_offsets(self, text: str, options: Options) -> tuple[list[int], list[Span] | None]:
        if not self._tokenizer.is_fast:
            return self.encode(text), None
        dropout = {"dropout": options.dropout, "seed": options.seed} if self.is_ours else {}
        found = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False, **dropout)
        return found["input_ids"], found["offset_mapping"]


class _OfTokenizers(_Other):
    def __init__(self, tokenizer: "Tokenizer") -> None:
        copy: Any = type(tokenizer).from_str(tokenizer.to_str())
        copy.no_truncation()
        copy.no_padding()
        self._encoding = partial(copy.encode, add_special_tokens=False)
        super().__init__(
            lambda text: self._encoding(text).ids, partial(copy.decode, skip_special_tokens=False), copy.id_to_token
        )

    def encode_with_offsets(self, text: str, options: Options) -> tuple[list[int], list[Span]]:
        found = self._encoding(text)
        return found.ids, found.offsets


class _OfSentencePiece(_Other):
    def __init__(self, processor: "SentencePieceProcessor") -> None:
        self._encoding = partial(processor.encode, add_bos=False, add_eos=False, enable_sampling=False)
        super().__init__(partial(self._encoding, out_type=int), processor.decode, processor.id_to_piece)

    def encode_with_offsets(self, text: str, options: Options) -> tuple[list[int], list[Span]]:
        found = self._encoding(text, out_type="offset_mapping")
        return found["ids"], found["offsets"]


def measured(tokenizer: Measurable) -> Measured:
    """Tell other people's kinds apart by their methods, so that no library has to be imported."""
    if isinstance(tokenizer, Measured):
        return tokenizer
    if isinstance(tokenizer, SWEEncoder):
        return _Ours(tokenizer)
    if isinstance(tokenizer, SavedFolder):
        return _Saved(tokenizer)
    if hasattr(tokenizer, "convert_ids_to_tokens"):
        return _OfTransformers(tokenizer)
    if hasattr(tokenizer, "no_truncation"):
        return _OfTokenizers(cast("Tokenizer", tokenizer))
    if hasattr(tokenizer, "id_to_piece"):
        return _OfSentencePiece(tokenizer)
    raise TypeError(
        "a tokenizer must be an SWEEncoder, a tokenizer of transformers or tokenizers, or a SentencePieceProcessor, "
        f"not {type(tokenizer).__name__}; for a bundled name, use SWEEncoder.bundled(name)"
    )
