"""backend_tokenizer: it follows the tokenizer, and the tokenizer follows what a program does to it."""

import copy
import gc
import json
import pickle
import sys
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from swe_tokenizer import SWETokenizerFast
from swe_tokenizer.hf.backend import Backend

TEXT = "今日はAB 天気です新語"


def swap_two_ids(backend):
    content = json.loads(backend.to_str())
    vocab = content["model"]["vocab"]
    vocab["今日"], vocab["は"] = vocab["は"], vocab["今日"]
    backend.model = Tokenizer.from_str(json.dumps(content)).model


def replace_first_step(backend):
    backend.normalizer[0] = normalizers.Replace("今日", "あ")


class Upper:
    def normalize(self, text):
        text.replace("天", "A")


CHANGES = {
    "normalizer": lambda b: setattr(
        b, "normalizer", normalizers.Sequence([normalizers.Replace("A", "あ"), b.normalizer])
    ),
    "one step in place": replace_first_step,
    "normalizer in Python": lambda b: setattr(b, "normalizer", normalizers.Normalizer.custom(Upper())),
    "pre-tokenizer": lambda b: setattr(b, "pre_tokenizer", pre_tokenizers.Whitespace()),
    "model": lambda b: setattr(b, "model", models.WordLevel({"?": 0, "今日": 1}, unk_token="?")),
    "two ids of the model": swap_two_ids,
    "added token": lambda b: b.add_tokens(["新語"]),
    "added token that has a row": lambda b: b.add_tokens(["日"]),
    "added token, through the class": lambda b: Tokenizer.add_tokens(b, ["新語"]),
    "special token": lambda b: b.add_special_tokens(["新語"]),
    "template": lambda b: setattr(
        b, "post_processor", processors.TemplateProcessing("$A [X]", "$B:1 [X]:2 [X] $A", [("[X]", 5)])
    ),
    "RoBERTa": lambda b: setattr(b, "post_processor", processors.RobertaProcessing(("[X]", 5), ("[Y]", 6))),
}


def result(tok):
    options = {"padding": True, "truncation": True, "max_length": 24, "return_token_type_ids": True}
    out = tok([TEXT, "あ"], ["は", "い"], **options)
    return dict(out), tok.encode(TEXT), out.word_ids(0), out.sequence_ids(1), tok.num_special_tokens_to_add(pair=True)


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_takes_effect(make, change, is_held):
    tok = make("bundled", style="bert")
    stock = PreTrainedTokenizerFast(tokenizer_object=tok.backend_tokenizer, pad_token=tok.pad_token)
    stock.backend_tokenizer.model.continuing_subword_prefix = None  # ours drops it where it would be used
    held = tok.backend_tokenizer if is_held else None
    before = result(tok)
    CHANGES[change](held or tok.backend_tokenizer)
    CHANGES[change](stock.backend_tokenizer)
    assert result(tok) == result(tok) == result(stock) != before


def test_a_new_model_or_backend_takes_effect(tiny_files):
    tok = SWETokenizerFast(*tiny_files["v2"])
    ids, original = tok.encode("今日は"), copy.deepcopy(tok.backend_tokenizer)
    swap_two_ids(tok.backend_tokenizer)
    assert (tok.encode("今日は"), tok.decode(ids[::-1])) == (ids[::-1], "今日は")
    tok._tokenizer = original
    assert tok.encode("今日は") == ids
    assert tok.encode("今日は", dropout=1.0) != ids
    CHANGES["model"](tok._tokenizer)
    assert tok.encode("今日は") == [1, 0]


@pytest.mark.parametrize(
    "change",
    [lambda b: setattr(b, "pre_tokenizer", pre_tokenizers.Digits()), lambda b: setattr(b.model, "dropout", 0.5)],
)
def test_a_model_that_cuts_words_itself_adds_no_prefix(make, change):
    tok = make("lossless")
    change(tok.backend_tokenizer)
    tok.backend_tokenizer.encode(TEXT)  # which the model remembers
    assert [each.decode(each.encode(TEXT)) for each in with_copies(tok)] == [TEXT] * 3


