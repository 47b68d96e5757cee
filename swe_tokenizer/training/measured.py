"""One view of every kind of tokenizer that can be evaluated: ours, Hugging Face's and sentencepiece's."""

import itertools
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from ..encoder import SWEEncoder

Loss = tuple[str, str]  # what was written, and what it decoded to

_BYTE_TOKEN = re.compile("<0x[0-9A-F]{2}>")


class Measured(ABC):
    """A tokenizer, without the special tokens, padding or truncation that it may be set to add, or our dropout."""

    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]
    is_byte: Callable[[int], bool]

    @abstractmethod
    def losses(self, line: str) -> Iterator[Loss]:
        """What changes in a line that does not decode to itself, once for each place."""


class _Ours(Measured):
    def __init__(self, encoder: SWEEncoder) -> None:
        self._encoder = encoder
        self.encode, self.decode = encoder.encode, encoder.decode
        self.is_byte = frozenset(encoder.vocabulary.byte_ids.values()).__contains__

    def losses(self, line: str) -> Iterator[Loss]:
        """Narrowed to characters where that is possible: 慶應 gives ("應", "応")."""
        encoder = self._encoder
        ids, spans = encoder.encode_with_offsets(line)
        for (start, end), tokens in itertools.groupby(zip(spans, ids, strict=True), key=lambda token: token[0]):
            original, decoded = line[start:end], encoder.decode([id_ for _, id_ in tokens])
            if original == decoded:
                continue
            is_piece = original not in encoder.emoji.tags and len(original) <= encoder.vocabulary.rules.max_piece
            if is_piece and len(original) == len(decoded):
                yield from (pair for pair in zip(original, decoded, strict=True) if pair[0] != pair[1])
            else:
                yield original, decoded


class _Other(Measured):
    def __init__(
        self, encode: Callable[[str], list[int]], decode: Callable[[list[int]], str], token: Callable[[int], str]
    ) -> None:
        self.encode, self.decode = encode, decode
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


def measured(tokenizer: Any) -> Measured:
    """Tell the kinds apart by their methods, so that no library has to be imported."""
    if isinstance(tokenizer, SWEEncoder):
        return _Ours(tokenizer)
    if hasattr(tokenizer, "convert_ids_to_tokens"):  # transformers
        no_dropout = {"dropout": 0.0} if hasattr(tokenizer, "swe_encoder") else {}
        return _Other(
            partial(tokenizer.encode, add_special_tokens=False, verbose=False, **no_dropout),
            partial(tokenizer.decode, clean_up_tokenization_spaces=False),
            tokenizer.convert_ids_to_tokens,
        )
    if hasattr(tokenizer, "no_truncation"):  # tokenizers
        copy = type(tokenizer).from_str(tokenizer.to_str())
        copy.no_truncation()
        copy.no_padding()
        return _Other(
            lambda text: copy.encode(text, add_special_tokens=False).ids,
            partial(copy.decode, skip_special_tokens=False),
            copy.id_to_token,
        )
    if hasattr(tokenizer, "id_to_piece"):  # sentencepiece
        encode = partial(tokenizer.encode, out_type=int, add_bos=False, add_eos=False, enable_sampling=False)
        return _Other(encode, tokenizer.decode, tokenizer.id_to_piece)
    raise TypeError(
        "evaluate takes an SWEEncoder, a tokenizer of transformers or tokenizers, or a SentencePieceProcessor, "
        f"not {type(tokenizer).__name__}; for a bundled name, use SWEEncoder.bundled(name)"
    )
