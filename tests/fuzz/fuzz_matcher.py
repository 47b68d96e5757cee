"""Fuzz the C matcher, on random vocabularies, against the Python one. docs/developing.md has the command."""

import random
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import TINY_EMOJI, tiny_rows
from swe_tokenizer.matcher import fill, filling, split_at_stretches, stretches
from swe_tokenizer.matcher._native import NativeMatcher
from swe_tokenizer.matcher.building import build_tables
from swe_tokenizer.matcher.python import PythonMatcher
from swe_tokenizer.matcher.tables import Options
from swe_tokenizer.rules.cleaning import alphabets
from swe_tokenizer.rules.lossless import escape
from swe_tokenizer.vocabulary import Vocabulary
from swe_tokenizer.vocabulary.emoji import EmojiTable

PARTS = [*"あかカｶﾞﾟ\u3099應慶𠮷\ufe00\U000e0100🇬🇧🇯🇵😀(^_)m<>[]|a1 \t—─¡\U0010ffff", "<SP>", "[MASK]", "<|endoftext|>"]
IN_TEXT_ONLY = [*"\r\n\0", "\ud800", "\udfff"]
ALPHABET = stretches.alphabet_table(alphabets.PUBLISHED)
LAYOUT = filling.Layout(((7, 0), (filling.FIRST, 0)), ((filling.FIRST, 0), (8, 1), (filling.SECOND, 1)), 9, 0)
COLUMNS = tuple((str(kind), kind) for kind in range(filling.PACK_INDEXES + 1))


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except ValueError:
        return "refused"


def lossless_tables(rng):
    entries = dict.fromkeys(tiny_rows("lossless"))
    characters = [part for part in PARTS if len(part) == 1]
    for _ in range(200):
        piece = "".join(rng.choices(characters[: rng.choice([2, 9, 99])], k=rng.choice([2, 4, 9, 64])))
        entries |= dict.fromkeys(escape(piece[:end]) for end in range(1, len(piece) + 1))
    return build_tables(Vocabulary(entries), EmojiTable.empty())


def tables_with_emoji(rng):
    entries = tiny_rows(rng.choice(["v1", "v2", "bundled", "extended"]))
    keys = dict(TINY_EMOJI["emoji"])
    for _ in range(30):
        entry, key = ("".join(rng.choices(parts, k=rng.randint(1, 4))) for parts in ([*PARTS, ","], PARTS))
        with suppress(ValueError):  # the files' own checks refuse some
            more_entries, more_keys = [*entries], {key: "<|emoji1|>"} | keys
            more_entries.insert(rng.randint(0, len(entries)), entry)
            build_tables(Vocabulary(more_entries), EmojiTable(TINY_EMOJI | {"emoji": more_keys}))
            entries, keys = more_entries, more_keys
    return build_tables(Vocabulary(entries), EmojiTable(TINY_EMOJI | {"emoji": keys}))


@lru_cache(maxsize=64)
def matchers(seed):
    """Building tables is slow under a sanitizer, so most inputs reuse some."""
    tables = (tables_with_emoji if seed % 3 else lossless_tables)(random.Random(seed))
    return NativeMatcher(tables), PythonMatcher(tables), len(tables.decoded)


@atheris.instrument_func
def one_input(raw):
    data = atheris.FuzzedDataProvider(raw)
    native, python, size = matchers(data.ConsumeIntInRange(0, 47))
    options = Options(data.ConsumeBool(), data.ConsumeBool(), data.PickValueInList([0.0, 0.5])), data.ConsumeUInt(8)
    text = "".join(data.PickValueInList(PARTS + IN_TEXT_ONLY) for _ in range(data.ConsumeIntInRange(0, 40)))
    text = text * data.PickValueInList([1, 1, 1, 3, 19, 101]) + data.ConsumeUnicode(8)
    for call in ("encode", "encode_int32", "encode_spans"):
        assert outcome(getattr(native, call), text, *options) == outcome(getattr(python, call), text, *options)
    assert outcome(native.rewrite_with_starts, text) == outcome(python.rewrite_with_starts, text)
    assert split_at_stretches(text, ALPHABET) == stretches.split_in_python(text, ALPHABET)
    documents = [text, "", text[::-1]], options[0], [options[1]] * 3, 7, data.PickValueInList([2, 4])
    assert outcome(native.encode_documents, *documents) == outcome(python.encode_documents, *documents)
    packs = [
        outcome(matcher.pack, [text, text[::2]], options[0], [options[1]] * 2, True) for matcher in (native, python)
    ]
    assert packs[0] == packs[1]
    if packs[0] != "refused":
        ids, places, (first, second) = packs[0]
        call = ids, places, [first, first + second], LAYOUT, data.ConsumeIntInRange(0, 60), COLUMNS, filling.LISTS
        assert fill(*call) == filling.fill_in_python(*call)
    ids = data.ConsumeIntListInRange(data.ConsumeIntInRange(0, 20), -1, size)
    assert outcome(native.decode, ids) == outcome(python.decode, ids)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
