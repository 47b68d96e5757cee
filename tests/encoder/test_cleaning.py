import random

import pytest
import reference

from support import TINY_EMOJI, make_encoder, tiny_rows
from swe_tokenizer import SWEEncoder_ja
from swe_tokenizer.matcher import split_at_stretches, stretches
from swe_tokenizer.rules.cleaning import alphabets, folding, prices, published
from swe_tokenizer.rules.edits import Draft
from swe_tokenizer.vocabulary import Vocabulary

ALPHABETS = {
    "price": [*"0019０٣,,万千億円", "000", ",000", "ドル", "ユーロ", "(税込)", "+tax", "あ"],
    "date": [*"0123０/-年月日:あ", "2011/", "2000年", "1999-", "12/", "(月)", "㈪", "31"],
    "address": [*"aZ1._+-@@ あ:/<＠", "http://", "ftp", "s://", "(03)", "1234", "─", "<BLOCK>"],
}


def cleaned(text, rule_set, compat=None):
    return Vocabulary(tiny_rows(rule_set), compat).rules.clean(Draft(text)).text


@pytest.mark.parametrize("kind", ALPHABETS)
@pytest.mark.parametrize("rule_set", ["v1", "v2"])
def test_equals_the_backtracking_patterns(rule_set, kind):
    old, rng = SWEEncoder_ja(tiny_rows(rule_set), TINY_EMOJI), random.Random(kind)
    for _ in range(15000):
        text = "".join(rng.choices(ALPHABETS[kind], k=rng.randint(1, 10)))
        assert old.clean_text(text) == reference.clean(text, v1=rule_set == "v1"), text


def test_folding_shortcuts_miss_nothing():
    parts = [
        *"0１2a-－/／.@()（¥円年月日\n─元",
        "2024",
        "12",
        "03",
        "1234",
        "+81-",
        "令和",
        "㍻",
        "http://",
        "ftp://",
        "a.jp",
    ]
    rng, vocabulary, seen = random.Random(0), Vocabulary(tiny_rows("bundled")), set()
    whole = ["03-1234-5678", "（03）1234-5678", "+81-3-1234-5678", "令和12年1月", "2024／1／2", "12月3日", "a@a.jp"]
    for _ in range(15000):
        text = expected = "".join(rng.choices(parts + whole, k=rng.randint(1, 8)))
        for tag, pattern in folding.PATTERNS.items():
            expected, count = pattern.subn(tag, expected)
            seen |= {tag} if count else set()
        assert vocabulary.rules.clean(Draft(text)).text == expected, text
    assert seen == set(folding.PATTERNS)


LONGEST_NUMBER = "1" * 16 + ",000" * 5 + ".1234"
CLEANED = [
    *["03-1234-5678", "（03）1234－5678", "09012345678", "+81-3-1234-5678", "https://a.jp/b?c", "a.b@a.jp", "─┐"],
    *["明治元年1月", "大正2年１月3日（火）", "昭和3年4月(水)", "平成元年5月", "令和1年1月", "㍼3年4月", "2024／1／2"],
    *["12月3日㈫", "2٣٣٣年1月2日", "1\U0001d7ce円", "￥1，000．5", "¥3百", "2兆1億3千万ユーロ(税抜)", "5ドル（税込）"],
    *["千万円", "ドル", "ユーロ", "<BLOCK><BLOCK>", "百千".join([LONGEST_NUMBER] * 4) + "百万円"],
]


@pytest.mark.parametrize(
    ("rule_set", "compat"), [("v1", None), ("v2", None), ("v2", "gpt_neox_japanese"), ("bundled", None)]
)
def test_c_and_python_find_stretches_that_clean_like_the_whole(rule_set, compat):
    rules, rng = Vocabulary(tiny_rows(rule_set), compat).rules, random.Random(rule_set)
    table = stretches.alphabet_table(rules.cleaning_alphabet)
    in_patterns = "".join(pattern.pattern for pattern in folding.PATTERNS.values())
    neighbours = [*sorted(set(in_patterns)), *"あ。 \n\u3000Ａ＠フ\ud800\U00010030\U00013002"]
    texts = [text for middle in CLEANED for char in neighbours for text in (char + middle, middle + char)]
    texts += ["".join(rng.choice(rng.choice([CLEANED, neighbours])) for _ in range(6)) for _ in range(1000)]
    for text in texts:
        parts = split_at_stretches(text, table)
        assert parts == stretches.split_in_python(text, table)
        in_stretches = stretches.clean_stretches(parts, lambda text: rules.clean(Draft(text)).text)
        assert in_stretches == rules.clean(Draft(text)).text, text


