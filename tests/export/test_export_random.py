"""Seeded property tests: small random vocabularies, and random text for the restated cleaning rules."""

from functools import cache

import pytest
from generators import cleaning_texts, random_case, random_lossless_case
from runtimes import EXHAUSTIVE, INSTALLED, JAVASCRIPT, VERSION_1, Case, assert_exact, assert_offsets, load

from support import make_encoder, tiny_rows
from swe_tokenizer.export import ExportError, build_tokenizer_json

pytestmark = pytest.mark.filterwarnings("ignore:.*is never chosen")  # random rows often shadow one another

SEEDS = 200 if EXHAUSTIVE else 16
RULE_SETS = ("v1", "v2", "bundled", "extended")
EVERYWHERE = [(name, runtime) for name in RULE_SETS for runtime in (INSTALLED, VERSION_1)]
EVERYWHERE += [("bundled", JAVASCRIPT), ("extended", JAVASCRIPT)]


@cache
def random_cases(rule_set, target="rust"):
    cases = []
    for seed in range(SEEDS):
        encoder, texts = random_case(seed, rule_set)
        try:
            build_tokenizer_json(encoder, clean=seed % 2 == 1, target=target)
        except ExportError as error:
            assert rule_set in ("bundled", "extended")
            assert "in a circle" in str(error) or (target == "js" and "no entry of its own" in str(error))
        else:
            cases.append(Case(encoder, seed % 2 == 1, texts))
    assert len(cases) > SEEDS // 2
    return cases


@pytest.mark.parametrize(("rule_set", "runtime"), EVERYWHERE)
def test_ids_and_decoding(rule_set, runtime):
    cases = random_cases(rule_set, "js" if runtime == JAVASCRIPT else "rust")
    named_by_text = [case._replace(token_strings="text") for case in cases]
    assert_exact(runtime, cases + named_by_text, every_id=True)


@pytest.mark.parametrize("runtime", [INSTALLED, VERSION_1, JAVASCRIPT])
def test_lossless_ids_and_round_trip(runtime):
    cases = [Case(encoder, False, texts) for encoder, texts in map(random_lossless_case, range(2 * SEEDS))]
    for case in cases:
        assert [case.encoder.decode(ids) for ids in case.encoder.encode_batch(case.texts)] == case.texts
    assert_exact(runtime, cases, every_id=True)


def test_lossless_offsets_and_control_tokens_as_text():
    for encoder, texts in map(random_lossless_case, range(SEEDS)):
        tokenizer = load(encoder)
        assert [found.offsets for found in tokenizer.encode_batch(texts)] == [
            encoder.encode_with_offsets(text)[1] for text in texts
        ]
        tokenizer.encode_special_tokens = True
        expected = encoder.encode_batch(texts, split_special_tokens=True)
        assert [found.ids for found in tokenizer.encode_batch(texts)] == expected


@pytest.mark.parametrize("rule_set", RULE_SETS)
def test_tokens_named_by_text_start_where_the_encoders_do(rule_set):
    for encoder, clean, texts, _ in random_cases(rule_set):
        tokenizer = load(encoder, clean=clean, token_strings="text")
        for text, found in zip(texts, tokenizer.encode_batch(texts), strict=True):
            _, spans = encoder.encode_with_offsets(text, clean=clean)
            assert [start for start, _ in found.offsets] == [start for start, _ in spans], text


@pytest.mark.parametrize("rule_set", RULE_SETS)
def test_offsets_words_and_control_tokens_as_text(rule_set):
    for encoder, clean, texts, _ in random_cases(rule_set):
        tokenizer = load(encoder, clean=clean)
        assert_offsets(tokenizer, encoder, texts, clean)
        if rule_set == "v1" and clean:  # see test_a_narrowed_control_token_always_gives_its_id
            texts = [text for text in texts if "＜｜" not in text and "［" not in text]
        tokenizer.encode_special_tokens = True
        expected = encoder.encode_batch(texts, clean=clean, split_special_tokens=True)
        assert [found.ids for found in tokenizer.encode_batch(texts)] == expected


@pytest.mark.parametrize(("rule_set", "runtime"), [*EVERYWHERE, ("compat", INSTALLED), ("compat", VERSION_1)])
def test_cleaning(rule_set, runtime):
    if rule_set == "compat":
        encoder = make_encoder(tiny_rows("v2"), compat="gpt_neox_japanese")
    else:
        encoder = make_encoder(tiny_rows(rule_set) + ["<|byte255|>"] * (rule_set == "v1"))
    assert_exact(runtime, [Case(encoder, True, cleaning_texts(0, 50 * SEEDS))])


@pytest.mark.parametrize("runtime", [INSTALLED, VERSION_1])
def test_long_runs_stay_within_the_regex_engines_limits(runtime):
    """The first are each one match of a million characters; a quadratic search would take hours over the others."""
    million = 10**6
    matches = ["1/" + "1" * million, "2020/" * (million // 5) + "1/", "1000万" * (million // 5) + "円", "円" * million]
    matches += ["a" * million + "@a", "─<BLOCK>" * (million // 8)]
    near_misses = [unit * (50_000 // len(unit)) for unit in ("a", "2012/", "1万", "1,000,", "1１", "０")]
    assert_exact(runtime, [Case(make_encoder(tiny_rows("v2")), True, matches + near_misses)])
