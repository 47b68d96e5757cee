"""The C matcher cuts a text blindly into stretches and lanes, and mends the joins. The Python one never cuts."""

import random

import pytest

from support import make_encoder, require, tiny_rows
from swe_tokenizer import SWEEncoder, matcher
from swe_tokenizer.matcher.building import build_tables
from swe_tokenizer.matcher.python import PythonMatcher
from swe_tokenizer.matcher.tables import Options

STRETCH = 4096  # as in csrc/machine.h
HARD_TO_CUT = {
    "a long piece": " internationalization",
    "spaces": " ",
    "a control token": "<|endoftext|>",
    "the start of one": "a<|endof",
    "outside the BMP": "𠮷😀",
    "one character": "ー",
    "bytes": "안",
    "prose": "ありがとうございます。\n",
}


@pytest.fixture(autouse=True)
def _needs_c():
    require(matcher.BACKEND == "native", "needs the C matcher")


def both_matchers(encoder, **changes):
    tables = build_tables(encoder.vocabulary, encoder.emoji)._replace(**changes)
    return matcher.NativeMatcher(tables), PythonMatcher(tables)


def assert_same(native, python, text, *, controls=True):
    options = Options(controls=controls)
    ids, spans = python.encode_spans(text, options, 0)
    assert native.encode_spans(text, options, 0) == (ids, spans), text
    assert native.encode(text, options, 0) == ids, text


@pytest.mark.parametrize("name", ["swe-lossless-16k", "swe-8k"])
def test_c_cuts_at_every_place_in_what_is_hard_to_cut(name):
    native, python = both_matchers(SWEEncoder.bundled(name))
    for unit in HARD_TO_CUT.values():
        for length in range(36, 130):  # which moves the lanes' starts through the unit
            assert_same(native, python, (unit * length)[:length], controls=length % 5 > 0)
        for before in range(1, 14, 3):
            assert_same(native, python, "語" * (STRETCH - before) + unit * 9)
        assert_same(native, python, ("a" + unit * STRETCH)[: 2 * STRETCH + 1])


@pytest.mark.parametrize("is_closed", [True, False])
@pytest.mark.parametrize("longest_wins", [True, False])
def test_c_mends_joins_with_random_pieces(is_closed, longest_wins):
    """Few letters make long pieces overlap, so that a lane stays wrong for long."""
    rng = random.Random(f"{is_closed} {longest_wins}")
    encoder = make_encoder(tiny_rows("lossless"))
    for _ in range(25):
        letters = rng.choice(["ab", "ab<", "ab 𠮷<|"])
        words = ["".join(rng.choices(letters, k=rng.choice([1, 2, 3, 5, 12, 64]))) for _ in range(30)]
        spellings = [word[:end] for word in words for end in range(1, len(word) + 1)] if is_closed else words
        pieces = {spelling: rng.randrange(len(encoder)) for spelling in spellings}
        pieces |= dict.fromkeys(["ax", "xa", "ay", "byb", "z"], 7)  # one id's variants, with characters of their own
        native, python = both_matchers(
            encoder,
            pieces=pieces,
            longest_wins=longest_wins,
            controls={"<|a": 1, "<|ab<": 2},
            tags_end_pieces=rng.random() < 0.5,
        )
        for count in (3, 10, 30, 30, 30, 400):
            text = "".join(rng.choices([*words, *letters, *"xyz안", "<|a"], k=count))
            assert_same(native, python, text, controls=rng.random() < 0.8)


@pytest.mark.parametrize(
    ("count", "length", "first_id"),
    [(70_000, 2, 0), (99, 2, 2**20 - 50), (17_000, 64, 0)],
    ids=["characters", "ids", "states"],
)
def test_c_equals_python_past_the_limits_of_its_machine(count, length, first_id):
    """It numbers about 65,000 characters, holds ids below 1,048,575, and has room for about as many states."""
    rng = random.Random(count)
    characters = [chr(0x20000 + number) for number in range(count)]
    words = [first + "".join(rng.choices(characters, k=length - 1)) for first in characters]
    pieces = {piece: id_ for id_, piece in enumerate(words + characters[::2], first_id)}
    decoded = [b""] * (first_id + len(pieces) + 999)
    native, python = both_matchers(make_encoder(tiny_rows("lossless")), pieces=pieces, decoded=decoded)
    assert_same(native, python, "".join(rng.choices(words[:99] + words[-999:] + characters[-99:], k=500)))
