"""What users of the folding vocabularies see: ordinary text is not damaged."""

import unicodedata

import pytest

from swe_tokenizer import SWEEncoder
from swe_tokenizer.vocabulary import catalog


@pytest.fixture(scope="module", params=catalog.FOLDING)
def encoder(request):
    return SWEEncoder.bundled(request.param)


def round_trip(encoder, text, **options):
    return encoder.decode(encoder.encode(text, **options))


def tokens(encoder, text, **options):
    return [encoder.vocabulary.tokens[id_] for id_ in encoder.encode(text, **options)]


def test_typed_tags_stay_text(encoder):
    for text in ["<SP>", "<BR>", "<TAB>", "<|byte65|>", "<0x41>", "<|emoji1|>", "<URL>", "<KIGOU>", "<BLOCK>"]:
        assert len(encoder.encode(text)) > 2
        assert round_trip(encoder, f"あ{text}い") == f"あ{text}い"


def test_control_tokens_are_recognised(encoder):
    text = "[PAD]<|startoftext|><|endoftext|>[CLS][SEP][MASK]<|swe:1|><|reserved1|>"
    assert encoder.encode(text) == list(range(8))
    assert min(encoder.encode(text, split_special_tokens=True)) > 7
    assert round_trip(encoder, text, split_special_tokens=True) == text


def test_whitespace_and_dashes_survive(encoder):
    text = " 全角\u3000空白\tと—と−とー\nＡＢＣ１２３！\u00a0"
    assert round_trip(encoder, text) == text
    assert tokens(encoder, "\r\n\r\n \t") == ["<BR>", "<BR>", "<SP>", "<TAB>"]


SAME = [
    ("ｶﾞｲﾄﾞ", "ガイド"),
    ("｢ﾊﾟｰﾃｨｰ､ｳﾞｧｲｵﾘﾝ･ｿﾛ｡｣", "「パーティー、ヴァイオリン・ソロ。」"),
    (unicodedata.normalize("NFD", "がっこうのパンダ"), "がっこうのパンダ"),
    ("葛\U000e0100飾区の辻\U000e0101、神\ufe00社", "葛飾区の辻、神社"),
    ("慶應", "慶応"),
    ("𢙎応", "慶応"),
    ("應國邊邉齋", "応国辺辺斎"),
    ("髙橋、山﨑、𠮷田", "高橋、山崎、吉田"),
    ("\ufa19\ufa4c\uf929\uf9dc", "神社朗隆"),
    ("⽇本の⼈⼝は⻑く⻘い", "日本の人口は長く青い"),
    ("ゐるゑ", "いるえ"),
    ("①⒉㊑㋾Ⓐ", "１２株ヲＡ"),
    ("(･∀･)", "(・∀・)"),
]


@pytest.mark.parametrize(("variant", "standard"), SAME)
def test_variants_give_the_ids_of_the_standard_form(encoder, variant, standard):
    assert encoder.encode(variant) == encoder.encode(standard)
    assert encoder.encode(f"その{variant}です") == encoder.encode(f"その{standard}です")


def test_every_variant_folds_in_every_compound(encoder):
    vocabulary = encoder.vocabulary
    variants = {first: others for first, *others in vocabulary.spellings if others}
    cases = [
        (piece.replace(character, variant), id_)
        for id_, (piece, *_) in enumerate(vocabulary.spellings)
        for character in set(piece) & variants.keys()
        for variant in variants[character]
    ]
    assert len(cases) >= len(vocabulary.folds) > 4000
    assert encoder.encode_batch([text for text, _ in cases]) == [[id_] for _, id_ in cases]


def test_keio_is_one_id():
    encoder = SWEEncoder.bundled("swe-32k")
    assert encoder.encode("慶応𢙎応慶應") == [encoder.vocabulary.ids["慶応"]] * 3


def test_different_words_are_not_folded(encoder):
    for text in [*"堺瓜曰壬戊裳吊宍姐ヶ〇㍻你龍嶋盃ヰヱ㈱", "堺市", "西瓜", "我们说汉语", "안녕𩸽café"]:
        assert round_trip(encoder, text) == text


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("👍🏽", [8]),
        ("👨\u200d👩\u200d👧", [8]),
        ("1\ufe0f\u20e3", [10]),
        ("🇬🇧🇯🇵", [5, 5]),
        ("m(_ _)m", [12]),
        ("（＾＿＾）(´・ω・｀)＼(^o^)／", [12, 12, 12]),
        ("©\ufe0f™\ufe0fⓂ\ufe0f♥\ufe0f", [10, 10, 10, 3]),
        ("⭐\ufe0f❤\ufe0f❤☺\ufe0e", [11, 9, 9, 1]),
        ("😊😭🍣🐈🎸🫪", [1, 2, 6, 4, 7, 2]),
    ],
)
def test_a_whole_emoji_is_one_token(encoder, text, classes):
    assert tokens(encoder, text) == [f"<|emoji{number}|>" for number in classes]


def test_kaomoji_leave_code_and_prose_alone(encoder):
    for text in [
        "for(;;) { f(x_x, _); g(..); h(__); a = (b^c) | (*p); }",
        "if (a>_b) print('ω', (T^T), (o_o)) :) ;-) orz XD 8) ^^",
        "(cons _ _) (_ _) (-) (*) (><) [^_^] s/(.)(.)/$2/",
        "思考の木(ToT)（笑）（株）(1)（・）（…）（ー）（ノ）",
    ]:
        assert round_trip(encoder, text) == text
    assert round_trip(encoder, "(^^)ノート(^_^)very") == "(^_^)ノート(^_^)very"


def test_common_symbols_have_their_own_ids(encoder):
    for symbol in "“”‘’—−※°℃±×≠€£©®™♪★→〇Ⅲ♥♡〜～―…":
        assert tokens(encoder, symbol) == [symbol]
        assert round_trip(encoder, symbol) == symbol


def test_rare_symbols_and_box_drawing_become_tags(encoder):
    assert tokens(encoder, "\u01c2⨀┌─") == ["<KIGOU>", "<U2000U2BFF>", "<BLOCK>", "<BLOCK>"]
    assert tokens(encoder, "\u01c0\u2016\u2580") == ["<KIGOU>", "<U2000U2BFF>", "<BLOCK>"]


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("アイドルが円滑に", "アイドルが円滑に"),
        ("令和2年1月1日に", "<DATE>に"),
        ("1/2カップ", "1/2カップ"),
        ("1000000円です", "<PRICE>です"),
        ("03-1234-5678かhttps://example.com/へ", "<TEL>か<URL>へ"),
    ],
)
def test_cleaning_does_not_misfire(encoder, text, cleaned):
    assert round_trip(encoder, text, clean=True) == cleaned
