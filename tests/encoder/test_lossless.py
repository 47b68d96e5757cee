"""The lossless rules, and version 2 of the folding ones: the two rule sets whose pieces may be long."""

import math
import pickle
import random
import warnings
from collections import Counter

import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from support import TINY_EMOJI, make_encoder, tiny_rows
from swe_tokenizer import SWEEncoder, rules
from swe_tokenizer.rules.lossless import escape

ENTRIES = tiny_rows("lossless")
LETTERS = [*"あか𠮷a \n\r,\\<[|\u3000\ufeff\0"]
NOISE = [
    "[MASK]",
    "<|endoftext|>",
    "<|byte65|>",
    "<SP>",
    "<0x41>",
    "▁",
    "ｶﾞ",
    "應\ufe00",
    "👍🏽",
    "\r\n",
    "[MAS",
    "\U0010ffff",
]


def pieces_of(encoder, text, **options):
    return [encoder.vocabulary.tokens[id_] for id_ in encoder.encode(text, **options)]


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("プロトタイプですね！", "プロトタイプ ですね！"),
        ("プロトン", "プロト ン"),
        ("髙👍 the  function", "髙 👍 ▁the ▁ ▁function"),
        ("プロト", "プロト"),  # the text ends where a piece could go on
        ("▁", "<0xE2> <0x96> <0x81>"),
        ("<SP>", "< S P >"),
        ("([MASK]) <|endoftext|>", "( [MASK] ) ▁ <|endoftext|>"),
        ("([M]) <a", "([ M ] ) ▁< a"),
    ],
)
def test_sentences(backend, text, pieces):
    assert pieces_of(make_encoder(ENTRIES), text) == pieces.split()


def test_encoder_equals_the_rules_as_written(backend):
    rng = random.Random(0)
    for _ in range(20):
        words = ["".join(rng.choices(LETTERS, k=rng.randint(1, 7))) for _ in range(60)]
        closed = sorted({word[:end] for word in words for end in range(1, len(word) + 1)})
        pieces = ["[MASK]", "<|endoftext|>", rules.LOSSLESS_ENTRY, *rules.BYTE_TAGS, *rng.sample(closed, len(closed))]
        encoder = make_encoder(list(map(escape, pieces)))
        for _ in range(20):
            text = "".join(rng.choices(words + LETTERS + NOISE * 2, k=rng.choice([0, 1, 5, 60])))
            split = rng.random() < 0.3
            ids, spans = encoder.encode_with_offsets(text, split_special_tokens=split)
            assert ids == reference.encode_lossless(pieces, text, split_special_tokens=split), text
            assert ids == encoder.encode(text, split_special_tokens=split)
            assert "".join(text[start:end] for start, end in dict.fromkeys(spans)) == text
            assert encoder.decode(ids) == text == encoder.decode(encoder.encode(text, dropout=0.5, seed=1))


@given(st.text(), st.sampled_from([0.0, 0.3, 1.0]))
def test_any_text_comes_back(text, dropout):
    encoder = make_encoder(ENTRIES)
    assert encoder.decode(encoder.encode(text, dropout=dropout)) == text == encoder.normalize(text)


def test_every_code_point_comes_back():
    encoder = make_encoder(ENTRIES)
    text = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF)
    assert encoder.decode(encoder.encode_to_numpy(text)) == text


@pytest.mark.parametrize("call", ["encode", "encode_to_numpy", "encode_with_offsets"])
def test_a_lone_surrogate_is_refused(backend, call):
    with pytest.raises(ValueError, match=r"lone surrogate .* at index 2"):
        getattr(make_encoder(ENTRIES), call)("です\ud800です")


def test_dropout_takes_each_shorter_piece_e_times_as_often_as_the_next(backend):
    encoder = make_encoder(ENTRIES)
    firsts = Counter(pieces_of(encoder, "プロトタイプ", dropout=0.5, seed=seed)[0] for seed in range(6000))
    total = sum(math.e**-place for place in range(5))
    assert firsts["プロトタイプ"] == pytest.approx(3000, abs=150)
    for place, piece in enumerate(["プロトタイ", "プロトタ", "プロト", "プロ", "プ"]):
        expected = 3000 * math.e**-place / total
        assert firsts[piece] == pytest.approx(expected, abs=4 * math.sqrt(expected))


