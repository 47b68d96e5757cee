"""The C that sifts, packs and fills a batch, against the Python versions."""

import random

import pytest

from support import require
from swe_tokenizer import BACKEND, SWEEncoder
from swe_tokenizer.matcher import fill, filling, make_matcher, sieve, sift
from swe_tokenizer.matcher.building import build_tables
from swe_tokenizer.matcher.filling import FIRST, SECOND, Layout
from swe_tokenizer.matcher.packs import BY_PIECE, UNMATCHED, unmatched_texts
from swe_tokenizer.matcher.python import PythonMatcher
from swe_tokenizer.matcher.tables import Options

PARTS = [*"あいすもまabé𩸽 \n", "すもも", "今日は", "ｶﾞ", "\r\n", "😀", "(^_^)", "天\ufe00", "<|endoftext|>"]
LAYOUT = Layout(((7, 0), (FIRST, 0)), ((SECOND, 1), (70000, 2), (FIRST, 0)), 9, 3)


@pytest.fixture(autouse=True)
def native():
    require(BACKEND == "native", "needs the C matcher")


def random_text(rng):
    return "".join(rng.choices(PARTS, k=rng.choice([0, 1, 5, 20, 300])))


def random_sequence(rng):
    if rng.random() < 0.4:
        return random_text(rng)
    parts = []
    for word in range(rng.randint(0, 3)):
        text = random_text(rng)
        origin = rng.choice([0, 70000, [2 * at for at in range(len(text) + 1)]])
        parts.append((text, rng.choice([UNMATCHED, UNMATCHED, 80000]), origin, rng.choice([BY_PIECE, word])))
    return tuple(parts)


def test_c_sifts_as_python_does():
    rng, table = random.Random(0), bytearray(sieve.SIZE)
    for token in ("すもも", "é", "𩸽あ", "<|endoftext|>"):
        sieve.add_to_sieve(table, token)
        texts = [random_text(rng) for _ in range(50)]
        found = sift(texts, table)
        assert found == sieve.sift_in_python(texts, table)
        assert all(text.index(token) in found[index] for index, text in enumerate(texts) if token in text)
    for version in (sift, sieve.sift_in_python):
        with pytest.raises(TypeError):
            version(["あ", ["あ"]], table)


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled", "lossless"])
def test_c_packs_and_fills_as_python_does(tiny_files, rule_set):
    rng, encoder = random.Random(rule_set), SWEEncoder.from_files(*tiny_files[rule_set])
    tables = build_tables(encoder.vocabulary, encoder.emoji)
    native, python = make_matcher(tables), PythonMatcher(tables)
    for _ in range(40):
        sequences = [random_sequence(rng) for _ in range(rng.randint(0, 4))]
        options = Options(controls=rng.random() < 0.5, dropout=rng.choice([0.0, 0.4]))
        seeds = [rng.getrandbits(64) for _ in unmatched_texts(sequences)] if options.dropout else None
        ids, places, ranges = native.pack(sequences, options, seeds, True)
        assert (ids, places, ranges) == python.pack(sequences, options, seeds, True)
        assert native.pack(sequences, options, seeds, False) == (ids, None, ranges)
        assert python.pack(sequences, options, seeds, False) == (ids, None, ranges)

        rows = [row + rng.choice(ranges) if rng.random() < 0.5 else row for row in ranges]
        layout = LAYOUT._replace(pads_on_left=rng.random() < 0.5)
        every = tuple((str(kind), kind) for kind in range(filling.PACK_INDEXES + 1))
        calls = [
            (rows, layout, rng.choice([0, 30]), every, filling.LISTS),
            (rows, layout, len(ids) // 2 + 1, every[: filling.WORDS], filling.ARRAY),
            *(([row], layout, 5, every, filling.ONE_LIST) for row in rows[:1]),
        ]
        for call in calls:
            assert fill(ids, places, *call) == filling.fill_in_python(ids, places, *call)


@pytest.mark.parametrize(
    "changes",
    [
        {"rows": [(0, 3)]},
        {"rows": [(2, 1)]},
        {"rows": [(-1, 1)]},
        {"rows": [(0, 1, 0)]},
        {"rows": [None]},
        {"rows": [], "form": filling.ONE_LIST},
        {"places": b"short"},
        {"columns": (("words", filling.WORDS),)},
        {"layout": LAYOUT._replace(single=((SECOND, 0),))},
        {"form": filling.ARRAY, "width": 1},
        {"form": filling.ARRAY, "width": 2**62},
    ],
)
def test_c_refuses_to_fill_from_outside_the_pack(changes):
    call = {"ids": bytes(8), "places": None, "rows": [(0, 2)], "layout": LAYOUT, "width": 0}
    call |= {"columns": (("ids", filling.IDS),), "form": filling.LISTS}
    assert fill(*call.values()) == {"ids": [[7, 0, 0]]}
    with pytest.raises((TypeError, MemoryError)):
        fill(*(call | changes).values())


@pytest.mark.parametrize("sequence", [None, ["あ"], ("あ",), ((1, UNMATCHED, 0, 0),), (("あ", UNMATCHED, [0], 0),)])
def test_c_refuses_to_pack_what_is_no_sequence(tiny_files, sequence):
    encoder = SWEEncoder.from_files(*tiny_files["v2"])
    with pytest.raises((TypeError, IndexError)):
        make_matcher(build_tables(encoder.vocabulary, encoder.emoji)).pack([sequence], Options(), None, True)
