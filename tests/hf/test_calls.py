"""Calling a tokenizer: frames, padding, truncation, offsets, chat templates and dropout."""

import random

import pytest
from tokenizers import AddedToken

from support import heldout_texts, published_files, require_module
from swe_tokenizer import SWETokenizer, SWETokenizerFast
from swe_tokenizer.hf import versions

CHAT = (
    "{% for m in messages %}{% if m.role == 'assistant' %}{% generation %}{{ m.content }}{% endgeneration %}"
    "{% else %}{{ m.content }}{% endif %}{{ eos_token }}{% endfor %}"
)


def test_gpt2_style_adds_nothing(make):
    tok = make()
    ids = tok.swe_encoder.encode("今日は")
    assert dict(tok("今日は")) == {"input_ids": ids, "attention_mask": [1, 1]}
    assert tok.encode("今日", "は") == ids
    assert make(add_bos_token=True, add_eos_token=True).encode("今日は") == [tok.bos_token_id, *ids, tok.eos_token_id]


def test_bert_style_pair(make):
    tok = make(style="bert")
    out = tok("今日は", "[MASK]", return_special_tokens_mask=True, return_offsets_mapping=True)
    assert tok.convert_ids_to_tokens(out["input_ids"]) == ["[CLS]", "今日", "は", "[SEP]", "[MASK]", "[SEP]"]
    assert out["token_type_ids"] == tok.create_token_type_ids_from_sequences([7, 7], [7]) == [0, 0, 0, 0, 1, 1]
    assert out["special_tokens_mask"] == tok.get_special_tokens_mask([7, 7], [7]) == [1, 0, 0, 1, 0, 1]
    assert out["offset_mapping"] == [(0, 0), (0, 2), (2, 3), (0, 0), (0, 6), (0, 0)]
    assert (tok.num_special_tokens_to_add(), tok.num_special_tokens_to_add(pair=True)) == (2, 3)


@pytest.mark.parametrize("kind", ["np", "pt"])
def test_padded_tensors(make, kind):
    if kind == "pt":
        require_module("torch")
    tok = make("bundled", padding_side="left")
    out = tok(["あ", "あいｶﾞ"], padding=True, pad_to_multiple_of=4, return_tensors=kind, return_offsets_mapping=True)
    assert out["input_ids"][0].tolist() == [tok.pad_token_id] * 3 + tok.encode("あ")
    assert out["attention_mask"].tolist() == [[0, 0, 0, 1], [0, 1, 1, 1]]
    assert out["offset_mapping"][1].tolist() == [[0, 0], [0, 1], [1, 2], [2, 4]]
    assert tok("あい", return_tensors=kind)["input_ids"].shape == (1, 2)


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("あ(^_^)い", [(0, 1), (1, 6), (6, 7)]),
        ("🇬🇧🇯🇵\r\nあ", [(0, 2), (2, 4), (4, 6), (6, 7)]),
        ("ｶﾞｲﾄﾞあ", [(0, 5), (5, 6)]),
        ("天\U000e0100é", [(0, 2), (2, 3), (2, 3)]),
    ],
)
def test_offsets(make, text, spans):
    assert make("bundled")(text, return_offsets_mapping=True)["offset_mapping"] == spans


def test_cleaning(make):
    tok = make(do_clean_text=True)
    assert tok.tokenize("あ100円") == ["あ", "<PRICE>"]
    tok.do_clean_text = False
    assert tok.tokenize("あ100円") == [*"あ100円"]


def _random_text(rng):
    parts = [
        *"あいすもまabé \n",
        "すもも",
        "ｶﾞ",
        "\r\n",
        "😀",
        "(^_^)",
        "天\ufe00",
        "[MASK]",
        "<|endoftext|>",
        "SP",
        "<l>",
        "<r>",
        "1円",
    ]
    return "".join(rng.choices(parts, k=rng.randint(1, 12)))


@pytest.mark.parametrize("style", ["gpt2", "bert"])
@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled"])
def test_the_two_classes_agree_on_random_calls(tiny_files, rule_set, style):
    rng = random.Random(f"{rule_set} {style}")
    both = [
        cls(*tiny_files[rule_set], style=style, do_clean_text=style == "bert")
        for cls in (SWETokenizer, SWETokenizerFast)
    ]
    for tok in both:
        tok.add_tokens(["SP", "すもも", "MA", AddedToken("<l>", lstrip=True), AddedToken("<r>", rstrip=True)])
        tok.add_tokens(AddedToken("ab", single_word=True))
    for _ in range(400):
        are_words, is_batch = rng.random() < 0.2, rng.random() < 0.6

        def example(are_words=are_words):
            return [_random_text(rng) for _ in range(rng.randint(1, 3))] if are_words else _random_text(rng)

        arguments = [[example() for _ in range(3)] if is_batch else example() for _ in range(rng.randint(1, 2))]
        options = {
            "is_split_into_words": are_words,
            "add_special_tokens": rng.random() < 0.8,
            "split_special_tokens": rng.random() < 0.2,
            "return_offsets_mapping": rng.random() < 0.6,
            "return_special_tokens_mask": True,
            "return_token_type_ids": True,
            "padding": rng.choice([False, True, "max_length"]),
            "padding_side": rng.choice(["left", "right"]),
            "truncation": rng.choice([True, True, "only_first", "only_second"][: 2 * len(arguments)]),
            "max_length": rng.randint(5, 30),
        }
        side, results = rng.choice(["left", "right"]), []
        for tok in both:
            tok.truncation_side = side
            try:
                results.append(dict(tok(*arguments, **options)))
            except Exception as error:  # the backend raises a bare Exception
                assert "truncation" in str(error).lower()
                results.append("does not fit")
        assert results[0] == results[1], (arguments, options, side)


