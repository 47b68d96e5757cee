"""A lossless vocabulary made of the pieces that a model already has, so that it has little to learn anew."""

import itertools
import operator
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from transformers import PreTrainedTokenizerBase

from ..basics.checks import check_local
from ..basics.files import StrPath, write_atomically
from ..encoder import SWEEncoder
from ..rules import lossless
from ..vocabulary import Vocabulary
from .alignment import Cut, cut
from .parts import check_old_tokenizer, token_texts
from .texts import passages_of, take_japanese

LONGEST_PIECE = 16  # characters
PRUNING_ROUNDS = 2
JOINING_ROUNDS = 8  # at most
MARGIN = 0.99  # of the old tokenizer's count of tokens, so that other text like this takes no more either
MIN_WHOLE_SHARE = 0.9  # of the old tokens; if fewer are whole characters, it spells in bytes

_ALWAYS = [*"\t\n\r", *map(chr, [*range(0x20, 0x7F), *range(0x3041, 0x3097), *range(0x30A1, 0x30FD)]), *"、。"]
# Such a piece could be taken for a control token, a byte or the name of a space, or could run into a control token.
_UNFIT = re.compile(r"▁|\0|.[<\[]|^[<\[].", re.DOTALL)
# Grammar words and punctuation. Joining these saves tokens and hardly ever hides the edge of a name.
_JOINABLE = re.compile("[ぁ-ゖ]+[、。]?")


def borrow_vocabulary(
    old_tokenizer: PreTrainedTokenizerBase, texts: Iterable[str], output: StrPath, *, size: int = 64000
) -> SWEEncoder:
    """Write a lossless vocabulary that cuts Japanese nearly as `old_tokenizer` does, and return its encoder.

    A model loses least in `adapt_embeddings` with such a vocabulary. It has the characters of `texts`, the old
    tokenizer's pieces that they use, and then its other Japanese and ASCII pieces, in at most `size` rows. Common
    runs of hiragana are joined until the texts take no more tokens than they did, as far as the rows allow.

    The first three million characters of `texts` are used. `output` is the file to write, which must not exist.
    The same input gives the same rows. A tokenizer that spells Japanese in bytes, as GPT-2's does, has hardly any
    pieces to borrow; a warning then points to `graft_tokenizer`.
    """
    check_old_tokenizer(old_tokenizer)
    if operator.index(size) < (smallest := len(lossless.FIXED_ENTRIES) + len(_ALWAYS)):
        raise ValueError(f"a size of {size} is too small: control tokens, bytes, ASCII and kana need {smallest} rows")
    check_local(output)
    if os.path.lexists(output):
        raise FileExistsError(f"{output} exists; name a new file for the vocabulary")
    passages = passages_of(take_japanese(texts))
    old_cuts = list(cut(old_tokenizer, passages))
    old_spans = [_text_spans(each, passage) for each, passage in zip(old_cuts, passages, strict=True)]
    old_count = sum(len(each.ids) - old_tokenizer.num_special_tokens_to_add() for each in old_cuts)
    if old_count > sum(map(len, passages)) and sum(map(len, old_spans)) < MIN_WHOLE_SHARE * old_count:
        warnings.warn(
            "old_tokenizer spells Japanese in bytes, so there is little to borrow, and this vocabulary gives Japanese "
            "about one character at a time; graft_tokenizer adds real pieces, and keeps the model's English too",
            stacklevel=2,
        )

    characters = [*_ALWAYS, *_commonest_first("".join(passages))]
    used = _commonest_first(_used_pieces(passages, old_spans))
    wanted = [*used, *_other_pieces(old_tokenizer)]
    joined: list[str] = []
    banned: set[str] = set()
    encoder = _build([*characters, *wanted], banned, size)
    for _ in range(PRUNING_ROUNDS):
        banned |= _misleading_pieces(encoder, passages, old_spans)
        encoder = _build([*characters, *wanted], banned, size)
    for _ in range(JOINING_ROUNDS):
        joins = _joins(encoder, passages, MARGIN * old_count, set(joined))
        if not joins:
            break
        joined += joins
        banned -= {prefix for piece in joins for prefix in _prefixes(piece)}
        encoder = _build([*characters, *joined, *wanted], banned, size)
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(output, encoder.vocabulary.text)
    return encoder


def _commonest_first(items: Iterable[str]) -> list[str]:
    return [item for item, _ in Counter(items).most_common()]


