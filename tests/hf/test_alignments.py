"""Words and positions, which are worked out after the call that they belong to."""

import copy
import pickle
import tracemalloc

import pytest
from tokenizers import Encoding
from transformers import BatchEncoding

from support import require_module
from swe_tokenizer import SWETokenizerFast

TEXT = "今日は天気ですすももｶﾞé" * 5


def readings(out):
    rows = range(len(out["input_ids"]))
    return [(out.word_ids(row), out.sequence_ids(row), out.tokens(row), out[row].offsets, out[row].ids) for row in rows]


def test_both_classes_align(make):
    out = make("bundled", style="bert")("今日éｶﾞあ", "は")
    assert out.word_ids() == [None, 0, 1, 1, 2, 3, None, 0, None]
    assert out.sequence_ids() == [None, 0, 0, 0, 0, 0, None, 1, None]
    assert [out.char_to_token(position) for position in range(7)] == [1, 1, 2, 4, 4, 5, None]
    assert (out.token_to_chars(4), out.word_to_tokens(1), out.word_to_chars(2)) == ((3, 5), (2, 4), (3, 5))
    assert (out.char_to_token(0, sequence_index=1), out.n_sequences, out.is_fast) == (7, 2, True)
    assert isinstance(out, BatchEncoding)
    assert [type(encoding) for encoding in out.encodings] == [Encoding]


@pytest.mark.parametrize("rule_set", ["v2", "bundled", "lossless"])
def test_alignments_describe_the_ids_that_dropout_gave(make, rule_set):
    tok = make(rule_set, dropout=0.5)
    out = tok([TEXT, TEXT])
    assert out["input_ids"][0] != out["input_ids"][1]
    for row, ids in enumerate(out["input_ids"]):
        words = [out.word_to_tokens(row, word) for word in sorted(set(out.word_ids(row)))]
        sources = [TEXT[slice(*out.token_to_chars(row, start))] for start, _ in words]
        assert "".join(sources) == TEXT
        assert [tok.decode(ids[start:end]) for start, end in words] == [
            tok.decode(tok.encode(source, dropout=0)) for source in sources
        ]


def test_dropout_with_words_and_windows(tiny_files):
    tok, words = SWETokenizerFast(*tiny_files["v2"], style="bert"), ["今日は", "すもも", "天気です"] * 4
    options = {"is_split_into_words": True, "truncation": True, "max_length": 8, "return_overflowing_tokens": True}
    out, found = tok(words, dropout=0.7, **options), [""] * len(words)
    for row, ids in enumerate(out["input_ids"]):
        for id_, word in zip(ids[1:-1], out.word_ids(row)[1:-1], strict=True):
            found[word] += tok.decode(id_)
    assert found == words
    assert out["input_ids"] != tok(words, **options)["input_ids"]


def test_nothing_that_happens_after_a_call_changes_its_alignments(make):
    tok, words = make(style="bert"), [["今日は", "1円"], ["すもも"]]
    options = {"is_split_into_words": True, "padding": True, "dropout": 0.5, "seed": 1}
    expected, out = readings(tok(words, **options)), tok(words, **options)
    tok.add_tokens(["日は", "すも"])
    tok.add_special_tokens({"sep_token": "<sep>", "pad_token": "<pad>"})
    tok.do_clean_text, tok.padding_side = True, "left"
    words[0][0] = "あ"
    words.clear()
    out["input_ids"][0].clear()
    out.word_ids(0).clear()
    assert readings(out) == expected


@pytest.mark.parametrize("is_read_first", [False, True])
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda out: pickle.loads(pickle.dumps(out))])
def test_copies_and_pickles(make, duplicate, is_read_first):
    tok = make(style="bert")
    out = tok([TEXT, "あ"], ["い", "[MASK]"], dropout=0.5, padding=True, truncation=True, max_length=20)
    if is_read_first:
        readings(out)
    twin = duplicate(out)
    assert (twin, twin.n_sequences, readings(twin)) == (out, 2, readings(out))


def test_a_pickled_result_holds_no_vocabulary(cls):
    assert len(pickle.dumps(cls.from_bundled("swe-8k")(TEXT))) < 3000


def test_libraries_can_rebuild_a_result_from_its_columns(make):
    out = make()(["あ"])
    rebuilt = type(out)(dict(out))
    assert (rebuilt, rebuilt.encodings, rebuilt.is_fast) == (out, None, False)
    with pytest.raises(ValueError, match="word_ids"):
        rebuilt.word_ids()


def test_truncating_a_long_pair_takes_little_memory(make):
    tok, text = make("bundled", style="bert"), "ｶﾞ" + "あいう" * 6000
    tracemalloc.start()
    out = tok(text, text, truncation=True, max_length=128, return_offsets_mapping=True)
    assert out.token_to_chars(1) == out["offset_mapping"][1] == (0, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_spans_in_the_token_classification_pipeline(make, tmp_path):
    torch = require_module("torch")
    from transformers import BertConfig, BertForTokenClassification, pipeline

    tok = make("bundled", style="bert")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = BertForTokenClassification(BertConfig(vocab_size=len(tok), id2label={0: "B-X", 1: "O"}, **sizes))
    model.classifier.bias.data = torch.tensor([9.0, 0.0])
    model.save_pretrained(tmp_path)
    tok.save_pretrained(tmp_path)
    tagger = pipeline("token-classification", model=str(tmp_path), aggregation_strategy="simple")
    assert type(tagger.tokenizer) is type(tok)
    assert [(entity["start"], entity["end"]) for entity in tagger("今日はｶﾞ")] == [(0, 2), (2, 3), (3, 5)]


@pytest.mark.parametrize("rule_set", ["v2", "bundled", "lossless"])
@pytest.mark.parametrize("text", ["İz", "aİ", "İİあ<|endoftext|>İ"])
def test_both_halves_of_a_lowered_letter_cover_it(make, rule_set, text):
    tok = make(rule_set, do_lower_case=True)
    spans = tok(text, return_offsets_mapping=True)["offset_mapping"]
    assert spans == tok(text).encodings[0].offsets == tok.backend_tokenizer.encode(text).offsets
    assert all(start < end for start, end in spans)


def test_a_batch_from_torch_save_loads_under_the_usual_safe_globals(make, tmp_path):
    torch = require_module("torch")
    batch = make(style="bert")(["今日は", "あ"], padding=True, return_tensors="pt")
    torch.save(batch, tmp_path / "batch.pt")
    with torch.serialization.safe_globals([BatchEncoding, Encoding]):
        loaded = torch.load(tmp_path / "batch.pt", weights_only=True)
    assert loaded["input_ids"].tolist() == batch["input_ids"].tolist()
    assert (loaded.word_ids(1), loaded.tokens(0)) == (batch.word_ids(1), batch.tokens(0))
