"""Calling a tokenizer: frames, padding, truncation, offsets, chat templates and dropout."""

import copy
import inspect

import pytest
from transformers import ByT5Tokenizer, PreTrainedTokenizerBase

from support import heldout_texts, published_files, require_module
from swe_tokenizer import SWETokenizer, SWETokenizerFast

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


@pytest.mark.parametrize("name", ["ja-swe32kfix", "swe-32k", "swe-lossless-32k"])
def test_calls_agree_with_the_encoder_and_the_backend_on_held_out_text(name):
    tok = SWETokenizerFast(*published_files(name)) if name.startswith("ja-") else SWETokenizerFast.from_bundled(name)
    texts = heldout_texts("news_blog_ud.jsonl") + heldout_texts("conversation_multiparty.jsonl")[:20]
    texts += ["ｶﾞｲﾄﾞ", "ヒ゜ｳﾞ", "🇬🇧🇯🇵\r\n(^_^)m(_ _)m", "永\U000e0101"]
    out = tok(texts, return_offsets_mapping=True)
    assert list(zip(out["input_ids"], out["offset_mapping"], strict=True)) == [
        tok.swe_encoder.encode_with_offsets(text) for text in texts
    ]
    stock = tok.backend_tokenizer.encode_batch(texts)
    assert [(ids, out.word_ids(row)) for row, ids in enumerate(out["input_ids"])] == [
        (encoding.ids, encoding.word_ids) for encoding in stock
    ]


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


def test_empty_examples_keep_their_numbers_among_windows(tiny_files):
    out = SWETokenizerFast(*tiny_files["v2"])(["", "", "abc", ""], max_length=2, return_overflowing_tokens=True)
    assert out["overflow_to_sample_mapping"] == [0, 1, 2, 2, 3]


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


def test_a_question_answering_recipe_is_told_which_class_to_use(tiny_files):
    options = {"truncation": "only_second", "max_length": 6, "stride": 1, "return_overflowing_tokens": True}
    tok = SWETokenizer(*tiny_files["v2"], style="bert")
    out = tok(["あ"], ["abcde"], **options)
    recipes = [
        lambda: out.pop("overflow_to_sample_mapping"),
        lambda: out["overflow_to_sample_mapping"],
        lambda: out.sequence_ids(1),
        lambda: tok(["あ"], ["abcde"], **options, padding=True, return_tensors="np"),
    ]
    for recipe in recipes:
        with pytest.raises((LookupError, ValueError), match="SWETokenizerFast"):
            recipe()
    assert out.pop("overflow_to_sample_mapping", None) is None
    assert out[:1]["input_ids"] == out["input_ids"]


def test_length_counts_padding_as_in_the_class_of_the_same_kind(tiny_files):
    native, fast = (cls(*tiny_files["v2"]) for cls in (SWETokenizer, SWETokenizerFast))
    options = {"padding": "max_length", "max_length": 5, "return_length": True}
    stock = ByT5Tokenizer()
    for text, length in ((["a", "abc"], [1, 3]), ("a", 5)):
        assert native(text, **options)["length"] == stock(text, add_special_tokens=False, **options)["length"] == length
    assert (fast(["a", "abc"], **options)["length"], fast("a", **options)["length"]) == ([5, 5], [5])


def test_targets_and_positional_arguments(make):
    tok = make(style="bert")
    assert tok("あ", text_target="いう")["labels"] == tok(text_target="いう")["input_ids"] == tok.encode("いう")
    assert tok("あいう", None, None, None, False, False, True, 2)["input_ids"] == tok.encode("あい", None, False)
    with pytest.raises(ValueError, match="text"):
        tok()
    with pytest.warns(UserWarning, match="drop_out"):
        tok("あ", drop_out=0.1)


def test_every_setting_takes_effect_after_a_call(make):
    tok, text = make(), "Abc100円<|endoftext|>"
    options = {"truncation": True, "padding": "max_length"}
    changes = [
        lambda: setattr(tok, "model_max_length", 30),
        lambda: setattr(tok, "padding_side", "left"),
        lambda: setattr(tok, "pad_token", tok.eos_token),
        lambda: setattr(tok, "add_bos_token", True),
        lambda: setattr(tok, "bos_token_id", tok.eos_token_id),
        lambda: setattr(tok, "do_clean_text", True),
        lambda: setattr(tok, "do_lower_case", True),
        lambda: setattr(tok, "split_special_tokens", True),
        lambda: tok.add_tokens("bc"),
        lambda: tok.model_input_names.append("token_type_ids"),
        lambda: setattr(tok, "model_max_length", 5),
        lambda: setattr(tok, "truncation_side", "left"),
    ]
    for number, change in enumerate(changes):
        before = dict(tok(text, **options))
        change()
        assert dict(tok(text, **options)) == dict(copy.deepcopy(tok)(text, **options)) != before, number


def test_a_text_longer_than_the_model_takes_is_warned_of(make):
    tok = make(style="bert", model_max_length=5)
    tok(["abc", "abc"])
    assert not tok.deprecation_warnings
    tok("abcd")
    assert list(tok.deprecation_warnings) == ["sequence-length-is-longer-than-the-specified-maximum"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_length": -1, "truncation": True}, "max_length"),
        ({"max_length": 2, "truncation": True, "stride": -1}, "stride"),
        ({"padding": True, "padding_side": "top"}, "'top'"),
        ({"padding": True, "pad_to_multiple_of": 1.5}, "pad_to_multiple_of"),
        ({"dropout": 2}, "dropout"),
        ({"dropout": False}, "dropout"),
        ({"return_tensors": "xx"}, "xx"),
    ],
)
def test_bad_arguments(make, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()("あいう", **options)


def test_init_kwargs_make_the_same_tokenizer(make, cls):
    tok = make("bundled", style="bert", do_clean_text=True, dropout=0.25, token_strings="text", do_lower_case=True)
    twin = cls(**tok.init_kwargs)
    assert (twin.style, twin.dropout, twin.token_strings) == ("bert", 0.25, "text")
    assert twin.tokenize("A 1円", dropout=0) == tok.tokenize("A 1円", dropout=0) == ["a", " ", "<PRICE>"]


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


@pytest.mark.skipif(
    "sanitize_control_tokens" not in inspect.signature(PreTrainedTokenizerBase.apply_chat_template).parameters,
    reason="only later versions of transformers 5 have it",
)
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


def test_the_zero_shot_pipeline_takes_a_hypothesis_that_leaves_no_room(make):
    require_module("torch")
    from transformers import BertConfig, BertForSequenceClassification, pipeline

    tok = make(style="bert", model_max_length=8)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    labels = {"id2label": {0: "contradiction", 1: "entailment"}, "label2id": {"contradiction": 0, "entailment": 1}}
    model = BertForSequenceClassification(BertConfig(vocab_size=len(tok), **labels, **sizes))
    classifier = pipeline("zero-shot-classification", model, tokenizer=tok)
    assert sorted(classifier("今日は", ["あ", "い"])["labels"]) == ["あ", "い"]
