"""The lossless vocabularies' one tokenizer.json, in the stock class and in each library that reads it."""

import json
import sys
from functools import cache

import pytest
from generators import TRAPS, mixed_texts
from heldout import all_heldout_texts
from hypothesis import given
from hypothesis import strategies as st
from runtimes import EXHAUSTIVE, INSTALLED, JAVASCRIPT, VERSION_1, run
from transformers import AutoTokenizer

from swe_tokenizer import SWEEncoder, SWETokenizer
from swe_tokenizer.export import build_tokenizer_json
from swe_tokenizer.export.checking import vocabulary_texts

MAIN = "swe-lossless-32k"
NAMES = ("swe-lossless-16k", MAIN, "swe-lossless-64k")
SIGNS = ("▁", " ", "  ", "▁ ", " ▁", "<0xE2>", " <0xE2> <0x96> <0x81>", "\ufeff", "\ufffd", "the", " .", " 's")

encoder_of = cache(SWEEncoder.bundled)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("portable")
    SWETokenizer.from_bundled(MAIN).save_pretrained(folder, portable=True)
    return folder


@pytest.fixture(scope="module")
def stock(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    assert type(tokenizer).__module__.startswith("transformers.")
    return tokenizer


def code_points(every=1):
    """Runs of 500 code points: all of the first two planes, and one run in `every` of the rest."""
    chars = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]
    starts = [start for start in range(0, len(chars), 500) if start < 0x20000 or start // 500 % every == 0]
    return ["".join(chars[start : start + 500]) for start in starts]


def tricky_texts():
    return ["", *SIGNS, *mixed_texts(0, SIGNS, 300), *mixed_texts(0, SIGNS + TRAPS, 300)]


def assert_lossless_in_stock(stock, texts):
    wanted = encoder_of(MAIN).encode_batch(texts)
    for start in range(0, len(texts), 200):
        part = slice(start, start + 200)
        assert stock(texts[part], return_attention_mask=False)["input_ids"] == wanted[part]
        assert stock.batch_decode(wanted[part]) == texts[part]


def assert_lossless_in(runtime, file, encoder, texts):
    wanted = encoder.encode_batch(texts)
    [found] = run(runtime, [{"file": file, "texts": texts, "ids": wanted}])
    assert [text for text, one, other in zip(texts, found["ids"], wanted, strict=True) if one != other] == []
    assert [text for text, decoded in zip(texts, found["decoded"], strict=True) if text != decoded] == []


def test_the_stock_class_on_all_held_out_text(stock):
    assert_lossless_in_stock(stock, all_heldout_texts())


def test_the_stock_class_on_every_code_point(stock):
    assert_lossless_in_stock(stock, code_points())


def test_the_stock_class_on_typed_space_signs_and_other_traps(stock):
    assert_lossless_in_stock(stock, tricky_texts())
    assert stock.tokenize("▁") == ["<0xE2>", "<0x96>", "<0x81>"]
    assert stock.tokenize(" ") == ["▁"]


@given(parts=st.lists(st.text(max_size=8) | st.sampled_from(SIGNS + TRAPS)))
def test_the_stock_class_on_any_text(stock, parts):
    assert_lossless_in_stock(stock, ["".join(parts)])


@pytest.mark.parametrize("runtime", [VERSION_1, JAVASCRIPT])
def test_the_same_file_in_the_other_libraries(runtime, folder):
    every = 1 if EXHAUSTIVE else 100
    texts = [*tricky_texts(), *code_points(every), *vocabulary_texts(encoder_of(MAIN))]
    assert_lossless_in(runtime, (folder / "tokenizer.json").read_text("utf-8"), encoder_of(MAIN), texts)


@pytest.mark.parametrize("runtime", [VERSION_1, JAVASCRIPT])
def test_held_out_text_in_the_other_libraries(runtime, folder):
    texts = all_heldout_texts()[:: 1 if EXHAUSTIVE else 10]
    assert_lossless_in(runtime, (folder / "tokenizer.json").read_text("utf-8"), encoder_of(MAIN), texts)


@pytest.mark.parametrize("name", NAMES)
def test_each_file_is_small_and_knows_every_piece(name):
    encoder = encoder_of(name)
    file = json.dumps(build_tokenizer_json(encoder), ensure_ascii=False)
    assert len(file.encode()) < 3_000_000
    for runtime in (INSTALLED, VERSION_1, JAVASCRIPT) if EXHAUSTIVE else (INSTALLED,):
        assert_lossless_in(runtime, file, encoder, list(vocabulary_texts(encoder)))


def test_no_option_changes_the_file(tiny_files):
    encoder = SWEEncoder.from_files(*tiny_files["lossless"])
    assert build_tokenizer_json(encoder, target="js", token_strings="text") == build_tokenizer_json(encoder)


@pytest.mark.parametrize("runtime", [INSTALLED, VERSION_1, JAVASCRIPT])
def test_long_runs_stay_within_the_regex_engines_limits(runtime, folder):
    texts = [unit * (30_000 // len(unit)) for unit in (" ", "▁", "▁ ", "-", "\n", "ー", " internationa", "𩸽")]
    assert_lossless_in(runtime, (folder / "tokenizer.json").read_text("utf-8"), encoder_of(MAIN), texts)
