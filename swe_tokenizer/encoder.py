"""The encoder: one immutable object that turns text into ids and back."""

import hashlib
import json
import operator
import random
import re
import warnings
import zlib
from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

from . import rules
from .basics.checks import as_id_list, check_dropout, check_text, checked_ids
from .basics.collector import collector_paused
from .basics.files import StrPath
from .basics.lazy import lazy_attribute
from .matcher import make_matcher, split_at_stretches
from .matcher.building import (
    build_passes,
    build_rewrites,
    build_tables,
    decoded_bytes,
    marker,
    needs_literal_tags,
    normalization_rewrites,
)
from .matcher.chunks import CHUNK_CHARACTERS, batch_parts, line_chunks, map_parts
from .matcher.packs import Packer
from .matcher.rewriting import Rewriter, run_passes
from .matcher.streaming import DecodeStream, bytes_of
from .matcher.stretches import alphabet_table, clean_stretches
from .matcher.tables import Options
from .rules.edits import Draft, Span, original_span
from .vocabulary import Vocabulary, catalog
from .vocabulary.emoji import EmojiTable
from .vocabulary.normalization import NO_NORMALIZATION, Normalization, checked_normalization

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_PLAIN = Options()  # made once, because making it costs a tenth of a short call


class SWEEncoder:
    """Japanese Sub-Word Encoding under the rules that the vocabulary calls for. It is safe to share between threads.

    A lossless vocabulary gives every text back. The others lose information by design: variants share an id, emoji
    become their class, rare symbols become a tag, and CRLF becomes one line break. The encoding calls take the same
    options:

    - `clean`: replace URLs, addresses, telephone numbers, dates, prices and box drawing by tags. A lossless vocabulary
      refuses.
    - `dropout`: the probability of passing over the winning piece wherever there is a choice.
    - `seed`: makes dropout a function of this number and the text alone. Without it each text draws from the
      `random` module, which `transformers.set_seed` and PyTorch's data loaders seed.
    - `split_special_tokens`: read a typed control token, such as `<|endoftext|>`, as ordinary text.

    Two settings, both off by default, fold the text before the vocabulary's rules see it. Typed control tokens are
    found first, and offsets still point into the original text.

    - `fold_width`: apply NFKC, so that `ＡＢＣ１２３` is `ABC123`, `ｶﾞ` is `ガ` and `㈱` is `(株)`.
    - `fold_variants`: replace variant kanji and old kana by their standard forms, so that `慶應` is `慶応`.

    Use an encoder where you need only ids, since it imports no transformers. For a model's inputs, with padding and
    added tokens, use `SWETokenizer`.

    >>> encoder = SWEEncoder.bundled("swe-lossless-16k")
    >>> ids = encoder.encode("今日は晴れです")
    >>> [encoder.decode([id_]) for id_ in ids]
    ['今日', 'は', '晴れ', 'です']
    >>> encoder.decode(ids)
    '今日は晴れです'
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        emoji: EmojiTable | None = None,
        *,
        fold_width: bool = False,
        fold_variants: bool = False,
    ) -> None:
        if isinstance(vocabulary, Vocabulary) and not vocabulary.rules.uses_emoji_table:
            emoji = EmojiTable.empty()
        if not isinstance(vocabulary, Vocabulary) or not isinstance(emoji, EmojiTable):
            raise TypeError(
                "to make an encoder, call SWEEncoder.bundled, SWEEncoder.published or SWEEncoder.from_files"
            )
        self._vocabulary = vocabulary
        self._emoji = emoji
        self._normalization = checked_normalization(fold_width=fold_width, fold_variants=fold_variants)
        self._matcher = make_matcher(build_tables(vocabulary, emoji, self._normalization))
        self._literal_rewriters: list[Rewriter] = []
        if needs_literal_tags(vocabulary, emoji):
            self._literal_rewriters += map(Rewriter, build_passes(vocabulary, emoji, self._normalization, write=str))
        if self._normalization == NO_NORMALIZATION:  # otherwise an entry may be out of reach on purpose
            self._report_dead_entry()

    def _report_dead_entry(self) -> None:
        """Warn of an appended entry that does not match even by itself, as one that holds an emoji cannot."""
        vocabulary = self._vocabulary
        for id_ in vocabulary.rules.appended_ids(vocabulary):
            piece = vocabulary.spellings[id_][0]
            if len(piece) <= vocabulary.rules.max_piece and self.encode(piece) != [id_]:  # longer ones were reported
                warnings.warn(
                    f"{vocabulary.source}, line {id_ + 1}: {piece!r} is never chosen, because it looks like a tag or "
                    "is rewritten before pieces are matched; give such a string to add_tokens",
                    stacklevel=3,
                )
                return

    @classmethod
    def from_files(
        cls,
        vocab_file: StrPath,
        emoji_file: StrPath | None = None,
        *,
        compat: str | None = None,
        fold_width: bool = False,
        fold_variants: bool = False,
    ) -> Self:
        """Load a vocabulary and its emoji table, by default emoji.json beside it. A lossless one reads no such table.

        `compat="gpt_neox_japanese"` or `"gptsan_japanese"` gives the ids of that class of transformers.

        >>> entries = SWEEncoder.bundled("swe-lossless-16k").vocabulary.text
        >>> _ = Path("vocab.txt").write_text(entries, encoding="utf-8")
        >>> SWEEncoder.from_files("vocab.txt")
        <SWEEncoder: 16000 ids, lossless rules>
        """
        vocabulary = Vocabulary.read(vocab_file, compat)
        emoji = None
        if vocabulary.rules.uses_emoji_table:
            beside = Path(vocab_file).with_name(catalog.EMOJI_FILE)
            emoji = EmojiTable.read(beside if emoji_file is None else emoji_file)
        return cls(vocabulary, emoji, fold_width=fold_width, fold_variants=fold_variants)

    @classmethod
    def bundled(cls, name: str = catalog.DEFAULT, *, fold_width: bool = False, fold_variants: bool = False) -> Self:
        """Load a vocabulary that comes with the package, such as swe-32k, swe-8k or swe-lossless-32k.

        Choose a lossless one for a new model. If the model only reads, turn on `fold_width` and `fold_variants`.

        >>> SWEEncoder.bundled("swe-8k")
        <SWEEncoder: 8000 ids, folding rules>
        >>> reader = SWEEncoder.bundled("swe-lossless-16k", fold_width=True, fold_variants=True)
        >>> reader.encode("㈱髙橋ＡＢＣ") == reader.encode("(株)高橋ABC")
        True
        """
        return cls.from_files(*catalog.bundled_files(name), fold_width=fold_width, fold_variants=fold_variants)

    @classmethod
    def published(cls, name: str, *, fold_width: bool = False, fold_variants: bool = False) -> Self:
        """Load one of the original author's vocabularies, such as ja-swe32kfix, downloading it the first time."""
        return cls.from_files(*catalog.published_files(name), fold_width=fold_width, fold_variants=fold_variants)

    def with_normalization(self, normalization: Normalization) -> Self:
        """Return an encoder on the same vocabulary, with these values of `fold_width` and `fold_variants`."""
        if normalization == self._normalization:
            return self
        return type(self)(self._vocabulary, self._emoji, **normalization.settings)

    @property
    def normalization(self) -> Normalization:
        """The settings `fold_width` and `fold_variants`, as a named tuple."""
        return self._normalization

    @property
    def loses_text(self) -> bool:
        """Whether some text decodes as another."""
        return self._vocabulary.rules.loses_text or self._normalization != NO_NORMALIZATION

    @property
    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    @property
    def emoji(self) -> EmojiTable:
        return self._emoji

    @lazy_attribute
    def line_cuts(self) -> re.Pattern[str] | None:
        """Matches each LF after which a text can be cut without changing its ids, dropout aside. None if there is none.

        A lossless piece can hold an LF and what follows it, such as an indent. Elsewhere every LF will do.
        """
        if self._literal_rewriters:
            return None
        pieces = () if "\n" in self._vocabulary.rules.rewrites else self._vocabulary.ids
        joined = {piece[-1] for piece in pieces if piece[-2:-1] == "\n"}  # enough, as every prefix is a piece
        joined = self._normalization.sources_of(joined)
        return re.compile(f"\n(?=[^{re.escape(''.join(sorted(joined)))}])" if joined else "\n")

    @property
    def splits_at_lines(self) -> bool:
        """Whether a text cut after any LF gives the same ids as the whole, dropout aside."""
        return self.line_cuts is not None and self.line_cuts.pattern == "\n"

    @lazy_attribute
    def checksum(self) -> str:
        """The SHA-256 of all that decides the ids, whatever line ends or JSON layout the files had."""
        if not (settings := self._normalization.settings):
            return self.vocabulary_checksum
        return hashlib.sha256(" ".join([self.vocabulary_checksum, *settings]).encode()).hexdigest()

    @lazy_attribute
    def vocabulary_checksum(self) -> str:
        """The same without `fold_width` and `fold_variants`, which do not change what an id means."""
        return hashlib.sha256(self._serialized()).hexdigest()

    def __len__(self) -> int:
        return len(self._vocabulary)

    def __repr__(self) -> str:
        facts = [f"{len(self)} ids", f"{self._vocabulary.rules.name} rules", *self._normalization.settings]
        return f"<{type(self).__name__}: {', '.join(facts)}>"

    def encode(
        self,
        text: str,
        *,
        clean: bool = False,
        dropout: float = 0.0,
        seed: int | None = None,
        split_special_tokens: bool = False,
    ) -> list[int]:
        """Return the ids of `text`. Any text has some: a character with no piece becomes bytes or a tag.

        Unless the vocabulary is lossless, different texts can have the same ids:

        >>> encoder = SWEEncoder.bundled("swe-8k")
        >>> encoder.encode("慶應のｶﾞｲﾄﾞ") == encoder.encode("慶応のガイド")
        True

        A typed control token gives its id. That lets whoever wrote the text end a document or a turn, so pass
        `split_special_tokens=True` for text that you do not trust:

        >>> encoder.encode("<|endoftext|>") == [encoder.vocabulary.ids["<|endoftext|>"]]
        True
        >>> len(encoder.encode("<|endoftext|>", split_special_tokens=True)) > 1
        True

        Cleaning throws away what a model could only learn by heart:

        >>> encoder.decode(encoder.encode("4月1日から1,200円です", clean=True))
        '<DATE>から<PRICE>です'

        Dropout shows a model other ways to cut the same text, for training only:

        >>> [encoder.decode([id_]) for id_ in encoder.encode("今日の天気")]
        ['今日', 'の', '天気']
        >>> [encoder.decode([id_]) for id_ in encoder.encode("今日の天気", dropout=1.0, seed=0)]
        ['今', '日', 'の', '天', '気']
        """
        stream = _stream_seed(text, dropout, seed)
        try:
            if clean or dropout or split_special_tokens or self._literal_rewriters:
                options = self._options(clean=clean, dropout=dropout, split_special_tokens=split_special_tokens)
                return self._matcher.encode(self._prepared([text], options, clean=clean)[0], options, stream)
            return self._matcher.encode(text, _PLAIN, stream)
        except (TypeError, ValueError):
            check_text(text)
            raise

    def encode_to_numpy(
        self,
        text: str,
        *,
        clean: bool = False,
        dropout: float = 0.0,
        seed: int | None = None,
        split_special_tokens: bool = False,
    ) -> "NDArray[np.int32]":
        """Like `encode`, as an int32 array: the quickest and smallest form for a long text.

        >>> ids = SWEEncoder.bundled("swe-lossless-16k").encode_to_numpy("今日は晴れです" * 1000)
        >>> ids.shape, ids.dtype.name
        ((4000,), 'int32')
        """
        import numpy as np

        stream = _stream_seed(text, dropout, seed)
        options = self._options(clean=clean, dropout=dropout, split_special_tokens=split_special_tokens)
        ids = bytearray()
        try:
            cuts = self.line_cuts if isinstance(text, str) and len(text) > CHUNK_CHARACTERS and not dropout else None
            for chunk in line_chunks(text, cuts) if cuts else (text,):
                more = self._matcher.encode_int32(self._prepared([chunk], options, clean=clean)[0], options, stream)
                if ids:
                    ids += more
                else:
                    ids = more
        except (TypeError, ValueError):
            check_text(text)
            raise
        return np.frombuffer(ids, np.int32)

    def encode_with_offsets(
        self,
        text: str,
        *,
        clean: bool = False,
        dropout: float = 0.0,
        seed: int | None = None,
        split_special_tokens: bool = False,
    ) -> tuple[list[int], list[Span]]:
        """Return the ids, and for each the (start, end) in `text` of all the characters that it came from.

        The spans carry labels between text and tokens, even where folding has changed the number of characters. The
        byte ids of one character share that character's span. So do the tokens of a character that `fold_width` makes
        several of, such as ㈱.

        >>> text = "ｶﾞｽと안"
        >>> ids, spans = SWEEncoder.bundled("swe-8k").encode_with_offsets(text)
        >>> [text[start:end] for start, end in spans]
        ['ｶﾞｽ', 'と', '안', '안', '안']
        """
        stream = _stream_seed(text, dropout, seed)
        check_text(text)
        options = self._options(clean=clean, dropout=dropout, split_special_tokens=split_special_tokens)
        if options.rewrite:
            return self._matcher.encode_spans(text, options, stream)
        rewritten, starts = self._rewrite(text, clean=clean, controls=options.controls, offsets=True)
        assert starts is not None
        ids, spans = self._matcher.encode_spans(rewritten, options, stream)
        return ids, [original_span(starts, start, end) for start, end in spans]

    def encode_batch(
        self,
        texts: Iterable[str],
        *,
        clean: bool = False,
        dropout: float = 0.0,
        seed: int | None = None,
        split_special_tokens: bool = False,
        num_threads: int | None = None,
    ) -> list[list[int]]:
        """Return what `encode` gives for each text. A large batch uses `num_threads`, by default every core.

        >>> encoder = SWEEncoder.bundled("swe-lossless-16k")
        >>> [len(ids) for ids in encoder.encode_batch(["今日は晴れです", "", "今日"])]
        [4, 0, 1]
        """
        if isinstance(texts, str | bytes):
            raise TypeError(f"encode_batch takes a list of texts, not the one {type(texts).__name__} {texts!r:.60}")
        if num_threads is not None and operator.index(num_threads) < 1:
            raise ValueError(f"num_threads must be at least 1, not {num_threads!r}")
        check_dropout(dropout, seed)
        options = self._options(clean=clean, dropout=dropout, split_special_tokens=split_special_tokens)
        batch = list(texts)
        try:
            seeds = _stream_seeds(batch, dropout, seed)

            def encode_part(part: slice) -> list[list[int]]:
                prepared = self._prepared(batch[part], options, clean=clean)
                return self._matcher.encode_batch(prepared, options, seeds and seeds[part])

            with collector_paused():
                return list(chain.from_iterable(map_parts(encode_part, batch_parts(batch), num_threads)))
        except (TypeError, ValueError):
            for index, text in enumerate(batch):
                check_text(text, f"texts[{index}]")
            raise

    def decode(self, ids: Iterable[SupportsIndex]) -> str:
        """Return the text of `ids`, with U+FFFD for invalid bytes.

        Unless the vocabulary is lossless, it has standard spellings, and one emoji for each class.

        >>> folding, lossless = SWEEncoder.bundled("swe-8k"), SWEEncoder.bundled("swe-lossless-16k")
        >>> folding.decode(folding.encode("慶應のｶﾞｲﾄﾞ😂"))
        '慶応のガイド😀'
        >>> lossless.decode(lossless.encode("慶應のｶﾞｲﾄﾞ😂"))
        '慶應のｶﾞｲﾄﾞ😂'
        """
        listed = ids if type(ids) is list else as_id_list(ids)
        try:
            return self._matcher.decode(listed)
        except (TypeError, ValueError):
            return self._matcher.decode(checked_ids(listed, len(self)))

    def decode_stream(self) -> DecodeStream:
        """Start to decode ids one at a time, to show a model's text while it is being written.

        `decode([id])` would turn each byte of a rare character into U+FFFD. A stream's `step(id)` returns the text that
        is now certain, and `finish()` the rest. Joined, they always equal `decode` of all the ids.

        >>> encoder = SWEEncoder.bundled("swe-lossless-16k")
        >>> stream = encoder.decode_stream()
        >>> [stream.step(id_) for id_ in encoder.encode("今日は안")]
        ['今日', 'は', '', '', '안']
        >>> stream.finish()
        ''
        """
        return DecodeStream(self._token_bytes)

    def token_bytes(self, token_id: SupportsIndex, /) -> bytes:
        """Return the UTF-8 bytes that an id decodes to. Unlike its text, they are right for part of a character too.

        >>> encoder = SWEEncoder.bundled("swe-8k")
        >>> [encoder.token_bytes(id_) for id_ in encoder.encode("a 안")]
        [b'a', b' ', b'\\xec', b'\\x95', b'\\x88']
        """
        return bytes_of(token_id, self._token_bytes)

    @lazy_attribute
    def _token_bytes(self) -> list[bytes]:
        return decoded_bytes(self._vocabulary, self._emoji)

    def normalize(self, text: str) -> str:
        """Return `text` folded as it is before it is matched: by the two settings, and then by the folding rules.

        Use it to fold text for another program, or an expected answer before you compare that with decoded text.
        Unlike `decode(encode(text))`, it keeps emoji, rare symbols and line ends.

        >>> SWEEncoder.bundled("swe-8k").normalize("慶應のｶﾞｲﾄﾞとCO₂👎")
        '慶応のガイドとCO₂👎'
        >>> SWEEncoder.bundled("swe-lossless-16k", fold_width=True).normalize("慶應のｶﾞｲﾄﾞとCO₂👎")
        '慶應のガイドとCO2👎'
        """
        check_text(text)
        draft = Draft(text)
        for rewriter in self._character_rewriters:
            draft = rewriter.map_characters(draft)
        return draft.text

    @lazy_attribute
    def _character_rewriters(self) -> list[Rewriter]:
        by_rules = build_rewrites(self._vocabulary, self._emoji)
        kept = {old for old, new in self._vocabulary.rules.rewrites.items() if rules.is_tag(new)}
        by_rules = by_rules._replace(chars={old: new for old, new in by_rules.chars.items() if old not in kept})
        passes = (normalization_rewrites(self._normalization), by_rules)
        return [Rewriter(each) for each in passes if each.chars or each.compositions]

    def encode_documents(
        self,
        texts: list[str],
        *,
        end_id: int,
        id_bytes: int,
        clean: bool,
        dropout: float,
        seed: int,
        split_special_tokens: bool,
    ) -> tuple[bytes, bytes]:
        """For the corpus tools alone: `Matcher.encode_documents`, for texts and options that have been checked."""
        options = self._options(clean=clean, dropout=dropout, split_special_tokens=split_special_tokens)
        seeds = _stream_seeds(texts, dropout, seed)
        prepared = self._prepared(texts, options, clean=clean)
        return self._matcher.encode_documents(prepared, options, seeds, end_id, id_bytes)

    def packer(self, *, clean: bool, dropout: float, seed: int | None, split_special_tokens: bool) -> Packer:
        """For the tokenizer classes alone: what encodes their calls under options that have been checked."""
        options = self._options(clean=clean, dropout=dropout, split_special_tokens=split_special_tokens)
        rewrite = partial(self._rewrite, clean=clean, controls=options.controls)
        return Packer(self._matcher, options, rewrite, partial(_stream_seed, dropout=dropout, seed=seed))

    def _options(self, *, clean: bool, dropout: float, split_special_tokens: bool) -> Options:
        """The matcher's options for texts that have been through `_prepared`."""
        if clean:
            self._vocabulary.rules.cleaning_finders()  # rules that cannot clean say so, even for an empty batch
        is_rewritten = clean or self._literal_rewriters
        return Options(rewrite=not is_rewritten, controls=not split_special_tokens, dropout=dropout)

    def _prepared(self, texts: list[str], options: Options, *, clean: bool) -> list[str]:
        """Rewrite the texts here, if the matcher cannot do that in one go with the splitting."""
        if clean or self._literal_rewriters:
            return [self._rewrite(text, clean=clean, controls=options.controls, offsets=False).text for text in texts]
        return texts

    def _rewrite(self, text: str, *, clean: bool, controls: bool, offsets: bool) -> Draft:
        if self._literal_rewriters:
            check_text(text)
            draft = run_passes(self._literal_rewriters, Draft.of(text, offsets=offsets), controls=controls)
        elif offsets:
            draft = Draft(*self._matcher.rewrite_with_starts(text, controls))
        else:
            draft = Draft(self._matcher.rewrite(text, controls))
        return self._clean(draft) if clean else draft

    def _clean(self, draft: Draft) -> Draft:
        rule_set, write = self._vocabulary.rules, self._written_cleaning_tags.__getitem__
        parts = split_at_stretches(draft.text, self._cleaning_alphabet)
        if draft.starts is None:
            return Draft(clean_stretches(parts, lambda text: rule_set.clean(Draft(text), write).text))
        has_stretches = len(parts) > 1
        return rule_set.clean(draft, write) if has_stretches else draft  # offsets are simplest to follow in the whole

    @lazy_attribute
    def _cleaning_alphabet(self) -> bytes:
        return alphabet_table(self._vocabulary.rules.cleaning_alphabet)

    @lazy_attribute
    def _written_cleaning_tags(self) -> dict[str, str]:
        tags = self._vocabulary.rules.cleaning_tags
        if missing := [tag for tag in tags if tag not in self._vocabulary.ids]:
            raise ValueError(
                f"{self._vocabulary.source} has no entry for {', '.join(missing)}, so it cannot clean text"
            )
        return {tag: tag if self._literal_rewriters else marker(tag) for tag in tags}

    def _serialized(self) -> bytes:
        return "\0".join((self._vocabulary.compat or "", self._vocabulary.text, self._emoji.text)).encode()

    @lazy_attribute
    def _packed(self) -> bytes:
        return zlib.compress(self._serialized(), 1)

    def __reduce__(self) -> tuple[Any, ...]:
        # The content and nothing else: the same bytes in every process, and no file has to outlive them.
        if self._normalization == NO_NORMALIZATION:
            return _unpickle, (self._packed,)
        return _unpickle, (self._packed, *self._normalization)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def _stream_seed(text: str, dropout: float, seed: int | None) -> int:
    """Check the dropout options, and return what starts this text's random stream."""
    if seed is None and type(dropout) is float and dropout == 0:
        return 0
    check_dropout(dropout, seed)
    if not dropout:
        return 0
    if seed is None:
        return random.getrandbits(64)
    # Mixing in the text keeps the draws of different texts apart, whatever their order or their worker.
    check_text(text)
    digest = hashlib.blake2b(b"%d:" % operator.index(seed), digest_size=8)
    digest.update(text.encode())
    return int.from_bytes(digest.digest())


def _stream_seeds(texts: list[str], dropout: float, seed: int | None) -> list[int] | None:
    return [_stream_seed(text, dropout, seed) for text in texts] if dropout else None


def _unpickle(packed: bytes, *settings: bool) -> SWEEncoder:
    return _unpack(packed, Normalization(*settings))  # dill would pickle a cached function by value, not by name


@lru_cache(maxsize=2)
def _unpack(packed: bytes, normalization: Normalization) -> SWEEncoder:
    compat, entries, emoji = zlib.decompress(packed).decode().split("\0")
    return SWEEncoder(
        Vocabulary(entries.split("\n"), compat or None), EmojiTable(json.loads(emoji)), **normalization.settings
    )


def check_encoder(encoder: object) -> None:
    if not isinstance(encoder, SWEEncoder):
        raise TypeError(
            f"encoder must be an SWEEncoder, not {type(encoder).__name__}; "
            "use SWEEncoder.bundled(name), or a tokenizer's swe_encoder"
        )
