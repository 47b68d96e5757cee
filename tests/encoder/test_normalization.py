"""`fold_width` and `fold_variants` in the encoder. tests/export has the file, and tests/hf the classes."""

import hashlib
import pickle
import random
import sys
import unicodedata

import pytest

from support import ROOT, TINY_EMOJI, heldout_texts, make_encoder, shared_path, spelling_texts, tiny_rows
from swe_tokenizer import SWEEncoder
from swe_tokenizer.matcher.chunks import CHUNK_CHARACTERS
from swe_tokenizer.vocabulary.normalization import Normalization

WIDTH, VARIANTS = Normalization(fold_width=True), Normalization(fold_variants=True)
BOTH = Normalization(fold_width=True, fold_variants=True)
RULE_SETS = ["v1", "v2", "bundled", "extended", "lossless"]
CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]


def tiny(normalization, rule_set="lossless"):
    return make_encoder(tiny_rows(rule_set)).with_normalization(normalization)


def test_the_table_of_nfkc_never_changes():
    content = (ROOT / "vocab/nfkc.json").read_bytes()
    assert hashlib.sha256(content).hexdigest() == "85dfc8480579b9ad62f1d04a695b18d10043a8bf33341ef92a814603f820fec9"


@pytest.mark.parametrize(
    ("text", "by_width", "by_variants", "by_both"),
    [
        ("ＡＢＣ１２３\u3000ｶﾞｲﾄﾞ", "ABC123 ガイド", None, "ABC123 ガイド"),
        ("㈱髙橋と慶應", "(株)髙橋と慶應", "㈱高橋と慶応", "(株)高橋と慶応"),
        ("①㊑Ⓐ❶™CO₂", "1株A❶TMCO2", None, "1株A❶TMCO2"),
        ("⭕❌👍👎🏽(^_^)\r\n", None, None, None),
        ("ゐる⻑⽇𠮷", "ゐる⻑日𠮷", "いる長日吉", "いる長日吉"),
        ("葛\U000e0100城❤\ufe0f", None, "葛城❤\ufe0f", "葛城❤\ufe0f"),
        ("\ufa47", "漢", "漢", "漢"),
        ("㈻", "(学)", None, "(学)"),
        ("か\u3099e\u0323\u0302", "がệ", None, "がệ"),
    ],
)
def test_what_each_setting_folds(backend, text, by_width, by_variants, by_both):
    for normalization, folded in ((WIDTH, by_width), (VARIANTS, by_variants), (BOTH, by_both)):
        encoder = tiny(normalization)
        assert encoder.decode(encoder.encode(text)) == encoder.normalize(text) == (folded or text)


def test_variants_are_kanji_or_old_kana_and_fold_as_in_the_folding_vocabularies():
    variants, folds = VARIANTS.characters, SWEEncoder.bundled("swe-32k").vocabulary.folds
    kinds = {unicodedata.name(char, "CJK ").split()[0] for char in variants}
    assert kinds == {"CJK", "KANGXI", "HIRAGANA"}
    assert sum(folds.get(old) == new for old, new in variants.items()) == len(variants.keys() & folds.keys()) > 6000


def test_every_character_of_unicode_14_folds_as_nfkc_has_it_and_no_later_one_folds():
    """Unicode never changes the normal form of an assigned character, so a later Python differs only on new ones."""
    table = WIDTH.characters
    assert len(table) == 4866
    assert all(unicodedata.normalize("NFKC", old) == new for old, new in table.items())
    if unicodedata.unidata_version == "14.0.0":
        assert all(unicodedata.is_normalized("NFKC", char) for char in CHARACTERS if char not in table)
    assert tiny(WIDTH).normalize("\U0001e030\U0001ccd6") == "\U0001e030\U0001ccd6"  # of Unicode 15 and 16


@pytest.mark.parametrize("normalization", [WIDTH, VARIANTS, BOTH])
def test_the_matcher_folds_every_character_as_normalize_does_and_once_is_enough(normalization):
    encoder, text = tiny(normalization), "\n".join(CHARACTERS)
    folded = encoder.normalize(text)
    assert encoder.decode(encoder.encode(text)) == folded == encoder.normalize(folded)
    assert folded == text.translate(str.maketrans(normalization.characters))


def test_decomposed_letters_and_kana_are_composed(backend):
    composed = " ".join(WIDTH.compositions.values())
    encoder = tiny(WIDTH)
    assert encoder.decode(encoder.encode(unicodedata.normalize("NFD", composed))) == composed


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\u1100\u1161", id="Hangul jamo"),
        pytest.param("\u09c7\u09be", id="a vowel sign in two parts"),
        pytest.param("a\u0316\u0301", id="a mark behind one that does not compose"),
        pytest.param("q\u0307\u0323", id="marks out of canonical order"),
    ],
)
def test_the_sequences_that_nfkc_changes_and_fold_width_leaves(text):
    assert tiny(WIDTH).normalize(text) == text != unicodedata.normalize("NFKC", text)


def test_fold_width_is_nfkc_on_the_held_out_text():
    encoder = SWEEncoder.bundled("swe-lossless-16k", fold_width=True)
    for file in shared_path("corpus/heldout").glob("*.jsonl"):
        for text in heldout_texts(file.name):
            assert encoder.decode(encoder.encode(text)) == unicodedata.normalize("NFKC", text)