def _prefixes(piece: str) -> list[str]:
    return [piece[:end] for end in range(1, len(piece) + 1)]


def _text_spans(tokens: Cut, passage: str) -> set[tuple[int, int]]:
    """Where the old tokens lie, each with the space before it if no token has that: BERT drops it, and we cannot."""
    spans, reached = set(), 0
    for start, end in zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True):
        if reached <= start < end <= len(passage):
            has_space = start > reached and passage[start - 1] == " "
            spans.add((start - has_space, end))
        reached = max(reached, end)
    return spans


def _used_pieces(passages: list[str], old_spans: list[set[tuple[int, int]]]) -> Iterator[str]:
    for passage, spans in zip(passages, old_spans, strict=True):
        yield from (passage[start:end] for start, end in sorted(spans))


def _other_pieces(old_tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """The old tokenizer's Japanese pieces, then its ASCII ones. Most tokenizers number their commonest first."""
    texts = list(token_texts(old_tokenizer).values())
    # BERT has one token for a word, with or without a space before it. sentencepiece and GPT-2 have two.
    ignores_spaces = old_tokenizer.tokenize("、 a") == old_tokenizer.tokenize("、a")
    japanese, ascii_ = [], []
    for text in texts:
        bare = text.removeprefix(" ")
        if not text.isascii():
            japanese += [bare] if (ignores_spaces or bare == text) and _is_japanese(bare) else []
        else:
            ascii_ += [text, bare] if ignores_spaces and not bare.islower() else [text]
    return japanese + ascii_


def _is_japanese(text: str) -> bool:
    """Whether it is one character of Windows' Japanese character set, or several of its kana and kanji."""
    is_in_set = text.encode("cp932", "ignore").decode("cp932") == text
    return is_in_set and (len(text) == 1 or min(text) >= "\u3000")


def _build(wanted: list[str], banned: set[str], size: int) -> SWEEncoder:
    """Take pieces in order, each with all its prefixes, while there is room."""
    room = size - len(lossless.FIXED_ENTRIES)
    pieces: dict[str, None] = {}
    for piece in wanted:
        if len(piece) <= LONGEST_PIECE and not _UNFIT.search(piece):
            missing = [prefix for prefix in _prefixes(piece) if prefix not in pieces]
            if len(missing) <= room - len(pieces) and banned.isdisjoint(missing):
                pieces |= dict.fromkeys(missing)
    return SWEEncoder(Vocabulary([*lossless.FIXED_ENTRIES, *map(lossless.escape, pieces)]))


def _misleading_pieces(encoder: SWEEncoder, passages: list[str], old_spans: list[set[tuple[int, int]]]) -> set[str]:
    """The pieces that, with all that begin with them, end inside an old token more often than they match one.

    `において` brings its prefix `にお` along, and that takes the start of `お金` in `にお金`.
    """
    outcomes: Counter[tuple[str, bool]] = Counter()
    for passage, theirs in zip(passages, old_spans, strict=True):
        _, ours = encoder.encode_with_offsets(passage)
        inside = {at for start, end in theirs for at in range(start + 1, end)}
        outcomes.update((passage[start:end], end in inside) for start, end in ours if end - start > 1)
    balance: Counter[str] = Counter()
    for (piece, is_wrong), count in outcomes.items():
        balance[piece] += -count if is_wrong else count
    for length in range(LONGEST_PIECE, 2, -1):  # a piece answers for the longer ones that are worth keeping
        for piece in [piece for piece in balance if len(piece) == length]:
            balance[piece[:-1]] += max(balance[piece], 0)
    return {piece for piece, total in balance.items() if total < -1}


def _joins(encoder: SWEEncoder, passages: list[str], most_tokens: float, tried: set[str]) -> list[str]:
    """The commonest joinable pairs of tokens, enough to come down to `most_tokens`. Empty if it is there already."""
    rows = encoder.encode_batch(passages)
    excess = sum(map(len, rows)) - most_tokens
    pairs = Counter(pair for ids in rows for pair in itertools.pairwise(ids))
    joins = []
    for pair, count in pairs.most_common():
        if excess <= 0 or count < 2:
            break
        piece = encoder.decode(pair)
        if _JOINABLE.fullmatch(piece) and piece not in tried:
            joins.append(piece)
            excess -= count
    return joins
