"""The C matcher reads JSON string literals itself. Its Python twin leaves that to Python's own decoders."""

import itertools
import json
import random
from array import array

import pytest

from support import make_encoder, require, tiny_rows
from swe_tokenizer import matcher
from swe_tokenizer.matcher.building import build_tables
from swe_tokenizer.matcher.python import PythonMatcher

EDGE_BYTES = b"\x00\x1f\x20\x22\x5c\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xec\xed\xef\xf0\xf4\xf5\xf8\xff"
PARTS = [
    *(text.encode() for text in ["今日", "ｶﾞ", "é", "😀", " ", "<|endoftext|>", "u", "\\", '"', "\ufeff"]),
    *rb"\n \r \t \b \f \/ \\ \" \x \u \u00 \u0000 \u00E9 \u65e5 \u00g0 \u00@0 \u00:0".split(),
    *rb"\ud83d \uDE00 \udbff \udfff".split(),
]


def twins(rule_set):
    require(matcher.BACKEND == "native", "needs the C matcher")
    encoder = make_encoder(tiny_rows(rule_set))
    tables = build_tables(encoder.vocabulary, encoder.emoji)
    return matcher.NativeMatcher(tables), PythonMatcher(tables)


def outcome(twin, literals, controls=True):
    try:
        return twin.encode_literals(literals, controls, 7)
    except ValueError:
        return "refused"


@pytest.mark.parametrize("rule_set", ["lossless", "bundled", "v2"])
def test_c_reads_escapes_as_python_does(rule_set):
    native, python = twins(rule_set)
    rng, refusals = random.Random(rule_set), 0
    for _ in range(3000):
        literals = [b'"%b"' % b"".join(rng.choices(PARTS, k=rng.randint(0, 4))) for _ in range(rng.randint(0, 2))]
        controls = rng.random() < 0.5
        expected = outcome(python, literals, controls)
        assert outcome(native, literals, controls) == expected, literals
        refusals += expected == "refused"
    assert 500 < refusals < 2500


def test_c_accepts_the_utf8_that_python_accepts():
    native, python = twins("lossless")
    short = (bytes(some) for size in (1, 2, 3) for some in itertools.product(EDGE_BYTES, repeat=size))
    long = map(bytes, itertools.product(b"\xf0\xf4\xf5", EDGE_BYTES, b"\x7f\x80\xbf\xc0", b"\x7f\x80\xbf\xc0"))
    for content in itertools.chain(short, long):
        for literal in (b'"%b"' % content, b'"a%b"' % content):  # a run of Japanese is read by another loop
            assert outcome(native, [literal]) == outcome(python, [literal]), literal


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_c_reads_characters_from_all_over_unicode(ensure_ascii):
    native, python = twins("lossless")
    text = "".join(map(chr, [*range(0x900), *range(0x900, 0xD800, 7), *range(0xE000, 0x110000, 101), 0x10FFFF]))
    ids, sizes = native.encode_literals([json.dumps(text, ensure_ascii=ensure_ascii).encode()], False, 7)
    assert python.decode(array("I", ids).tolist()[:-1]) == text
    assert array("I", sizes).tolist() == [len(ids) // 4, len(text)]


@pytest.mark.parametrize("literal", [b"", b'"', b"null", b"12", b'["a"]', b'"a', b'a"', b' "a"', b'"a" "b"'])
def test_c_and_python_refuse_what_is_not_one_string(literal):
    assert [outcome(twin, [literal]) for twin in twins("lossless")] == ["refused", "refused"]
