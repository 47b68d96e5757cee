import warnings

import pytest
from finetune_support import byte_level, sentencepiece, word_piece

from swe_tokenizer import SWEEncoder
from swe_tokenizer.hf import SWETokenizer, borrow_vocabulary

TEXTS = ["アメリカの東京ホテルで New York のニュースを見た。", "ステーションにお金がある。"] * 3
WORDS = ["アメリカ", "ホテル", "ニュース", "New", "York", "Paris", "ステー", "ドイツ", "です"]
BERT = [*WORDS, *"、。東京見金京猫のをたがa", "##ション", *(f"##{char}" for char in "のでにおある"), "##ニュース"]
XLMR = [*WORDS, *"、。見金猫のをたがでにa", "▁New", "▁York", "▁Paris", "東京", "ション", "お金", "ある", "привет"]

pytestmark = pytest.mark.filterwarnings("ignore:old_tokenizer spells Japanese in bytes")


def pieces(encoder, text):
    return [text[start:end] for start, end in encoder.encode_with_offsets(text)[1]]


@pytest.mark.parametrize(
    ("make_old", "text", "expected"),
    [
        (lambda: word_piece(BERT), "アメリカの東京ホテルで New York", "アメリカ|の|東|京|ホテル|で| New| York"),
        (lambda: word_piece(BERT), "ドイツの猫とParis Paris", "ドイツ|の|猫|と|Paris| Paris"),  # not in the texts
        (lambda: sentencepiece(XLMR), "東京ステーションにお金 New Paris", "東京|ステー|ション|に|お金| New| Paris"),
        (byte_level, "東京を見た", "東|京|を|見|た"),
    ],
)
def test_text_is_cut_as_the_old_tokenizer_cuts_it(make_old, text, expected, tmp_path):
    encoder = borrow_vocabulary(make_old(), TEXTS, tmp_path / "new/vocab.txt")
    assert pieces(encoder, text) == expected.split("|")
    assert SWEEncoder.from_files(tmp_path / "new/vocab.txt").checksum == encoder.checksum


@pytest.mark.parametrize("make_old", [lambda: word_piece(BERT), lambda: sentencepiece(XLMR), byte_level])
def test_nothing_is_lost_even_of_text_that_looks_like_tokens(make_old, tmp_path):
    odd = "髙橋です👍 a,b\\n\t\r\n▁<0x41><|byte1|>[MASK]<unk> \0\u3000ｶﾞ"
    encoder = borrow_vocabulary(make_old(), [*TEXTS, odd, odd], tmp_path / "vocab.txt")
    tokenizer = SWETokenizer(tmp_path / "vocab.txt")
    for text in (odd, "안녕 привет"):
        assert tokenizer.decode(tokenizer.encode(text, split_special_tokens=True)) == text
    assert len(encoder.encode("髙")) == 1 and "привет" not in encoder.vocabulary.ids


def test_hiragana_is_joined_until_the_texts_take_no_more_tokens(tmp_path):
    old = word_piece([*"東京、。でし", "##す", "##し", "##た"])
    texts = ["東\n京です。", "京\n東でした。"] * 10  # BERT drops the line ends, and we cannot
    encoder = borrow_vocabulary(old, texts, tmp_path / "vocab.txt")
    assert sum(map(len, encoder.encode_batch(texts))) <= sum(len(old.tokenize(text)) for text in texts)
    assert pieces(encoder, texts[0])[:3] == ["東", "\n", "京"]


def test_a_piece_whose_prefix_would_cut_other_words_is_left_out(tmp_path):
    old = sentencepiece([*"、。に", "において", "お金"])
    for count, expected in ((1, ["にお", "金"]), (9, ["に", "お金"])):
        encoder = borrow_vocabulary(old, ["において。"] * 3 + ["にお金。"] * count, tmp_path / f"{count}.txt")
        assert pieces(encoder, "にお金") == expected


def test_size_is_a_limit_and_what_the_texts_use_comes_first(tmp_path):
    whole = borrow_vocabulary(sentencepiece(XLMR), TEXTS, tmp_path / "whole.txt")
    small = borrow_vocabulary(sentencepiece(XLMR), TEXTS, tmp_path / "small.txt", size=len(whole) - 8)
    assert len(small) <= len(whole) - 8 and " Paris" not in small.vocabulary.ids
    assert pieces(small, TEXTS[0]) == pieces(whole, TEXTS[0])


def test_bad_input_writes_nothing(tmp_path):
    old, output = word_piece(BERT), tmp_path / "vocab.txt"
    with pytest.raises(TypeError, match="own tokenizer, not str"):
        borrow_vocabulary("bert", TEXTS, output)
    with pytest.raises(ValueError, match=r"too small.*need \d+ rows"):
        borrow_vocabulary(old, TEXTS, output, size=300)
    with pytest.raises(ValueError, match="not Japanese"):
        borrow_vocabulary(old, ["New York"], output)
    assert not output.exists()
    output.write_text("mine")
    with pytest.raises(FileExistsError, match="name a new file"):
        borrow_vocabulary(old, TEXTS, output)
    assert output.read_text() == "mine"


@pytest.mark.parametrize(
    ("make_old", "warns"),
    [
        (byte_level, True),
        (sentencepiece, True),  # with hardly a piece, like Llama 2's
        (lambda: sentencepiece(XLMR), False),
        (lambda: word_piece(BERT), False),
    ],
)
def test_a_tokenizer_that_spells_in_bytes_is_pointed_to_the_graft(make_old, warns, tmp_path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        borrow_vocabulary(make_old(), TEXTS, tmp_path / "vocab.txt")
    assert any("graft_tokenizer" in str(each.message) for each in caught) == warns