@pytest.mark.parametrize(
    ("alphabet", "patterns"),
    [
        (alphabets.FOLDING, [pattern.pattern for pattern in folding.PATTERNS.values()]),
        (alphabets.PUBLISHED, [published.YEAR, published.date_body(""), prices.UNITS.pattern]),
    ],
)
def test_an_alphabet_has_every_character_of_its_patterns(alphabet, patterns):
    assert set("".join(patterns)) <= set(alphabet.needed + alphabet.others)
    assert not stretches.alphabet_table(alphabet)[ord(stretches.SEPARATOR)]


def test_the_longest_price_is_found():
    assert cleaned(CLEANED[-1], "bundled") == "<PRICE>"


def test_compat_equals_the_price_pattern_of_transformers():
    from transformers.models.gpt_neox_japanese.tokenization_gpt_neox_japanese import SubWordJapaneseTokenizer

    theirs, rng = SubWordJapaneseTokenizer({"a": 0}, {}, {}), random.Random(0)
    vocabulary = Vocabulary(tiny_rows(), "gpt_neox_japanese")
    for _ in range(15000):
        text = "".join(rng.choices(ALPHABETS["price"], k=rng.randint(1, 12)))
        assert vocabulary.rules.clean(Draft(text)).text == theirs.clean_text(text), text


@pytest.mark.parametrize(
    ("text", "published", "bundled"),
    [
        ("アイドル", "アイ<PRICE>", "アイドル"),
        ("円滑", "<PRICE>滑", "円滑"),
        ("第3円滑化", "第<PRICE>滑化", "第3円滑化"),
        ("令和2年1月1日", "令和2年<DATE>", "<DATE>"),
        ("平成元年５月（月）", "平成元年５月（月）", "<DATE>"),
        ("1月10日", "<DATE>日", "<DATE>"),
        ("2024/01/15(月)に", "<DATE>に", "<DATE>に"),
        ("1/2カップ", "<DATE>カップ", "1/2カップ"),
        ("1000000円", "<TEL><PRICE>", "<PRICE>"),
        ("1億2,000万円(税込)と¥980", "<PRICE>と¥980", "<PRICE>と<PRICE>"),
        ("03-1234-5678か09012345678", "<TEL>か<TEL>", "<TEL>か<TEL>"),
        ("1234567人", "<TEL>人", "1234567人"),
        ("@a@a", "<EMAIL><EMAIL>", "@a@a"),
        ("a.b@example.co.jp宛", "<EMAIL>宛", "<EMAIL>宛"),
        ("(https://example.com/a?b=1).", "(<URL>", "(<URL>)."),
        ("┌──┐あ", "<BLOCK>あ", "<BLOCK>あ"),
    ],
)
def test_examples(text, published, bundled):
    assert (cleaned(text, "v2"), cleaned(text, "bundled")) == (published, bundled)


@pytest.mark.parametrize("unit", ["1", "1000万", "111111万", "a", "2000/", "1,000", "a@", "http://", "─", "円"])
@pytest.mark.parametrize(("rule_set", "compat"), [("v2", None), ("v2", "gpt_neox_japanese"), ("bundled", None)])
def test_hard_inputs_finish(rule_set, compat, unit):
    """At this length a quadratic search would run for many minutes."""
    encoder = make_encoder(tiny_rows(rule_set), compat=compat)
    assert encoder.decode(encoder.encode(unit * (100_000 // len(unit)) + "。1円。", clean=True)).endswith("。<PRICE>。")


def test_a_cleaned_span_is_one_offset(backend):
    assert make_encoder(tiny_rows()).encode_with_offsets("😀\r\n1,000円あ", clean=True)[1] == [
        (0, 1),
        (1, 3),
        (3, 9),
        (9, 10),
    ]


def test_vocabulary_without_cleaning_tags():
    encoder = make_encoder([entry for entry in tiny_rows() if entry != "<TEL>"])
    assert encoder.decode(encoder.encode("あ")) == "あ"
    with pytest.raises(ValueError, match="no entry for <TEL>"):
        encoder.encode("あ", clean=True)