def test_a_long_text_is_not_cut_inside_a_piece():
    encoder = make_encoder(ENTRIES)
    text = "a\n\n\n    b\r\n" * 40_000
    assert not encoder.splits_at_lines
    for shift in range(4):
        assert encoder.encode_to_numpy(text[shift:]).tolist() == encoder.encode(text[shift:])


def test_it_needs_no_emoji_file_and_pickles(tiny_files):
    encoder = SWEEncoder.from_files(tiny_files["lossless"][0])
    assert encoder.emoji.tags == {}
    assert (
        pickle.loads(pickle.dumps(encoder)).checksum == encoder.checksum == make_encoder(ENTRIES, TINY_EMOJI).checksum
    )


def test_cleaning_says_why_it_cannot_apply():
    encoder = make_encoder(ENTRIES)
    for call in (lambda: encoder.encode("1円", clean=True), lambda: encoder.encode_batch([], clean=True)):
        with pytest.raises(ValueError, match=r"lossless vocabulary cannot clean text.*no tags"):
            call()


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("今日はね", "its prefix '今日は' has none"),
        ("です", "stands on line .* too"),
        ("<|endoftext|>", "stands on line 3 too"),
        ("[MASK]a", "starts with"),
        ("a\\x", "bad escape"),
        ("a\\", "bad escape"),
        ("\\u12", "bad escape"),
        ("\\uD800", "bad escape"),
        ("\\u003C", "bad escape"),
        ("a b", r"a bare ' '.*\\s"),
        ("\x1a", "a bare .*u001A"),  # as MS-DOS ended a file
        ("a,b", "a bare ','"),
        ("▁", "token strings use for a space"),
        ("<0x41>", "token string of a byte"),
        ("<|swe:lossless:2|>", "unknown rules version"),
    ],
)
def test_a_bad_entry_is_refused_with_its_line(entry, problem):
    with pytest.raises(ValueError, match=f"line {len(ENTRIES) + 1}: .*{problem}"):
        make_encoder([*ENTRIES, entry])


def test_all_256_bytes_are_needed():
    with pytest.raises(ValueError, match="byte255"):
        make_encoder([entry for entry in ENTRIES if entry != "<|byte255|>"])


def test_appended_pieces_win_under_version_2(backend):
    entries = tiny_rows("extended")
    encoder, written = make_encoder(entries), reference.FoldingRules(entries, TINY_EMOJI["emoji"])
    assert pieces_of(encoder, "ｶﾞｲﾄﾞリンゴは天気ですあい") == ["ガイドリンゴ", "は", "天気です", "あい"]
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices([*"ガイドリンゴあい 😀", "ガイドリ", "天気", "です", *NOISE], k=12))
        assert encoder.encode(text) == written.encode(text), text


@pytest.mark.parametrize("entry", ["<div>", "あ😀", "か\u3099い"])
def test_an_entry_appended_to_an_extended_vocabulary_that_cannot_match_is_reported(entry):
    entries = [*tiny_rows("extended"), "<|mine|>", entry]
    with pytest.warns(UserWarning, match=f"line {len(entries)}: '{entry}' is never chosen.*add_tokens"):
        make_encoder(entries)
    with warnings.catch_warnings(action="error"):
        make_encoder(entries[:-1])


@pytest.mark.parametrize("entry", ["あい", "ガイドリンゴ"])
def test_an_entry_appended_by_hand_that_cannot_win_is_reported(entry):
    entries = [*tiny_rows("bundled"), entry]
    with pytest.warns(UserWarning, match=f"line {len(entries)}: '{entry}' is never chosen.*--extend"):
        make_encoder(entries)
    with warnings.catch_warnings(action="error"):
        make_encoder([*entries, rules.EXTENDED_ENTRY])
