import copy
import math
import os
import pickle
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import swe_tokenizer
from support import TINY_EMOJI, make_encoder, require, tiny_rows
from swe_tokenizer import SWEEncoder, SWEEncoder_ja, matcher


def pieces(encoder, text, **options):
    return " ".join(encoder.vocabulary.tokens[id_] for id_ in encoder.encode(text, **options))


def test_the_backend_is_native():
    require(swe_tokenizer.BACKEND == "native", "needs the C matcher")
    assert type(make_encoder(tiny_rows())._matcher).__name__ == "NativeMatcher"


@pytest.mark.parametrize(
    ("rule_set", "text", "expected"),
    [
        ("v2", "慶應𢙎応慶応", "慶応 慶応 慶応"),
        ("v2", " \u3000\r\n\n\r\t—", "<SP> <SP> <BR> <BR> <BR> <TAB> ー"),
        ("v2", "<SP><|byte65|><S", "<SP> <0x41> < S"),
        ("v2", "🇬🇧🇯🇵", "<0xF0> <0x9F> <0x87> <0xAC> <|emoji2|> <0xF0> <0x9F> <0x87> <0xB5>"),
        ("v2", "m(_ _)m", "m ( _ <SP> _ ) m"),
        ("v2", "¡⊕─é", "<KIGOU> <U2000U2BFF> <U2000U2BFF> <0xC3> <0xA9>"),
        ("v1", "すもも¡", "す もも <0xC2> <0xA1>"),
        ("bundled", "慶應𢙎応慶\U000e0100應\ufe00", "慶応 慶応 慶応"),
        ("bundled", "ｶﾞｲﾄﾞカ\u3099イト\u3099", "ガイド ガイド"),
        ("bundled", "<SP>[MASK]", "< S P > [MASK]"),
        ("bundled", "🇬🇧🇯🇵m(_ _)m", "<|emoji2|> <|emoji2|> <|emoji3|>"),
        ("bundled", "¡⊕──\r\n", "<KIGOU> <U2000U2BFF> <BLOCK> <BLOCK> <BR>"),
    ],
)
def test_examples(backend, rule_set, text, expected):
    assert pieces(make_encoder(tiny_rows(rule_set)), text) == expected


def test_smallest_id_wins_under_v2_and_longest_under_v1(backend):
    assert pieces(make_encoder([*tiny_rows(), "かが"]), "かが") == "か が"
    assert pieces(make_encoder([*tiny_rows("v1"), "かが"]), "かが") == "かが"


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled"])
def test_control_tokens(backend, rule_set):
    encoder = make_encoder([*tiny_rows(rule_set), "[CTRL]"])
    assert pieces(encoder, "<|endoftext|>[CTRL]") == "<|endoftext|> [CTRL]"
    assert pieces(encoder, "<|endoftext|>[CTRL]", split_special_tokens=True) == " ".join("<|endoftext|>[CTRL]")


def test_decoding(backend):
    encoder = make_encoder(tiny_rows())
    ids = encoder.vocabulary.ids
    names = ["慶應", "<SP>", "<|emoji3|>", "<BLOCK>", "<URL>", "<|byte227|>", "<|byte129|>", "あ", "<|byte65|>"]
    assert encoder.decode([ids[name] for name in names]) == "慶応 (^_^)▀<URL>\ufffdあA"
    for kind in (tuple, iter, np.array, lambda ids: list(np.array(ids))):
        assert encoder.decode(kind([ids["あ"]])) == "あ"


def test_normalize():
    assert make_encoder(tiny_rows("bundled")).normalize("ｶﾞ 應\ufe00\r\n😀") == "ガ 応\r\n😀"


def test_long_texts_and_large_batches_equal_their_parts():
    encoder, line = make_encoder(tiny_rows()), "今日は100円 é🇯🇵\r\n"
    for clean in (False, True):
        ids = encoder.encode(line, clean=clean)
        array = encoder.encode_to_numpy(line * 30_000, clean=clean)
        assert (array.dtype, array.flags.writeable, array.tolist()) == (np.int32, True, ids * 30_000)
    texts = [f"{n}{line}" * 10 for n in range(5000)]
    assert encoder.encode_batch(iter(texts), num_threads=2) == list(map(encoder.encode, texts))
    assert encoder.encode_batch([]) == []
    assert encoder.encode_to_numpy("").tolist() == []


def test_threads_share_one_encoder():
    encoder = make_encoder(tiny_rows())
    texts = [f"今日は{n}😀" * 1000 for n in range(50)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(encoder.encode, texts)) == list(map(encoder.encode, texts))


@pytest.mark.parametrize("rate", [0.1, 0.5, 1.0])
def test_dropout_has_the_documented_distribution(backend, rate):
    encoder = make_encoder(["かきく", "かき", *tiny_rows()])
    counts = Counter(encoder.encode("かきく。" * 10_000, dropout=rate, seed=0))
    shares = [counts[encoder.vocabulary.ids[name]] / 10_000 for name in ("かきく", "かき", "か")]
    assert shares == pytest.approx([1 - rate, rate * math.e / (math.e + 1), rate / (math.e + 1)], abs=0.015)


