"""Token strings, special tokens and decoding, in both classes."""

import random
import warnings

import numpy as np
import pytest
from tokenizers import AddedToken
from transformers import DataCollatorForLanguageModeling, TextStreamer

from support import published_files, require_module, tiny_rows

RULE_SETS = ["v1", "v2", "bundled"]


@pytest.mark.parametrize("token_strings", ["tags", "text"])
@pytest.mark.parametrize("rule_set", [*RULE_SETS, "lossless"])
def test_one_string_per_id(make, rule_set, token_strings):
    tok = make(rule_set, style="bert", token_strings=token_strings)
    vocab = tok.get_vocab()
    assert sorted(vocab.values()) == list(range(len(tok)))
    assert tok.convert_tokens_to_ids(list(vocab)) == list(vocab.values())
    assert tok.convert_ids_to_tokens(list(vocab.values())) == list(vocab)
    assert tok.vocab_size == len(tiny_rows(rule_set))


@pytest.mark.parametrize("rule_set", RULE_SETS)
def test_tokens_named_by_their_text(make, rule_set):
    tagged, tok, text = make(rule_set), make(rule_set, token_strings="text"), "あ \r\n😀é"
    assert tok(text, return_offsets_mapping=True) == tagged(text, return_offsets_mapping=True)
    assert tok.tokenize(text) == tok(text).tokens() == ["あ", " ", "\n", "😀", "<0xC3>", "<0xA9>"]
    assert tok.backend_tokenizer.encode(text).tokens == tok.tokenize(text)
    assert tok.convert_tokens_to_ids(["<SP>", " "]) == [tok.tag_token_ids["<SP>"]] * 2
    assert tok.convert_tokens_to_string(tok.tokenize(text)) == tok.decode(tok.encode(text)) == "あ \n😀é"
    assert (tok.add_tokens("\n"), tok.add_tokens("<SP>")) == (0, 1)
    assert tok.backend_tokenizer.encode("<SP>\n").ids == tok.encode("<SP>\n")


@pytest.mark.parametrize("style", ["gpt2", "bert"])
def test_lossless_round_trips(make, style):
    tok, rng = make("lossless", style=style), random.Random(style)
    parts = [*"あいすもまab \u3000\t\r\n▁\ufeff\0,\\髙👎ｶﾞ", "今日は", "<SP>", "<0x41>", "<|byte65|>", "(^_^)", "[MASK"]
    texts = ["".join(rng.choices(parts, k=rng.randint(0, 12))) for _ in range(300)]
    for dropout in (0.0, 0.5):
        out = tok(texts, dropout=dropout, padding=True)
        assert tok.batch_decode(out["input_ids"], skip_special_tokens=True) == texts
    assert [tok.convert_tokens_to_string(tok.tokenize(text)) for text in texts] == texts
    assert tok.tag_token_ids == tok.emoji_token_ids == {}
    assert len(tok) == tok.vocab_size


def test_a_typed_space_sign_stays_itself(make):
    tok = make("lossless")
    assert tok.tokenize("▁ ") == ["<0xE2>", "<0x96>", "<0x81>", "▁"]
    with pytest.warns(UserWarning, match="come back as a space"):
        assert tok.add_tokens(["▁", "▁語"]) == 1
    assert tok.decode(tok.encode("▁ ▁語 語")) == "▁ ▁語 語"


def test_a_lossless_vocabulary_says_why_it_cannot_clean(make):
    for clean in (lambda: make("lossless", do_clean_text=True), lambda: make("lossless")("あ", do_clean_text=True)):
        with pytest.raises(ValueError, match="lossless"):
            clean()


def test_never_produced_id_has_a_name_and_still_decodes(make):
    tok, id_ = make(), tiny_rows().index("ヶ")
    assert tok.convert_ids_to_tokens(id_) == "<0xFF>"
    assert tok.decode([id_]) == tok.convert_tokens_to_string(["<0xFF>"]) == "ヶ"
    assert tok.tokenize("ヶ") == ["箇"]


def test_both_names_of_a_byte_and_every_spelling_convert(make):
    tok = make()
    assert tok.convert_tokens_to_ids(["<0x41>", "<|byte65|>"]) == [tok.byte_token_ids[65]] * 2
    assert tok.convert_tokens_to_ids("慶應") == tok.convert_tokens_to_ids("慶応")
    assert tok.convert_tokens_to_ids("no such token") is None
    assert tok.convert_tokens_to_string(["<0xC3>", "<|byte169|>", "<SP>", "<|emoji1|>", "other"]) == "é 😀other"


