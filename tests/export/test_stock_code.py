"""What stock code does to the exported file: adding tokens to it, and decoding as a stream."""

import json
from functools import cache

import pytest
import tokenizers
from generators import mixed_texts
from runtimes import INSTALLED, JAVASCRIPT, VERSION_1, load, run
from tokenizers import AddedToken
from tokenizers.decoders import DecodeStream
from transformers import AutoTokenizer

from support import make_encoder, published_files, tiny_rows
from swe_tokenizer import SWETokenizer
from swe_tokenizer.export import build_tokenizer_json

WORDS = ["東京大学", "New York", "SP", "BR", "AI", "MAIL", "emoji", "2000", "A", "안녕", "一行\n二行", "はい😀", "a\tb"]
BETWEEN = [" ", "\n", "\t", "😀", "‖", "は", "すもも", "S", "P", "1", "、", "(^_^)"]


@cache
def tiny(name):
    if name == "entangled":  # a piece with a symbol that has no entry makes the file cut the text before it writes tags
        return make_encoder(["……", *tiny_rows("bundled")])
    if name == "lossless":
        return make_encoder(tiny_rows(name), {"emoji": {}, "emoji_inv": {}})
    return make_encoder(tiny_rows(name))


@pytest.mark.parametrize("token_strings", ["tags", "text"])
@pytest.mark.parametrize(
    ("name", "target"),
    [*((name, "rust") for name in ("v1", "v2", "bundled", "extended", "entangled", "lossless")), ("bundled", "js")],
)
def test_words_that_the_stock_add_tokens_added_round_trip(name, target, token_strings):
    encoder = tiny(name)
    tokenizer = load(encoder, target=target, token_strings=token_strings)
    tokenizer.add_tokens(WORDS)
    for word in WORDS:
        assert tokenizer.encode(f"は{word}、").ids[1:-1] == [tokenizer.token_to_id(word)], word
    for text in mixed_texts(0, WORDS + BETWEEN, 500):
        assert tokenizer.decode(tokenizer.encode(text).ids) == text


def test_an_added_word_does_not_match_inside_a_cleaning_tag():
    tokenizer = load(tiny("bundled"), clean=True, token_strings="text")
    tokenizer.add_tokens(["AI", "URL"])
    assert tokenizer.decode(tokenizer.encode("AIはa@example.com、http://a.jp").ids) == "AIは<EMAIL>、<URL>"
    assert tokenizer.encode("a@example.com").ids == [tiny("bundled").vocabulary.ids["<EMAIL>"]]


@pytest.mark.skipif(
    tokenizers.__version__.startswith("0.22."), reason="0.22 stores the word as typed, like an entry's name"
)
def test_an_added_word_with_a_typed_space_sign():
    tokenizer = load(tiny("lossless"))
    tokenizer.add_tokens(["▁word x"])
    assert tokenizer.encode("▁word x").ids == [len(tiny("lossless"))]
    assert tokenizer.decode(tokenizer.encode("a▁word x word x").ids) == "a▁word x word x"


@pytest.mark.parametrize(
    ("name", "words"),
    [("ja-swe32kfix", ["東京大学"]), ("swe-8k", ["New York", "SP"]), ("swe-lossless-16k", ["New York", "SP"])],
)
def test_a_portable_folder_after_add_tokens_and_another_save(name, words, tmp_path):
    ours = SWETokenizer(*published_files(name)) if name.startswith("ja-") else SWETokenizer.from_bundled(name)
    ours.save_pretrained(tmp_path / "portable", portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path / "portable")
    assert type(stock).__module__.startswith("transformers.")
    stock.add_tokens(words)
    stock.save_pretrained(tmp_path / "again")
    text = "東京大学と New York の SP です。\n"
    for tokenizer in (stock, AutoTokenizer.from_pretrained(tmp_path / "again")):
        assert set(tokenizer.convert_tokens_to_ids(words)) <= set(tokenizer.encode(text))
        assert tokenizer.decode(tokenizer.encode(text)) == text


def test_a_fragment_of_a_tag_with_its_brackets_needs_normalized_false():
    """The limit that docs/serving.md states, with its remedy."""
    broken, mended = load(tiny("bundled")), load(tiny("bundled"))
    broken.add_tokens(["<"])
    mended.add_tokens([AddedToken("<", normalized=False)])
    assert broken.decode(broken.encode("a b").ids) == "a<SP>b"
    assert mended.decode(mended.encode("a b<S").ids) == "a b<S"


@pytest.mark.parametrize(
    ("name", "runtime"),
    [
        ("v2", INSTALLED),
        *((name, each) for name in ("bundled", "lossless") for each in (INSTALLED, VERSION_1, JAVASCRIPT)),
    ],
)
def test_our_own_added_tokens_keep_the_characters_that_serve_as_marks(name, runtime):
    encoder, contents = tiny(name), ["a\r", "a\r\nb", "a\u2060b", "<｜end▁of▁turn｜>", "<0xab>"]
    added = [{"id": id_, "content": content} for id_, content in enumerate(contents, len(encoder))]
    file = build_tokenizer_json(encoder, added_tokens=added, target="js" if runtime == JAVASCRIPT else "rust")
    ids = [[entry["id"]] for entry in added]
    assert run(runtime, [{"file": json.dumps(file), "texts": contents, "ids": ids}]) == [
        {"ids": ids, "decoded": contents}
    ]


def stream(tokenizer, ids):
    decoder = DecodeStream(skip_special_tokens=False)
    return "".join(decoder.step(tokenizer, id_) or "" for id_ in ids)


@pytest.mark.parametrize("name", ["v2", "bundled", "lossless"])
def test_a_stream_of_whole_characters(name):
    text = "今日は 안녕😀\n\té です"
    assert stream(load(tiny(name)), tiny(name).encode(text)) == text


def test_a_stream_raises_where_a_cut_character_follows_a_whole_one_in_bytes():
    """The limit that docs/serving.md states. If this fails, the library has mended it and that text can go."""
    encoder = tiny("lossless")
    with pytest.raises(Exception, match="Invalid prefix"):
        stream(load(encoder), encoder.encode("안녕")[:-1] + encoder.encode("です"))
