"""Copies, threads and other processes."""

import copy
import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from tokenizers import processors

from support import published_files, require_module
from swe_tokenizer import SWETokenizer

END = "<|endoftext|>"
TEXT = "今日は天気です新語 é"


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda tok: pickle.loads(pickle.dumps(tok))], ids=["deepcopy", "pickle"]
)
def test_copies_are_equal_and_independent(make, duplicate):
    tok = make(style="bert")
    tok.add_tokens(["新語"])
    twin = duplicate(tok)
    assert twin(TEXT) == tok(TEXT)
    twin.add_tokens(["は天"])
    assert (len(twin), "は天" in twin.tokenize(TEXT), "は天" in tok.tokenize(TEXT)) == (len(tok) + 1, True, False)


def test_pickle_is_small_and_unchanged_by_use(cls):
    tok = cls(*published_files("ja-swe32k"))
    before = pickle.dumps(tok)
    tok.decode(tok.encode(TEXT, do_clean_text=True))
    tok.get_vocab()
    tok.backend_tokenizer.to_str()
    tok([TEXT], padding=True, truncation=True, max_length=4).word_ids()
    assert pickle.dumps(tok) == before
    assert len(before) < 600_000


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_other_processes(make, method):
    tok = make()
    tok([TEXT * 100] * 1000)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(tok.encode, [TEXT]) == [tok.encode(TEXT)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("is_backend_changed", [False, True])
def test_fork_while_another_thread_is_in_a_call(make, is_backend_changed):
    tok = make(style="bert")
    if is_backend_changed:
        tok.backend_tokenizer.post_processor = with_end_token(tok)
    expected = tok.encode(TEXT)[:3]
    is_done = threading.Event()

    def keep_calling():
        while not is_done.is_set():
            tok([TEXT * 50] * 20, truncation=True, max_length=50).word_ids(0)
            tok.swe_encoder.encode_batch([TEXT * 50] * 20)

    def child():
        ids = tok(TEXT, truncation=True, max_length=4, padding=True, split_special_tokens=True)["input_ids"]
        sys.exit(ids[:3] != expected or not gc.isenabled())

    with ThreadPoolExecutor(1) as pool:
        calls = pool.submit(keep_calling)
        try:
            for _ in range(8):
                process = multiprocessing.get_context("fork").Process(target=child)
                process.start()
                process.join(30)
                code = process.exitcode
                process.kill()
                assert code == 0
        finally:
            is_done.set()
        calls.result()


def test_threads_with_different_options(make):
    tok = make()
    lengths = [n % 7 + 1 for n in range(400)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: tok([TEXT * 30] * 2, truncation=True, max_length=n)["input_ids"][0], lengths))
    assert results == [tok.encode(TEXT)[:n] for n in lengths]


def with_end_token(tok):
    return processors.TemplateProcessing(f"$A {END}", special_tokens=[(END, tok.convert_tokens_to_ids(END))])


def test_fingerprint_follows_a_change_to_the_backend_before_any_call(make):
    hasher = require_module("datasets.fingerprint").Hasher
    tok = make()
    before, ids = hasher.hash(tok), tok.encode("今日 は")
    tok.backend_tokenizer.post_processor = with_end_token(tok)
    assert hasher.hash(tok) != before
    assert tok.encode("今日 は") != ids


def test_fingerprint_is_the_same_in_every_process(tiny_files):
    require_module("datasets")
    script = (
        "import sys; from datasets.fingerprint import Hasher\n"
        "from swe_tokenizer import SWETokenizer, SWETokenizerFast\n"
        "for cls in SWETokenizer, SWETokenizerFast:\n"
        "    for style in 'gpt2', 'bert':\n"
        "        tok = cls(sys.argv[1], style=style); before = Hasher.hash(tok)\n"
        "        tok.backend_tokenizer.to_str()\n"
        "        tok.decode(tok(['あ', 'い'])['input_ids'][0]); print(before, Hasher.hash(tok))\n"
    )
    runs = [
        subprocess.run(
            [sys.executable, "-c", script, tiny_files["v2"][0]],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        ).stdout.split()
        for seed in "12"
    ]
    assert runs[0] == runs[1]
    assert runs[0][::2] == runs[0][1::2]
    assert len(set(runs[0])) == 4


def test_datasets_map_in_other_processes(make):
    datasets = require_module("datasets")
    tok = make()
    tok(TEXT)
    tok.backend_tokenizer.post_processor = with_end_token(tok)  # no call has seen this yet
    mapped = datasets.Dataset.from_dict({"text": [TEXT] * 2}).map(lambda row: tok(row["text"]), num_proc=2)
    assert list(mapped["input_ids"]) == [tok.encode(TEXT)] * 2
    assert tok.encode(TEXT)[-1] == tok.convert_tokens_to_ids(END)


def test_dropout_differs_between_workers_and_follows_the_seed(tiny_files):
    torch = require_module("torch")
    tok = SWETokenizer(*tiny_files["v2"], dropout=0.5)

    def epochs():
        torch.manual_seed(0)
        loader = torch.utils.data.DataLoader([TEXT * 20] * 2, num_workers=2, collate_fn=tok)
        return [tuple(batch["input_ids"][0]) for _ in range(2) for batch in loader]

    first = epochs()
    assert len(set(first)) == 4
    assert epochs() == first