@pytest.mark.parametrize("rule_set", RULE_SETS)
def test_mappings_carry_content(make, rule_set):
    tok, rows = make(rule_set, style="bert"), tiny_rows(rule_set)
    assert tok.emoji_token_ids == {f"<|emoji{n}|>": rows.index(f"<|emoji{n}|>") for n in (1, 2, 3)}
    assert tok.byte_token_ids[0] == rows.index("<|byte0|>")
    assert tok.tag_token_ids["<SP>"] == rows.index("<SP>")
    content = [*tok.emoji_token_ids.values(), *tok.byte_token_ids.values(), *tok.tag_token_ids.values()]
    assert not any(tok.get_special_tokens_mask(content, already_has_special_tokens=True))
    assert tok.decode(tok.encode("é 😀\n<|endoftext|>"), skip_special_tokens=True) == "é 😀\n"


def test_masking_collator_masks_content_and_spares_controls(make):
    require_module("torch")
    tok = make(style="bert")
    ids = tok.encode("é 😀<|separator|>")
    labels = DataCollatorForLanguageModeling(tok, mlm_probability=1.0)([{"input_ids": ids}])["labels"][0].tolist()
    assert labels == [-100, *ids[1:-2], -100, -100]


@pytest.mark.parametrize(
    ("name", "style", "size", "expected"),
    [
        ("ja-swe32k", "gpt2", 32000, {"bos": 31996, "eos": 31999, "pad": 31998, "mask": None}),
        ("ja-swe8k", "bert", 8003, {"bos": 7996, "pad": 7998, "cls": 8000, "sep": 8001, "mask": 8002}),
        ("ja-sce", "gpt2", 5613, {"bos": 5611, "eos": 5611, "pad": 5612}),
        ("ja-bpe", "bert", 20577, {"eos": 20572, "mask": 20573, "cls": 20574, "sep": 20575, "pad": 20576}),
    ],
)
def test_control_tokens_of_published_vocabularies(cls, name, style, size, expected):
    tok = cls(*published_files(name), style=style)
    assert len(tok) == size
    assert {role: getattr(tok, f"{role}_token_id") for role in expected} == expected


@pytest.mark.parametrize(
    ("rule_set", "style", "appended"),
    [
        ("v2", "gpt2", []),
        ("v2", "bert", ["[CLS]", "[SEP]", "[MASK]"]),
        ("v1", "gpt2", ["[PAD]"]),
        ("v1", "bert", ["[MASK]", "[CLS]", "[SEP]", "[PAD]"]),
        ("bundled", "bert", []),
    ],
)
def test_missing_control_tokens_are_appended(make, rule_set, style, appended):
    tok = make(rule_set, style=style)
    assert tok.convert_ids_to_tokens(range(tok.vocab_size, len(tok))) == appended
    assert tok.pad_token_id not in (tok.eos_token_id, None)


def test_explicit_roles_win(make):
    tok = make(style="bert", cls_token="<|startoftext|>", sep_token="<|separator|>", pad_token="<pad>")
    assert tok.tokenize("あ", add_special_tokens=True) == ["<|startoftext|>", "あ", "<|separator|>"]
    assert tok.convert_ids_to_tokens(range(tok.vocab_size, len(tok))) == ["[MASK]", "<pad>"]


def test_reassigned_role_takes_effect(make):
    tok = make(style="bert")
    tok.add_special_tokens({"sep_token": "<sep>"})
    assert tok.encode("あ")[-1] == len(tok) - 1
    tok.sep_token = "<absent>"
    with pytest.raises(ValueError, match="<absent>"):
        tok("あ")


def test_faults_of_the_transformers_class_are_absent(cls):
    tok = cls(*published_files("ja-swe32k"))
    assert tok.add_tokens(["慶応"]) == 0
    assert tok.add_tokens(["新語一", "新語二"]) == 2
    assert tok.encode("新語一新語二,") == [32000, 32001, 31596]
    for text in ("café", "안녕", "  a b \n", ","):
        assert tok.decode(tok.encode(text)) == tok.convert_tokens_to_string(tok.tokenize(text)) == text


@pytest.mark.parametrize("rule_set", ["v2", "bundled"])
def test_added_tokens(make, rule_set):
    tok = make(rule_set)
    size = len(tok)
    assert tok.tokenize("ますもも") == ["ます", "もも"]
    assert tok.add_tokens(["すもも", "SP", "SP", ""]) == 1
    assert tok.add_tokens("a.*b") == 1
    assert tok.tokenize("ますもも SP a.*b") == ["ま", "すもも", "<SP>", "SP", "<SP>", "a.*b"]
    assert tok.decode([size, tok.tag_token_ids["<SP>"], size + 1], skip_special_tokens=True) == "SP a.*b"
    assert len(tok) == size + 2


