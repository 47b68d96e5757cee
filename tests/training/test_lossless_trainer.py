"""train_vocabulary(lossless=True): which pieces it makes, and which it never does."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swe_tokenizer import rules
from swe_tokenizer.rules.lossless import FIXED_ENTRIES
from swe_tokenizer.saved import load_encoder
from swe_tokenizer.training import train_vocabulary
from swe_tokenizer.training.plans import LosslessPlan
from swe_tokenizer.training.segments import WORDS

TEXTS = [
    "東京は晴れですね！総務省から、プロトタイプを見つけて発表した。",
    "髙橋さんの𠮷野家👎 CO₂は❌<|endoftext|>[MASK]▁\ufffd\x00<0x41>",
    "def function(a, b):\n    if a == 2024:\n\t\treturn <> or </> \\n",
] * 3
SMALLEST = len(FIXED_ENTRIES) + len(LosslessPlan(0).required)


def train(corpus=TEXTS, size=SMALLEST + 80, **options):
    return train_vocabulary(corpus, size, lossless=True, progress=False, **options)


def pieces(encoder):
    return [piece for (piece,) in encoder.vocabulary.spellings[len(FIXED_ENTRIES) :]]


def learnt(encoder):
    return set(pieces(encoder)) - set(LosslessPlan(0).required)


def suggested_size(size):
    with pytest.raises(ValueError, match=r"too small|cannot fill") as error:
        train(size=size)
    return int(re.search(r"(?:need|at most) (\d+)", str(error.value))[1])


@pytest.fixture(scope="module")
def fullest():
    return train(size=suggested_size(32000))


def test_the_sizes_that_errors_suggest_are_the_limits(fullest):
    assert suggested_size(len(fullest) + 1) == len(fullest)
    assert suggested_size(SMALLEST - 1) == len(train(size=SMALLEST)) == SMALLEST


def test_pieces_keep_words_whole_and_particles_apart(fullest):
    found = set(pieces(fullest))
    assert {
        "総務省",
        "見つけて",
        "晴れですね！",
        "から、",
        "プロトタイプ",
        " function",
        " ==",
        "\n    ",
        "髙橋",
        "👎",
    } <= found
    assert not {"東京は", "省から", "発表した", "橋さん", "202", "f f", "(a", "  if", "endoftext", "MASK"} & found


def test_no_piece_could_be_taken_for_something_else(fullest):
    assert {"<", "</", " <>"} <= set(pieces(fullest))
    assert not [piece for piece in pieces(fullest) if re.search("^<.*>|^<0x|[▁\ufffd\x00]", piece)]


@pytest.mark.parametrize("extra", [1, 7, 40, 150])
def test_exact_size_with_every_piece_after_its_prefixes_and_produced(extra):
    encoder = train(size=SMALLEST + extra)
    ids = encoder.vocabulary.ids
    assert len(encoder) == SMALLEST + extra
    assert encoder.vocabulary.rules is rules.LOSSLESS
    assert encoder.encode_batch(pieces(encoder)) == [[id_] for id_ in range(len(FIXED_ENTRIES), len(encoder))]
    assert all(ids[piece[:-1]] < ids[piece] for piece in pieces(encoder) if len(piece) > 1)
    assert set("".join(pieces(encoder))) <= ids.keys()
    assert [encoder.decode(encoder.encode(text)) for text in TEXTS] == TEXTS


def test_the_most_useful_branch_is_chosen_and_weights_count():
    corpus = {"thanks": ["ありがとう"] * 90, "pets": ["ねこ", "いぬ", "さる", "とり"] * 3}
    assert learnt(train(corpus, SMALLEST + 4)) == {"あり", "ありが", "ありがと", "ありがとう"}
    assert learnt(train(corpus, SMALLEST + 4, weights={"pets": 100})) == {"ねこ", "いぬ", "さる", "とり"}


def test_from_8000_rows_name_kanji_variants_and_emoji_need_no_corpus():
    words = {
        first + second: 1 for first in map(chr, range(0x30A1, 0x30F0)) for second in map(chr, range(0x30A1, 0x30F0))
    }
    assert set("鬱凜髙﨑邊𠮷國ｶ①├₂👎❌⭕") <= set(pieces(train({"words": words}, 8000)))
    assert "鬱" not in pieces(train({"words": words}, 2000))


def test_line_ends_and_the_form_of_the_input_do_not_matter():
    encoder = train()
    assert train(iter(["\n".join(TEXTS).replace("\n", "\r\n")])).checksum == encoder.checksum
    assert len(encoder.encode("\r\n")) == 1


def test_single_characters():
    assert max(map(len, pieces(train(single_characters=True)))) == 1


def test_the_output_is_one_file(tmp_path):
    encoder = train(output=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["vocab.txt"]
    assert load_encoder(tmp_path).checksum == encoder.checksum


@given(st.text("東京はからしたー。」ア aZ<>=\n\u300012２ｱ─😀", max_size=12))
def test_every_allowed_piece_lies_in_one_run_and_has_allowed_prefixes(text):
    ends = [match.end() for match in WORDS.run.finditer(text)]
    for start in range(len(text)):
        for end in range(start + 2, len(text) + 1):
            if WORDS.piece.fullmatch(text[start:end]):
                assert end - start == 2 or WORDS.piece.fullmatch(text[start : end - 1])
                # ー belongs to both kinds of kana, so a run of one kind may take it from the other.
                assert "ー" in text or not any(start < cut < end for cut in ends)
