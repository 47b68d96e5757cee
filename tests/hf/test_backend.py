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
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from swe_tokenizer import SWETokenizerFast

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


REFUSED = {
    "normalizer": lambda b: setattr(
        b, "normalizer", normalizers.Sequence([normalizers.Replace("A", "あ"), b.normalizer])
    ),
    "one step in place": replace_first_step,
    "normalizer in Python": lambda b: setattr(b, "normalizer", normalizers.Normalizer.custom(Upper())),
    "pre-tokenizer": lambda b: setattr(b, "pre_tokenizer", pre_tokenizers.Whitespace()),
    "model": lambda b: setattr(b, "model", models.WordLevel({"?": 0, "今日": 1}, unk_token="?")),
    "two ids of the model": swap_two_ids,
    "the model's dropout": lambda b: setattr(b.model, "dropout", 0.5),
    "added token": lambda b: b.add_tokens(["新語"]),
    "added token that has an entry": lambda b: b.add_tokens(["日"]),
    "special token": lambda b: b.add_special_tokens(["新語"]),
}
POST_PROCESSORS = {
    "template": lambda: processors.TemplateProcessing("$A [MASK]", "$B:1 [MASK]:2 [MASK] $A", [("[MASK]", 5)]),
    "RoBERTa": lambda: processors.RobertaProcessing(("[MASK]", 5), ("[SEP]", 4)),
}


def result(tok):
    options = {"padding": True, "truncation": True, "max_length": 24, "return_token_type_ids": True}
    out = tok([TEXT, "あ"], ["は", "い"], **options)
    return dict(out), tok.encode(TEXT), out.word_ids(0), out.sequence_ids(1), tok.num_special_tokens_to_add(pair=True)


def every_form(tok, folder):
    """The tokenizer, its copies, and what each class loads from its saved folders."""
    tok.save_pretrained(folder / "ours")
    tok.save_pretrained(folder / "portable", portable=True)
    loaded = [type(tok).from_pretrained(folder / name) for name in ("ours", "portable")]
    stock = PreTrainedTokenizerFast(tokenizer_file=str(folder / "portable/tokenizer.json"), pad_token=tok.pad_token)
    return [tok, copy.deepcopy(tok), pickle.loads(pickle.dumps(tok)), *loaded, stock]


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize("name", POST_PROCESSORS)
def test_a_post_processor_is_followed_and_saved(make, name, is_held, tmp_path):
    tok = make("bundled", style="bert")
    stock = PreTrainedTokenizerFast(tokenizer_object=tok.backend_tokenizer, pad_token=tok.pad_token)
    held = tok.backend_tokenizer if is_held else None
    before = result(tok)
    (held or tok.backend_tokenizer).post_processor = POST_PROCESSORS[name]()
    stock.backend_tokenizer.post_processor = POST_PROCESSORS[name]()
    assert result(tok) == result(stock) != before
    assert [result(each) for each in every_form(tok, tmp_path)] == [result(stock)] * 6
    assert json.loads((tmp_path / "ours/tokenizer_config.json").read_bytes())["swe_format"] == 3


def test_an_end_token_from_a_post_processor_survives_and_yields_to_a_later_choice(make, tmp_path):
    tok = make("lossless")
    plain, end = tok.encode("今日"), tok.eos_token_id
    tok.backend_tokenizer.post_processor = processors.TemplateProcessing(
        "$A <|endoftext|>", special_tokens=[("<|endoftext|>", end)]
    )
    assert [each.encode("今日") for each in every_form(tok, tmp_path)] == [[*plain, end]] * 6
    assert AutoTokenizer.from_pretrained(tmp_path / "portable").encode("今日") == [*plain, end]
    assert tok.encode("今日", dropout=1.0) == [*tok.convert_tokens_to_ids(["今", "日"]), end]
    tok.add_bos_token = True
    reloaded = type(tok).from_pretrained(tmp_path / "ours", add_bos_token=True)
    assert tok.encode("今日") == reloaded.encode("今日") == [tok.bos_token_id, *plain]


def test_a_decoder_is_followed_and_saved(make, tmp_path):
    tok = make()
    tok.backend_tokenizer.decoder = decoders.Fuse()
    assert tok.convert_tokens_to_string(tok.tokenize("あ い")) == "あ<SP>い"
    assert [each.decode(each.encode("あ い")) for each in every_form(tok, tmp_path)] == ["あ<SP>い"] * 6


@pytest.mark.parametrize("edit", REFUSED)
def test_any_other_edit_is_refused_at_the_next_call_with_the_remedy(make, edit):
    tok = make("bundled")
    tok.encode(TEXT)
    REFUSED[edit](tok.backend_tokenizer)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"cannot follow the change.*portable=True"):
            tok.encode(TEXT)


@pytest.mark.parametrize("edit", REFUSED)
def test_a_late_edit_to_a_held_backend_is_never_saved_or_copied(make, edit, tmp_path):
    tok = make("bundled")
    held = tok.backend_tokenizer
    tok.encode(TEXT)
    REFUSED[edit](held)
    for use in (lambda: tok.save_pretrained(tmp_path), lambda: pickle.dumps(tok)):
        with pytest.raises(ValueError, match="cannot follow the change"):
            use()
    assert not list(tmp_path.iterdir())


def test_putting_the_backend_back_ends_the_refusal(tiny_files):
    tok = SWETokenizerFast(*tiny_files["v2"])
    ids, original = tok.encode("今日は"), copy.deepcopy(tok.backend_tokenizer)
    swap_two_ids(tok.backend_tokenizer)
    with pytest.raises(ValueError, match="change to the model"):
        tok.encode("今日は")
    tok._tokenizer = original
    assert tok.encode("今日は") == ids


def test_only_a_folder_for_bert_has_the_prefix(make, tmp_path):
    for style, prefix in ("gpt2", None), ("bert", "##"):
        make(style=style).save_pretrained(tmp_path)
        assert Tokenizer.from_file(str(tmp_path / "tokenizer.json")).model.continuing_subword_prefix == prefix


def test_reading_the_backend_changes_nothing(make, tmp_path):
    tok = make(style="bert")
    plain = tok.encode(TEXT)
    backend = tok.backend_tokenizer
    backend.enable_truncation(3)  # transformers sets these anew for each call
    backend.enable_padding(length=50)
    assert tok.encode(TEXT) == plain != tok.encode(TEXT, dropout=1.0)
    with warnings.catch_warnings(action="error"):
        tok.save_pretrained(tmp_path)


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
            ids = tok(TEXT, dropout=1e-30)["input_ids"]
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