def test_added_token_flags(make):
    tok = make()
    tok.add_tokens([AddedToken("<l>", lstrip=True), AddedToken("<r>", rstrip=True), AddedToken("ab", single_word=True)])
    assert tok.tokenize("あ \u3000<l> <r>\t い") == ["あ", "<l>", "<SP>", "<r>", "い"]
    assert tok.tokenize("ab abc (ab)") == ["ab", "<SP>", "a", "b", "c", "<SP>", "(", "ab", ")"]


def test_whitespace_that_another_token_has_taken_is_no_token(make):
    tok = make()
    tok.add_tokens(AddedToken("\n", lstrip=True, rstrip=True))
    assert tok.tokenize("あ\n\nい") == ["あ", "\n", "い"]
    assert tok.encode("あ\n\nい") == tok.backend_tokenizer.encode("あ\n\nい").ids
    assert tok.tokenize("\n" * 100_000) == ["\n"]  # each of these looks ahead, which must not be quadratic


def test_saving_says_where_the_library_would_panic(make, tmp_path):
    tok = make()
    tok.add_tokens([AddedToken("<usr>", rstrip=True), AddedToken("\n", lstrip=True)])
    out = tok("<usr>\n\nあ \n", return_offsets_mapping=True)
    assert tok.convert_ids_to_tokens(out["input_ids"]) == ["<usr>", "あ", "\n"]
    assert out["offset_mapping"] == [(0, 7), (7, 8), (8, 10)]
    with pytest.warns(UserWarning, match="panics on text such as '<usr>"):
        tok.save_pretrained(tmp_path)
    tok.add_tokens(AddedToken("\n", lstrip=True, rstrip=True))  # the remedy that it names
    with warnings.catch_warnings(action="error"):
        tok.save_pretrained(tmp_path)
    assert tok.backend_tokenizer.encode("<usr>\n\nあ").ids == tok.encode("<usr>\n\nあ")


def test_a_control_token_can_be_made_a_single_word(make):
    tok, text = make(), "a<|endoftext|> <|endoftext|>"
    tok.add_tokens(AddedToken("<|endoftext|>", single_word=True, special=True))
    assert tok.encode(text) == tok.backend_tokenizer.encode(text).ids
    assert tok.encode(text).count(tok.eos_token_id) == 1


def test_thousands_of_tokens_added_one_at_a_time(make):
    tok, words = make(), [f"{chr(0x4E00 + number)}語{number}" for number in range(3000)]
    for word in words:
        assert tok.add_tokens(word) == 1
        assert tok.encode(word) == [len(tok) - 1]
    assert tok.backend_tokenizer.encode("".join(words)).tokens == tok.tokenize("".join(words)) == words


def test_split_special_tokens_spares_ordinary_added_tokens(make):
    tok = make(style="bert")
    tok.add_tokens(["新語"])
    text = "新語[MASK]<|endoftext|>"
    assert tok.tokenize(text) == ["新語", "[MASK]", "<|endoftext|>"]
    assert tok.tokenize(text, split_special_tokens=True) == ["新語", *"[MASK]<|endoftext|>"]
    assert make(split_special_tokens=True).tokenize("<|endoftext|>") == list("<|endoftext|>")


def test_decode_takes_what_generate_gives(make):
    tok = make()
    ids = tok.encode("今日は")
    assert tok.decode(np.array(ids)) == tok.decode(tuple(ids)) == "今日は"
    assert tok.decode(ids[0]) == tok.decode(np.int64(ids[0])) == "今日"
    assert tok.batch_decode(np.array([[*ids, tok.pad_token_id]] * 2), skip_special_tokens=True) == ["今日は"] * 2
    assert tok.decode([]) == ""


@pytest.mark.parametrize("id_", [-1, -100, 10**6])
def test_id_out_of_range(make, id_):
    tok = make(style="bert")
    for call in (tok.decode, tok.convert_ids_to_tokens):
        with pytest.raises(ValueError, match=f"id {id_} .* 0 to {len(tok) - 1}"):
            call([0, id_])


def test_streaming_prints_whole_characters(make, capsys):
    tok = make()
    streamer = TextStreamer(tok)
    for id_ in tok.encode("リンゴ안녕𩸽"):
        streamer.put(np.array([id_]))
    streamer.end()
    assert capsys.readouterr().out == "リンゴ안녕𩸽\n"


def test_stop_strings_see_whitespace(make):
    torch = require_module("torch")
    from transformers import StopStringCriteria

    tok = make()
    criteria = StopStringCriteria(tok, ["\n"])
    assert criteria(torch.tensor([tok.encode("ああ\n"), tok.encode("あ\nあ")]), None).tolist() == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": "t5"}, "'t5'"),
        ({"style": "bert", "add_eos_token": True}, "gpt2"),
        ({"dropout": 2}, "2"),
        ({"token_strings": "bytes"}, "'bytes'"),
        ({"compat": "x"}, "'x'"),
    ],
)
def test_bad_options(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)
