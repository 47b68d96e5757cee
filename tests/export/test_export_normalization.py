"""`fold_width` and `fold_variants` in tokenizer.json, in each library that reads it."""

import json
import random
import sys
import unicodedata

import pytest
from runtimes import EXHAUSTIVE, INSTALLED, JAVASCRIPT, VERSION_1, Case, RuntimeRefusedError, assert_exact, load, run

from support import heldout_texts, make_encoder, shared_path, spelling_texts, tiny_rows
from swe_tokenizer import SWEEncoder
from swe_tokenizer.export import build_tokenizer_json
from swe_tokenizer.vocabulary.normalization import Normalization

BOTH = Normalization(fold_width=True, fold_variants=True)
SETTINGS = [Normalization(fold_width=True), Normalization(fold_variants=True), BOTH]
RUNTIMES = [INSTALLED, VERSION_1, JAVASCRIPT]


def tiny(normalization, rule_set="lossless"):
    return make_encoder(tiny_rows(rule_set)).with_normalization(normalization)


def joined(strings, size=500):
    return ["\n".join(strings[start : start + size]) for start in range(0, len(strings), size)]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_random_texts(runtime):
    rng = random.Random(runtime)
    cases = [Case(tiny(each), False, spelling_texts(rng, 300)) for each in SETTINGS]
    rule_sets = {INSTALLED: ["bundled", "v2", "v1"], VERSION_1: ["bundled", "v2"], JAVASCRIPT: ["bundled"]}[runtime]
    cases += [Case(tiny(BOTH, each), clean, spelling_texts(rng, 100)) for each in rule_sets for clean in (False, True)]
    assert_exact(runtime, cases)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_every_character_and_composition(runtime):
    """The other runtimes get every code point only in an exhaustive run, and otherwise all that any table names."""
    codes = range(sys.maxunicode + 1) if EXHAUSTIVE or runtime == INSTALLED else map(ord, BOTH.characters)
    characters = [chr(code) for code in codes if not 0xD800 <= code <= 0xDFFF]
    decomposed = [unicodedata.normalize("NFD", composed) for composed in BOTH.compositions.values()]
    texts = joined([*BOTH.compositions, *decomposed]) + joined(characters, 5000)
    assert_exact(runtime, [Case(tiny(each), False, texts) for each in (SETTINGS if EXHAUSTIVE else [BOTH])])


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_held_out_text(runtime):
    files = sorted(shared_path("corpus/heldout").glob("*.jsonl"))
    texts = [text for file in files for text in heldout_texts(file.name)]
    if not EXHAUSTIVE:
        texts = [text[:500] for text in random.Random(0).sample(texts, 100)]
    assert_exact(runtime, [Case(SWEEncoder.bundled("swe-lossless-32k", **BOTH.settings), False, texts)])


def test_the_file_for_javascript_is_right_in_rust_too():
    encoder, texts = tiny(BOTH), spelling_texts(random.Random(0), 30)
    assert [found.ids for found in load(encoder, target="js").encode_batch(texts)] == encoder.encode_batch(texts)


@pytest.mark.parametrize("normalization", SETTINGS)
def test_javascript_refuses_the_default_file_rather_than_apply_its_own_nfkc(normalization):
    job = {"file": json.dumps(build_tokenizer_json(tiny(normalization))), "texts": ["あ"], "ids": []}
    with pytest.raises(RuntimeRefusedError, match="convert --target js"):
        run(JAVASCRIPT, [job])


def test_offsets_start_right_and_end_early_only_before_an_absorbed_mark():
    encoder = tiny(BOTH)
    stock = load(encoder)
    for text in spelling_texts(random.Random(1), 500):
        _, spans = encoder.encode_with_offsets(text)
        for (start, end), (true_start, true_end) in zip(stock.encode(text).offsets, spans, strict=True):
            assert start == true_start, text
            assert end <= true_end, text
            assert all(unicodedata.category(char) in ("Mn", "Lm") for char in text[end:true_end]), text