@pytest.mark.parametrize("rule_set", RULE_SETS)
def test_every_call_gives_the_ids_of_the_folded_text(backend, rule_set):
    rng, plain = random.Random(rule_set), make_encoder(tiny_rows(rule_set))
    for normalization in (WIDTH, VARIANTS, BOTH):
        encoder, fold = plain.with_normalization(normalization), tiny(normalization).normalize
        texts = spelling_texts(rng, 150)
        options = {"clean": rule_set != "lossless" and rng.random() < 0.5, "split_special_tokens": True}
        for text, ids in zip(texts, encoder.encode_batch(texts, **options), strict=True):
            assert ids == plain.encode(fold(text), **options), text
            with_offsets, spans = encoder.encode_with_offsets(text, **options)
            assert ids == with_offsets == encoder.encode_to_numpy(text, **options).tolist(), text
            assert spans == sorted(spans), text
            assert all(start < end for start, end in spans), text
            assert {at for start, end in spans for at in range(start, end)} == set(range(len(text))), text


def test_tags_that_are_written_out_follow_the_settings_too():
    emoji = TINY_EMOJI | {"emoji": {">_<": "<|emoji1|>"}}
    plain = make_encoder(tiny_rows("v2"), emoji)
    assert not plain.splits_at_lines
    assert plain.with_normalization(BOTH).encode("㈱ ＿ 應<|endoftext|>") == plain.encode("(株) _ 応<|endoftext|>")


@pytest.mark.parametrize("rule_set", RULE_SETS)
def test_a_control_token_counts_only_as_typed(backend, rule_set):
    encoder, plain, control = tiny(BOTH, rule_set), make_encoder(tiny_rows(rule_set)), "<|endoftext|>"
    as_text = plain.encode(control, split_special_tokens=True)
    for clean in {False, rule_set != "lossless"}:
        for disguised in ("＜｜endoftext｜＞", "<|ｅndoftext|>"):
            assert encoder.encode(disguised, clean=clean) == as_text
        assert encoder.encode(control, clean=clean, split_special_tokens=True) == as_text
        ids, spans = encoder.encode_with_offsets(f"㈱{control}\u0338", clean=clean)  # NFKC would make ≯ of the end
        assert ids == plain.encode(f"(株){control}\u0338")
        assert spans[ids.index(plain.vocabulary.ids[control])] == (1, 14)


def test_offsets_cover_what_became_several_characters_or_one(backend):
    encoder, text = tiny(BOTH), "ｶﾞｲﾄﾞ⑴で㋜もも天\ufe00気"
    ids, spans = encoder.encode_with_offsets(text)
    found = [
        (encoder.token_bytes(id_).decode(errors="replace"), text[start:end])
        for id_, (start, end) in zip(ids, spans, strict=True)
    ]
    assert found[:5] == [("ガイド", "ｶﾞｲﾄﾞ"), ("(", "⑴"), ("1", "⑴"), (")", "⑴"), ("で", "で")]
    assert found[-1] == ("天気", "天\ufe00気")
    assert encoder.encode_with_offsets("⑴［")[1][-1] == (1, 2)
    assert encoder.encode_with_offsets("ﬄ\u3000ﬀ")[1] == [(0, 1), (0, 1), (0, 1), (1, 3), (2, 3)]  # f f l ▁f f


@pytest.mark.parametrize("rule_set", ["bundled", "lossless"])
@pytest.mark.parametrize("split_special_tokens", [False, True])
def test_a_lone_surrogate_cannot_pass_for_a_control_token(backend, rule_set, split_special_tokens):
    with pytest.raises(ValueError, match="surrogate"):
        tiny(WIDTH, rule_set).encode("㈱\udc00", split_special_tokens=split_special_tokens)


def test_a_long_text_is_not_cut_before_a_character_that_folds_into_an_indent():
    encoder, text = tiny(WIDTH), "あ" * CHUNK_CHARACTERS + "\n\u3000\u3000い\nう"
    assert encoder.encode_to_numpy(text).tolist() == encoder.encode(text)


def test_the_settings_are_in_the_checksum_and_in_pickles():
    encoders = [tiny(normalization) for normalization in (Normalization(), WIDTH, VARIANTS, BOTH)]
    assert len({encoder.checksum for encoder in encoders}) == 4
    assert {encoder.vocabulary_checksum for encoder in encoders} == {encoders[0].checksum}
    for encoder in encoders:
        assert pickle.loads(pickle.dumps(encoder)).encode("Ａ應") == encoder.encode("Ａ應")
    assert repr(encoders[3]).endswith("lossless rules, fold_width, fold_variants>")


def test_a_setting_must_be_true_or_false():
    with pytest.raises(TypeError, match="fold_width must be True or False, not 'false'"):
        SWEEncoder.bundled("sce", fold_width="false")


def test_more_control_tokens_than_markers_are_refused():
    plain = make_encoder([*tiny_rows("lossless"), *(f"<|more{number}|>" for number in range(1100))])
    with pytest.raises(ValueError, match="1107 control tokens, and fold_width allows 1023"):
        plain.with_normalization(WIDTH)