def test_only_a_folder_for_bert_has_the_prefix(make, tmp_path):
    for style, prefix in ("gpt2", None), ("bert", "##"):
        make(style=style).save_pretrained(tmp_path)
        assert Tokenizer.from_file(str(tmp_path / "tokenizer.json")).model.continuing_subword_prefix == prefix


def test_two_tokenizers_given_one_backend_each_hear_of_their_own_tokens(tiny_files):
    first, second = (SWETokenizerFast(*tiny_files["bundled"]) for _ in range(2))
    second._tokenizer = first.backend_tokenizer
    for tok in first, second:
        assert len(tok.encode("今日")) == 1
        tok.backend_tokenizer.add_tokens(["日"])
        assert len(tok.encode("今日")) == 2


def test_a_decoder_takes_effect(make):
    tok = make()
    tok.backend_tokenizer.decoder = decoders.Fuse()
    assert tok.decode(tok.encode("あ い")) == tok.convert_tokens_to_string(tok.tokenize("あ い")) == "あ<SP>い"


def test_a_token_added_to_the_backend_is_the_tokenizers_too(make):
    tok = make()
    size = len(tok)
    tok.backend_tokenizer.add_tokens(["新語"])
    assert (len(tok), tok.convert_tokens_to_ids("新語"), tok.decode([size])) == (size + 1, size, "新語")
    assert tok.add_tokens("別語") == 1
    assert tok.encode("新語別語") == [size, size + 1]


def test_reading_the_backend_changes_nothing(make, tmp_path):
    tok = make(style="bert")
    plain = tok.encode(TEXT)
    backend = tok.backend_tokenizer
    backend.enable_truncation(3)  # transformers sets these anew for each call
    backend.enable_padding(length=50)
    assert tok.encode(TEXT) == plain != tok.encode(TEXT, dropout=1.0)
    with warnings.catch_warnings(action="error"):
        tok.save_pretrained(tmp_path)


def test_the_backend_is_compared_only_while_it_can_change(make, monkeypatch):
    tok, comparisons, look = make(), [], Backend.look
    tok("あ")
    monkeypatch.setattr(Backend, "look", lambda *given, **named: comparisons.append(look(*given, **named)))

    def count_in_three_calls():
        comparisons.clear()
        for _ in range(3):
            tok("あ")
        return len(comparisons)

    assert count_in_three_calls() == 0
    backend = tok.backend_tokenizer
    assert count_in_three_calls() == 3
    del backend
    assert count_in_three_calls() == 1


def with_copies(tok):
    return tok, copy.deepcopy(tok), pickle.loads(pickle.dumps(tok))


@pytest.mark.parametrize("change", [name for name in CHANGES if "Python" not in name])
def test_a_late_change_to_a_held_backend_is_the_same_in_copies(make, change):
    tok = make("bundled", style="bert")
    tok.add_tokens([f"<{number}>" for number in range(300)])
    held = tok.backend_tokenizer
    for _ in range(12):
        before = result(tok)
    CHANGES[change](held)
    after = result(tok)
    assert [result(each) for each in with_copies(tok)] == [after] * 3 != [before] * 3


def test_a_missed_change_is_the_same_in_copies(make):
    tok = make("bundled")
    normalizer = tok.backend_tokenizer.normalizer
    before = tok.encode(TEXT)
    normalizer[0] = normalizers.Replace("今日", "あ")
    assert tok.encode(TEXT) == before
    assert [each.encode(TEXT) for each in with_copies(tok)] == [tok.backend_tokenizer.encode(TEXT).ids] * 3
    assert tok.encode(TEXT) != before


def test_new_flags_on_a_held_backend_take_effect(make):
    tok = make()
    tok.add_tokens("新語")
    held = tok.backend_tokenizer
    assert (len(tok.encode(" 新語")), tok.swe_runs_on_backend) == (2, False)
    held.add_tokens([AddedToken("新語", lstrip=True, normalized=False)])
    assert (len(tok.encode(" 新語")), tok.swe_runs_on_backend) == (1, True)
    tok.add_tokens(AddedToken("新語", lstrip=True))
    assert (len(tok.encode(" 新語")), tok.swe_runs_on_backend) == (1, False)


def test_a_held_backend_does_not_list_its_tokens_for_each_call(make):
    tok = make()
    held = tok.backend_tokenizer
    tok("あ")
    held.get_added_tokens_decoder = None  # calling it would fail
    assert tok.encode("あ") == held.encode("あ").ids