def test_dropout_seeds():
    encoder, text = make_encoder(tiny_rows()), "今日は天気です" * 30
    assert encoder.encode(text, dropout=0.5, seed=1) == encoder.encode(text, dropout=0.5, seed=np.int64(1))
    assert encoder.encode(text, dropout=0.5, seed=1) != encoder.encode(text, dropout=0.5, seed=2)
    assert len({encoder.encode(f"今日{n}", dropout=0.5, seed=1)[0] for n in range(30)}) == 2
    random.seed(0)
    first, second = encoder.encode_batch([text, text], dropout=0.5)
    random.seed(0)
    assert encoder.encode(text, dropout=0.5) == first != second
    assert encoder.decode(first) == text


@pytest.mark.parametrize("call", ["encode", "encode_to_numpy", "encode_with_offsets", "encode_batch"])
@pytest.mark.parametrize(
    ("text", "options", "error", "message"),
    [
        ("あ\ud83d", {}, ValueError, r"U\+D83D\) at index 1"),
        ("あ\ud800", {"clean": True}, ValueError, r"U\+D800"),
        ("\udfff", {"dropout": 0.5, "seed": 1}, ValueError, r"U\+DFFF"),
        (b"abc", {}, TypeError, "bytes b'abc'"),
        (None, {"clean": True}, TypeError, "None"),
        ("あ", {"dropout": 1.5}, ValueError, "1.5"),
        ("あ", {"dropout": -0.1}, ValueError, "-0.1"),
        ("あ", {"dropout": math.nan}, ValueError, "nan"),
        ("あ", {"dropout": 10**400}, ValueError, "1000"),
        ("あ", {"dropout": "0.1"}, TypeError, "'0.1'"),
        ("あ", {"dropout": 0.1, "seed": "x"}, TypeError, "'x'"),
    ],
)
def test_bad_arguments(backend, call, text, options, error, message):
    with pytest.raises(error, match=message):
        getattr(make_encoder(tiny_rows()), call)([text] if call == "encode_batch" else text, **options)


@pytest.mark.parametrize(
    ("ids", "error", "message"),
    [
        ([0, -1], ValueError, "id -1 at position 1"),
        ([len(tiny_rows())], ValueError, f"id {len(tiny_rows())} "),
        ([2**80], ValueError, str(2**80)),
        (np.array([-100]), ValueError, "-100"),
        ([1.0], TypeError, "1.0"),
        ([[1]], TypeError, r"\[1\]"),
        ("12", TypeError, "'12'"),
        (b"12", TypeError, "b'12'"),
        (3, TypeError, "3"),
    ],
)
def test_bad_ids(backend, ids, error, message):
    with pytest.raises(error, match=message):
        make_encoder(tiny_rows()).decode(ids)


def test_one_text_is_no_batch():
    with pytest.raises(TypeError, match="list of texts"):
        make_encoder(tiny_rows()).encode_batch("今日")


def test_pickle_keeps_the_options():
    encoder = make_encoder(tiny_rows(), compat="gpt_neox_japanese")
    restored = pickle.loads(pickle.dumps(encoder))
    assert pieces(restored, "慶應,") == "慶応 <0x2C>"
    assert restored.checksum == encoder.checksum != make_encoder(tiny_rows()).checksum
    assert copy.deepcopy(encoder) is encoder


def test_the_original_class():
    old = SWEEncoder_ja([*tiny_rows(), ""], TINY_EMOJI)
    assert len(old) == len(old.bpe) == len(tiny_rows())
    assert old.bpe[old.swe["慶應"]] == ["慶応", "慶應", "𢙎応"]
    assert old.decode(old.encode("あ\n1円", True), breakline="<br>") == "あ<br><PRICE>"
    assert old.decode(np.array([old.swe["<|byte195|>"], old.swe["<BR>"], old.swe["<|byte169|>"]]), "") == "\ufffd\ufffd"
    assert old.clean_text("a@b.jp です") == "<EMAIL> です"
    runs = []
    for seed in (0, 0, 1):
        np.random.seed(seed)
        runs.append(old.encode("今日は天気" * 30, bpe_dropout_rate=0.5))
    assert runs[0] == runs[1] != runs[2]


def test_unknown_names_list_the_known():
    with pytest.raises(ValueError, match=r"swe-32k.*SWEEncoder\.published"):
        SWEEncoder.bundled("ja-swe32k")
    with pytest.raises(ValueError, match="ja-swe32kfix"):
        SWEEncoder.published("../x")


def test_missing_extension_warns_once(monkeypatch, recwarn):
    monkeypatch.setattr(matcher, "BACKEND", "python")
    monkeypatch.setattr(matcher, "_import_error", ImportError("no _native"))
    matcher._warn_once.cache_clear()
    assert [pieces(make_encoder(tiny_rows()), "今日") for _ in range(2)] == ["今日"] * 2
    assert ["C compiler" in str(warning.message) for warning in recwarn] == [True]


def test_importing_the_encoder_is_light():
    script = "import sys, swe_tokenizer as s; s.SWEEncoder.bundled().encode('あ'); "
    script += "print(s.BACKEND, {'numpy', 'transformers'} & {*sys.modules})"
    environment = os.environ | {"SWE_TOKENIZER_BACKEND": "python"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "python set()\n"