@pytest.mark.parametrize("name", ["ja-swe32kfix", "swe-32k"])
def test_the_two_classes_agree_on_held_out_text(name):
    both = [
        cls.from_bundled(name) if name == "swe-32k" else cls(*published_files(name))
        for cls in (SWETokenizer, SWETokenizerFast)
    ]
    texts = heldout_texts("news_blog_ud.jsonl") + heldout_texts("conversation_multiparty.jsonl")[:20]
    texts += ["ｶﾞｲﾄﾞ", "ヒ゜ｳﾞ", "🇬🇧🇯🇵\r\n(^_^)m(_ _)m", "永\U000e0101"]
    native, fast = (dict(tok(texts, return_offsets_mapping=True)) for tok in both)
    assert native == fast


def test_words_and_overflow_windows(tiny_files):
    tok = SWETokenizerFast(*tiny_files["bundled"], style="bert")
    out = tok("今日éｶﾞあ")
    assert out.word_ids() == [None, 0, 1, 1, 2, 3, None]
    assert [out.char_to_token(position) for position in range(6)] == [1, 1, 2, 4, 4, 5]
    assert tok(["今日は", "あ"], is_split_into_words=True).word_ids() == [None, 0, 0, 1, None]
    windows = tok(
        "は",
        "あｶﾞいｶﾞう",
        truncation="only_second",
        max_length=7,
        stride=1,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    assert [row[3:-1] for row in windows["offset_mapping"]] == [[(0, 1), (1, 3), (3, 4)], [(3, 4), (4, 6), (6, 7)]]
    assert windows["overflow_to_sample_mapping"] == [0, 0]
    assert windows.sequence_ids(1) == [None, 0, None, 1, 1, 1, None]


def test_overflow_in_the_native_class(tiny_files):
    tok = SWETokenizer(*tiny_files["v2"])
    out = tok("abcde", truncation=True, max_length=3, stride=1, return_overflowing_tokens=True)
    assert (tok.decode(out["input_ids"]), tok.decode(out["overflowing_tokens"]), out["num_truncated_tokens"]) == (
        "abc",
        "cde",
        2,
    )
    with pytest.raises(ValueError, match="SWETokenizerFast"):
        tok("abc", "de", truncation=True, max_length=3, return_overflowing_tokens=True)


def test_empty_inputs(make):
    tok = make(style="bert")
    assert tok("")["input_ids"] == [tok.cls_token_id, tok.sep_token_id]
    assert tok([])["input_ids"] == []
    assert tok(["", ""], add_special_tokens=False)["input_ids"] == [[], []]


@pytest.mark.parametrize(
    ("text", "message"), [("あ\ud800", "D800"), (["あ", "い\udfff"], "DFFF"), (b"abc", "str"), (["あ", None], "None")]
)
def test_bad_text(make, text, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()(text)


@pytest.mark.parametrize("tensors", [None, "np"])
def test_assistant_mask_covers_whole_characters(make, tensors):
    tok = make(chat_template=CHAT)
    chat = [{"role": "user", "content": "今日は"}, {"role": "assistant", "content": "あé"}]
    assert tok.apply_chat_template(chat, tokenize=False) == "今日は<|endoftext|>あé<|endoftext|>"
    out = tok.apply_chat_template(chat, return_dict=True, return_assistant_tokens_mask=True, return_tensors=tensors)
    assert set(out) == {"input_ids", "attention_mask", "assistant_masks"}
    assert list(out["assistant_masks"][0] if tensors else out["assistant_masks"]) == [0, 0, 0, 1, 1, 1, 0]


@pytest.mark.skipif(not versions.IS_V5, reason="new in transformers 5")
def test_chat_can_keep_typed_control_tokens_as_text(make):
    tok = make(chat_template=CHAT)
    ids = tok.apply_chat_template([{"role": "user", "content": "<|endoftext|>"}], sanitize_control_tokens=True)[
        "input_ids"
    ]
    assert tok.convert_ids_to_tokens(ids) == [*"<|endoftext|>", "<|endoftext|>"]


def test_dropout_is_off_unless_asked_for(make):
    tok, text = make(), "今日は天気です" * 20
    plain = tok.encode(text)
    assert tok.encode(text, dropout=0.5, seed=1) == tok([text, text], dropout=0.5, seed=1)["input_ids"][1] != plain
    assert tok.encode(text) == plain
    tok.dropout = 0.5
    assert tok.encode(text) != tok.encode(text)
    assert tok.decode(tok.encode(text)) == text
    assert tok.encode(text, dropout=0) == plain


def test_ragged_numpy_offsets_cover_voicing_marks(make):
    rows = make("bundled")(["ｶﾞ", "ｶﾞ、ｶﾞ"], return_offsets_mapping=True, return_tensors="np")["offset_mapping"]
    assert [list(map(tuple, row)) for row in rows] == [[(0, 2)], [(0, 2), (2, 3), (3, 5)]]


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["今日は"], {"max_length": 1, "truncation": True}),
        (["あいうあいう", "あい"], {"max_length": 6, "truncation": "only_second"}),
    ],
)
def test_an_impossible_truncation_is_a_value_error(make, texts, options):
    with pytest.raises(ValueError, match="max_length"):
        make(style="bert")(*texts, **options)