def test_the_backend_outlives_its_tokenizer(make):
    tok = make()
    backend, gone, size = tok.backend_tokenizer, weakref.ref(tok), len(tok)
    del tok
    gc.collect()
    assert (gone(), backend.add_tokens(["新語"]), backend.encode("新語").ids) == (None, 1, [size])


@pytest.mark.parametrize("is_held", [False, True])
def test_adding_tokens_while_other_threads_call(make, is_held):
    tok = make(style="bert")
    held = tok.backend_tokenizer if is_held else None
    expected = tok.encode(TEXT)[:-1]
    is_done = threading.Event()

    def keep_calling():
        while not is_done.is_set():
            ids = tok(TEXT, dropout=1e-30)["input_ids"]  # refused if the backend seems changed
            assert ids[:-1] == expected
            assert tok.decode(ids[-1:], skip_special_tokens=True) == ""
            assert len(tok.get_vocab()) <= len(tok)
            assert tok.backend_tokenizer

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(keep_calling) for _ in range(2)]
        try:
            for number in range(60):
                tok.add_tokens([f"<{number}.{each}>" for each in range(5)])
                tok.add_special_tokens({"sep_token": f"<sep{number}>"})
        finally:
            is_done.set()
            sys.setswitchinterval(interval)
        for call in calls:
            call.result()
    assert tok.encode("<59.4>") == (held or tok.backend_tokenizer).encode("<59.4>").ids


def test_a_held_backend_follows_the_tokenizer(make):
    tok, text = make(style="bert"), "A新語1円"
    backend = tok.backend_tokenizer
    tok.add_tokens("新語")
    assert backend.token_to_id("新語") == len(tok) - 1
    tok.add_special_tokens({"sep_token": "<sep>"})
    tok.do_clean_text = tok.do_lower_case = True
    assert tok(text, dropout=0.1).tokens() == backend.encode(text).tokens == ["[CLS]", "a", "新語", "<PRICE>", "<sep>"]


def test_a_changed_backend_keeps_whole_offsets_and_is_copied(make):
    tok = make("bundled")
    CHANGES["normalizer"](tok.backend_tokenizer)
    for each in (tok, copy.deepcopy(tok), pickle.loads(pickle.dumps(tok))):
        out = each("ｶﾞAｶﾞ", return_offsets_mapping=True)
        assert (out.tokens()[1], out["offset_mapping"]) == ("あ", [(0, 2), (2, 3), (3, 5)])


def test_dropout_goes_with_a_new_template_but_not_with_new_splitting(make, tmp_path):
    tok = make("bundled")
    CHANGES["template"](tok.backend_tokenizer)
    assert tok.encode("今日", dropout=1.0) == [*tok.convert_tokens_to_ids(["今", "日"]), 5]
    CHANGES["normalizer"](tok.backend_tokenizer)
    with pytest.raises(ValueError, match=r"dropout needs the native encoder.*normalizer"):
        tok("今日", dropout=0.1)
    with pytest.warns(UserWarning, match="normalizer and post-processor .* not saved"):
        tok.save_pretrained(tmp_path)


@pytest.mark.parametrize("rule_set", ["v2", "bundled", "lossless"])
def test_lower_case_as_sentence_transformers_asks_for_it(make, rule_set):
    """It puts a Lowercase before the normalizer, or else sets the attribute."""
    text = "ABC ΟΔΟΣ İÉ<|endoftext|><|ENDOFTEXT|>"
    by_backend, by_attribute = make(rule_set), make(rule_set)
    backend = by_backend.backend_tokenizer
    original = backend.normalizer
    backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), original])
    expected = backend.encode(text).ids
    by_attribute.do_lower_case = True
    assert by_backend.encode(text) == by_attribute.encode(text) == expected != make(rule_set).encode(text)
    assert by_backend.do_lower_case
    assert by_backend("İあ", dropout=0.1, return_offsets_mapping=True)["offset_mapping"][-1] == (1, 2)
    backend.normalizer = original
    assert (by_backend.do_lower_case, by_backend.encode(text)) == (False, make(rule_set).encode(text))
