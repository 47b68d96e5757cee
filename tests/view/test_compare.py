"""The value that `compare` returns, for each kind of tokenizer."""

import io
import itertools
import pathlib

import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import ByT5Tokenizer, GPTNeoXJapaneseTokenizer, PreTrainedTokenizerFast
from view_support import SENTENCES, byte_fallback, byte_level, word_piece

from support import make_encoder, require_module, tiny_rows
from swe_tokenizer import SWETokenizer, SWETokenizerFast, compare
from swe_tokenizer.hf import graft_tokenizer
from swe_tokenizer.view.comparison import load_named

FOLDING, LOSSLESS = make_encoder(tiny_rows("bundled")), make_encoder(tiny_rows("lossless"))
FRAGMENTS = [*"すもも今日慶應ｶﾞé안😁 \n\t\r\u3000\u3099\u200d\ufffd\0<a", "です", "the", "🇬🇧", "(^_^)", "<|endoftext|>"]


@pytest.fixture(scope="module")
def kinds(tiny_files):
    model = io.BytesIO()
    options = {"vocab_size": 288, "byte_fallback": True, "hard_vocab_limit": False, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(SENTENCES), model_writer=model, **options)
    return load_named(
        {
            "folding": FOLDING,
            "lossless": LOSSLESS,
            "our class": SWETokenizer(*tiny_files["bundled"], style="bert", dropout=0.5),
            "our fast class": SWETokenizerFast(*tiny_files["lossless"]),
            "byte level": byte_level(),
            "byte fallback": PreTrainedTokenizerFast(tokenizer_object=byte_fallback()),
            "word piece": word_piece(),
            "sentencepiece": sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()),
            "bytes without offsets": ByT5Tokenizer(),
            "stripping without offsets": GPTNeoXJapaneseTokenizer(*map(str, tiny_files["v2"])),
        }
    )


def cut(text, tokenizer):
    """Each piece's text, and how many ids it has."""
    return [(piece.text, len(piece.ids)) for piece in compare(text, [tokenizer])[0].pieces]


def changes(text, tokenizer):
    return [tuple(change) for change in compare(text, [tokenizer])[0].changes]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_the_pieces_hold_the_text_the_ids_and_all_that_changes(kinds, text):
    for result in compare(text, kinds):
        tokenizer = kinds[result.name]
        assert "".join(piece.text for piece in result.pieces) == text
        assert all(text[piece.start : piece.end] == piece.text for piece in result.pieces)
        assert (result.ids, result.count) == (tokenizer.encode(text), len(result.ids))
        changed = text
        for start, original, decoded in reversed(result.changes):
            assert text.startswith(original, start)
            changed = changed[:start] + decoded + changed[start + len(original) :]
        assert changed == result.decoded == tokenizer.decode(result.ids)


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("folding", "今日 안ｶﾞｲﾄﾞ", [("今日", 1), (" ", 1), ("안", 3), ("ｶﾞｲﾄﾞ", 1)]),
        ("our class", "今日[SEP]慶應", [("今日", 1), ("[SEP]", 1), ("慶應", 1)]),
        ("lossless", "髙 the\r\n", [("髙", 1), (" the", 1), ("\r\n", 1)]),
        ("byte level", "안a", [("안", 3), ("a", 1)]),
        ("byte fallback", "です t안", [("です", 2), (" t", 1), ("안", 3)]),
        ("word piece", "Cafés 今", [("Café", 1), ("s", 1), (" 今", 1)]),
        ("word piece", " ", [(" ", 0)]),
        ("sentencepiece", "t 안", [("t", 2), (" ", 1), ("안", 3)]),
        ("bytes without offsets", "a é日", [("a", 1), (" ", 1), ("é", 2), ("日", 3)]),
        ("stripping without offsets", "今日慶應です", [("今日", 1), ("慶應", 1), ("です", 1)]),
    ],
)
def test_pieces(kinds, kind, text, expected):
    assert cut(text, kinds[kind]) == expected


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("folding", "あ慶應\r\n", [(2, "應", "応"), (3, "\r", "")]),
        ("folding", "🇬🇧m(_ _)m", [(0, "🇬🇧", "🇯🇵"), (2, "m(_ _)m", "(^_^)")]),
        ("lossless", "慶應\r\n🇬🇧\ufffd", []),
        ("word piece", "The今[", [(0, "T", "t"), (3, "", " "), (4, "[", " [UNK]")]),
        ("word piece", "[", [(0, "[", "[UNK]")]),
        ("sentencepiece", "ｶﾞ안Ａ", [(0, "ｶﾞ", "ガ"), (3, "Ａ", "A")]),
        ("stripping without offsets", "今日慶應です", [(3, "應", "応")]),
    ],
)
def test_changes(kinds, kind, text, expected):
    assert changes(text, kinds[kind]) == expected


