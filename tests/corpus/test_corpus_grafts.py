"""A corpus of a grafted tokenizer has the ids that AutoTokenizer gives."""

import json
import pickle
import shutil

import pytest
from corpus_support import call, contents, interrupt_at, json_lines, sample_texts, stored_ids, write

from support import require_module
from swe_tokenizer.corpus import encode_corpus, read_corpus
from swe_tokenizer.corpus.formats.ids import BatchEncoder

transformers = require_module("transformers")
from graft_hosts import SMALL, grafted  # noqa: E402

TEXTS = [*sample_texts(80), "the cat<|end|></s><|turn|><tool> sat 2024", "", " 今日は"]


@pytest.fixture(params=SMALL)
def folder(request):
    return grafted(request.param).folder


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "a.jsonl", json_lines(TEXTS))


def ids_of(folder, texts, *, split_special_tokens=True):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    batch = tokenizer(texts, add_special_tokens=False, split_special_tokens=split_special_tokens)
    return [[*ids, tokenizer.eos_token_id] for ids in batch["input_ids"]]


@pytest.mark.parametrize(("workers", "typed"), [(1, True), (2, False)])
def test_encode_then_decode(tmp_path, small_blocks, source, folder, workers, typed):
    options = ["--vocab", folder, "--workers", workers, "-q", *["--control-tokens"] * typed]
    assert call("encode", source, "-o", tmp_path / "a.bin", *options).exit_code == 0
    expected = ids_of(folder, TEXTS, split_special_tokens=not typed)
    assert stored_ids(tmp_path / "a.bin") == expected != ids_of(folder, TEXTS, split_special_tokens=typed)

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    lines = call("decode", tmp_path / "a.bin", "--json", "--vocab", folder).stdout_bytes.splitlines()
    texts = [tokenizer.decode(ids[:-1], clean_up_tokenization_spaces=False) for ids in expected]
    assert [json.loads(line)["text"] for line in lines] == texts
    assert call("decode", "--vocab", folder, *ids_of(folder, ["今日は"])[0][:-1]).stdout == "今日は\n"


def test_a_tokenizer_gives_the_bytes_of_its_folder_whatever_it_was_last_asked(tmp_path, source, folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer(TEXTS, truncation=True, max_length=3)
    manifest = encode_corpus(source, tmp_path / "call" / "a.bin", tokenizer)
    call("encode", source, "-o", tmp_path / "command" / "a.bin", "--vocab", folder)
    assert contents(tmp_path / "call") == contents(tmp_path / "command")
    assert (manifest["version"], manifest["end_id"]) == (3, tokenizer.eos_token_id)


def test_another_tokenizer_is_refused_when_reading(tmp_path, source, encoder):
    host, tokenizer, folder, _ = grafted("byte-level")
    encode_corpus(source, tmp_path / "graft.bin", tokenizer)
    encode_corpus(source, tmp_path / "ours.bin", encoder)
    for name, other in [("graft.bin", host), ("graft.bin", encoder), ("ours.bin", tokenizer)]:
        with pytest.raises(ValueError, match="was encoded with another"):
            read_corpus(tmp_path / name, other)
    assert stored_ids(tmp_path / "graft.bin", tokenizer) == ids_of(folder, TEXTS)


def test_a_run_resumes_only_with_the_same_tokenizer(tmp_path, small_blocks, monkeypatch, source):
    folder = grafted("byte-level").folder
    done = interrupt_at(monkeypatch, 2)
    arguments = ["encode", source, "-o", tmp_path / "a.bin", "--workers=1", "--vocab"]
    assert call(*arguments, folder).exit_code == 130
    changed = shutil.copytree(folder, tmp_path / "changed") / "tokenizer.json"
    write(changed, json.dumps(json.loads(changed.read_bytes()) | {"normalizer": {"type": "NFKC"}}))
    assert "the vocabulary changed" in call(*arguments, changed.parent).stderr
    assert call(*arguments, folder).exit_code == 0
    assert done[:3] == [0, 1, 2]
    assert stored_ids(tmp_path / "a.bin") == ids_of(folder, TEXTS)


def test_a_large_text_is_cut_only_where_no_id_changes(tmp_path, small_blocks):
    _, tokenizer, folder, _ = grafted("byte-level")
    text = "\n".join(sample_texts(600))  # past the limit for one part
    encode_corpus(write(tmp_path / "a.txt", text), tmp_path / "a.bin", tokenizer, workers=1)
    assert stored_ids(tmp_path / "a.bin") == ids_of(folder, [text])


def test_a_tokenizer_that_puts_a_space_first_is_never_given_a_part(tmp_path, small_blocks):
    _, tokenizer, folder, _ = grafted("byte fallback")
    text = "the cat\n" * 1000
    encode_corpus(write(tmp_path / "a.txt", text), tmp_path / "a.bin", tokenizer)
    assert stored_ids(tmp_path / "a.bin") == ids_of(folder, [text])
    with pytest.raises(ValueError, match="cannot be given a text in parts"):
        encode_corpus(write(tmp_path / "a.txt", text * 5), tmp_path / "a.bin", tokenizer)


def test_ids_past_16_bits_survive_a_spawned_worker():
    tokenizer = transformers.AutoTokenizer.from_pretrained(grafted("byte-level").folder)
    tokenizer.add_tokens([f"w{number}x" for number in range(1 << 16)])
    encode = BatchEncoder(tokenizer, clean=None, dropout=0, seed=0, split_special_tokens=True)
    ids = pickle.loads(pickle.dumps(encode))(["w65535x"]).ids
    assert ids.tolist() == [len(tokenizer) - 1, tokenizer.eos_token_id]


@pytest.mark.parametrize("option", ["--clean", "--dropout=0.1", "--emoji=emoji.json"])
def test_options_of_our_own_vocabularies_are_refused(tmp_path, source, option):
    result = call("encode", source, "-o", tmp_path / "a.bin", "--vocab", grafted("byte-level").folder, option)
    assert result.exit_code == 1
    assert option.partition("=")[0] in result.stderr
    assert list(contents(tmp_path)) == ["a.jsonl"]