def test_a_bert_with_mecab(tmp_path):
    """Tohoku's class has no offsets, and its decoding differs from the input at every word."""
    require_module("unidic_lite")
    require_module("fugashi")
    from transformers import BertJapaneseTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "東京", "で", "ガイ", "##ド", "を", "PDF", "。"]
    (tmp_path / "vocab.txt").write_bytes("\n".join(tokens).encode())
    options = {"word_tokenizer_type": "mecab", "mecab_kwargs": {"mecab_dic": "unidic_lite"}}
    bert = BertJapaneseTokenizer(str(tmp_path / "vocab.txt"), **options)
    sentence = ["東京", "で", "髙橋", "を", "ＰＤＦ", "で", "ガイ", "ド", "。"]
    assert cut("".join(sentence) * 60, bert) == [(piece, 1) for piece in sentence * 60]


def test_a_long_run_of_stripped_spaces_is_decoded_a_few_times_only(tiny_files):
    class Counting(GPTNeoXJapaneseTokenizer):
        decoded_ids = 0

        def decode(self, ids, **options):
            self.decoded_ids += len(ids)
            return super().decode(ids, **options)

    tokenizer = Counting(*map(str, tiny_files["v2"]))
    assert changes("慶應" + " " * 500 + "です", tokenizer) == [(1, "應", "応")]
    assert tokenizer.decoded_ids < 500 * 10


def test_a_graft_beside_its_host():
    host = PreTrainedTokenizerFast(tokenizer_object=byte_level(), name_or_path="host")
    before, after = compare("東京", [host, graft_tokenizer(host, vocab="swe-lossless-16k")])
    assert (before.count, [piece.text for piece in after.pieces], after.characters_per_token) == (6, ["東京"], 2)
    assert before.name == "host" != after.name


def test_names_and_paths(tmp_path):
    byte_level().save(str(tmp_path / "other.json"))
    result = compare("あ", ["sce", "sce", tmp_path / "other.json", word_piece()])
    assert [each.name for each in result] == ["sce", "sce (2)", str(tmp_path / "other.json"), "Tokenizer"]
    assert (len(result), result["sce (2)"]) == (4, result[1])


def test_a_saved_folder_encodes_as_its_tokenizer_does(tiny_files, tmp_path):
    tokenizer = SWETokenizer(*tiny_files["bundled"], do_clean_text=True)
    tokenizer.add_tokens("新語")
    tokenizer.save_pretrained(tmp_path)
    by_path, by_object = compare("新語は1円", [tmp_path, tokenizer])
    assert by_path.pieces == by_object.pieces
    assert (by_path.ids, by_path.changes) == (tokenizer.encode("新語は1円"), [(3, "1円", "<PRICE>")])


def test_dropout_reaches_only_ours(kinds):
    text = "今日は天気です"
    plain, dropped = compare(text, kinds), compare(text, kinds, dropout=1, seed=0)
    differing = itertools.compress(kinds, (one != other for one, other in zip(plain, dropped, strict=True)))
    assert list(differing) == ["folding", "lossless", "our class", "our fast class"]


def test_empty_text(kinds):
    for result in compare("", kinds):
        assert (result.pieces, result.ids, result.characters_per_token, result.changes) == ([], [], 0, [])


@pytest.mark.parametrize(
    ("text", "tokenizers", "message"),
    [
        (["あ"], "sce", "list"),
        ("\ud800", "sce", "surrogate"),
        ("あ", [], "at least one"),
        ("あ", ["sce", "swe-31k"], "swe-31k: no such vocabulary"),
        ("あ", [pathlib.Path("broken.json")], "broken.json is not a tokenizer.json"),
        ("あ", [LOSSLESS, 7], "not int"),
    ],
)
def test_bad_input(text, tokenizers, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.json").write_bytes(b"{")
    with pytest.raises((TypeError, ValueError, OSError), match=message):
        compare(text, tokenizers)
