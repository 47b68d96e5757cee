"""A saved graft, in this interpreter and in those that have only transformers."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from graft_hosts import REAL, SMALL, grafted, ids_of, small_byte_fallback, tiny_lossless
from heldout import all_heldout_texts
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer, normalizers
from transformers import AutoTokenizer

from support import require, require_module
from swe_tokenizer.graft.record import graft_record
from swe_tokenizer.hf import graft_tokenizer, save_graft

JAPANESE = "今日は　　１０時から天気です。現在、𩸽とｶﾞｲﾄﾞの プロトタイプ😀"
BARE = """
import importlib.util, json, sys
assert not importlib.util.find_spec("swe_tokenizer")
from transformers import AutoTokenizer
results = []
for folder, options, texts in json.load(sys.stdin):
    tok = AutoTokenizer.from_pretrained(folder, **options)
    ids = [tok.encode(text) for text in texts]
    results.append([len(tok), sorted(tok.all_special_tokens), tok.chat_template, ids, tok.decode(ids[0])])
print(json.dumps(results))
"""


@pytest.mark.parametrize("name", SMALL)
def test_a_folder_loads_as_it_was_saved_and_can_be_saved_again(name, tmp_path):
    _, tokenizer, folder, _ = grafted(name)
    loaded = AutoTokenizer.from_pretrained(folder)
    save_graft(loaded, tmp_path)
    assert sorted(os.listdir(tmp_path)) == sorted(os.listdir(folder))
    for each in (loaded, AutoTokenizer.from_pretrained(tmp_path)):
        assert each.get_vocab() == tokenizer.get_vocab()
        assert each.encode(JAPANESE) == tokenizer.encode(JAPANESE)
        assert graft_record(each) == graft_record(tokenizer)


@pytest.mark.parametrize("name", SMALL)
def test_the_stock_save_keeps_the_graft(name, tmp_path):
    tokenizer = grafted(name).tokenizer
    tokenizer.save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert (loaded.encode(JAPANESE), graft_record(loaded)) == (tokenizer.encode(JAPANESE), graft_record(tokenizer))


@pytest.mark.parametrize("settings", [{"legacy": True}, {"legacy": False}, {"add_bos_token": False}], ids=str)
def test_llamas_settings_survive(settings, tmp_path):
    host = small_byte_fallback(tmp_path / "host", **settings)
    save_graft(graft_tokenizer(host, tiny_lossless()), tmp_path / "grafted")
    text = "the</s>the cat"
    assert AutoTokenizer.from_pretrained(tmp_path / "grafted").encode(text) == host.encode(text)


def test_llamas_slow_class_gives_the_same_ids():
    """Only transformers 4 has one. It reads tokenizer.model."""
    require_module("google.protobuf")
    _, tokenizer, folder, _ = grafted("byte fallback")
    assert AutoTokenizer.from_pretrained(folder, use_fast=False).encode(JAPANESE) == tokenizer.encode(JAPANESE)


def test_tokenizer_model_has_the_graft_and_the_hosts_added_tokens(tmp_path):
    host = small_byte_fallback(tmp_path / "host")
    host.add_special_tokens({"pad_token": "<pad>"})
    tokenizer = graft_tokenizer(host, tiny_lossless())
    save_graft(tokenizer, tmp_path / "grafted")
    pieces = SentencePieceProcessor(str(tmp_path / "grafted/tokenizer.model"))
    assert {pieces.id_to_piece(id_): id_ for id_ in range(len(pieces))} == tokenizer.get_vocab()
    assert pieces.encode(JAPANESE) == ids_of(tokenizer, JAPANESE)


def test_saving_over_an_earlier_tokenizer_sets_its_files_aside_and_deletes_none(tmp_path):
    earlier = ["vocab.json", "merges.txt", "tokenizer.model", "added_tokens.json", "chat_template.jinja"]
    for name in [*earlier, "model.safetensors"]:
        (tmp_path / name).write_text(name)
    tokenizer = grafted("byte-level").tokenizer
    with pytest.warns(UserWarning, match="set aside"):
        save_graft(tokenizer, tmp_path)
    assert sorted(file.read_text() for file in tmp_path.glob("replaced-*")) == sorted(earlier)
    assert (tmp_path / "model.safetensors").read_text() == "model.safetensors"
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert (loaded.encode(JAPANESE), loaded.chat_template) == (tokenizer.encode(JAPANESE), tokenizer.chat_template)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("name", SMALL + REAL)
def test_the_same_files_after_a_reload_and_after_checkpoints(name, tmp_path):
    folder = source = grafted(name).folder
    for turn in range(2):
        tokenizer = AutoTokenizer.from_pretrained(source)
        save_graft(tokenizer, tmp_path / f"saved{turn}")
        assert contents(tmp_path / f"saved{turn}") == contents(folder)
        tokenizer("as a collator calls it", truncation=True, max_length=3)
        tokenizer.save_pretrained(source := tmp_path / "checkpoint")


@pytest.mark.parametrize("name", SMALL)
def test_what_a_program_has_set_since_is_saved(name, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(grafted(name).folder)
    tokenizer.add_special_tokens({"pad_token": "<pad>"})
    tokenizer.add_tokens(["焼き肉"])
    tokenizer.chat_template, tokenizer.model_max_length = "{{ messages }}", 77
    save_graft(tokenizer, tmp_path / "once")
    loaded = AutoTokenizer.from_pretrained(tmp_path / "once")
    assert (loaded.pad_token, loaded.chat_template, loaded.model_max_length) == ("<pad>", "{{ messages }}", 77)
    assert loaded.encode("<pad>焼き肉です") == tokenizer.encode("<pad>焼き肉です")
    save_graft(loaded, tmp_path / "twice")
    assert contents(tmp_path / "twice") == contents(tmp_path / "once")


@pytest.mark.parametrize("change", ["merges", "normalizer", "setting"])
def test_a_tokenizer_whose_files_cannot_be_given_is_refused(change, tmp_path):
    host, _, folder, _ = grafted("byte-level")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    if change == "merges":
        tokenizer.backend_tokenizer.model = host.backend_tokenizer.model
    elif change == "normalizer":
        tokenizer.backend_tokenizer.normalizer = normalizers.NFKC()
    else:
        tokenizer.init_kwargs["swe_graft_files"]["xz"] = "damaged"
    with pytest.raises(ValueError, match=r"load it from the folder|restore the file"):
        save_graft(tokenizer, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kind", ["byte-level", "sentencepiece"])
def test_a_folder_that_release_0_3_0_grafted_loads_and_saves(kind, tmp_path):
    folder = Path(__file__).parent / "fixtures/0.3.0" / kind / "grafted"
    tokenizer = AutoTokenizer.from_pretrained(folder)
    save_graft(tokenizer, tmp_path)
    assert contents(tmp_path).items() <= contents(folder).items()
    assert ("tokenizer.model" in contents(tmp_path)) == (kind == "sentencepiece")
    again = graft_tokenizer(AutoTokenizer.from_pretrained(folder.with_name("host")), tiny_lossless())
    assert (again.get_vocab(), again.encode(JAPANESE)) == (tokenizer.get_vocab(), tokenizer.encode(JAPANESE))


def test_smollm2s_file_keeps_its_step_for_digits():
    backend = Tokenizer.from_file(str(grafted("SmolLM2").folder / "tokenizer.json"))
    assert backend.encode("a  1").tokens == ["a", "ĠĠ", "1"]


@pytest.mark.parametrize("version", ["4.57", "5"])
def test_the_five_hosts_with_nothing_of_ours_installed(version):
    pythons = os.environ.get("SWE_TEST_BARE_PYTHONS", "").split(os.pathsep)
    require(len(pythons) == 2, "needs SWE_TEST_BARE_PYTHONS; see docs/developing.md")
    step = 1 if os.environ.get("SWE_TEST_EXHAUSTIVE") else 40
    # The two versions disagree on SmolLM2 itself where several spaces stand before a digit.
    texts = [JAPANESE, *(text for text in all_heldout_texts()[::step] if not re.search(r"\s[ \t\r\n]\d", text))]
    cases = [(name, {}) for name in REAL]
    if version == "4.57":  # its slow classes read vocab.json and merges.txt
        cases += [("GPT-2", {"use_fast": False})]
    job = json.dumps([(str(grafted(name).folder), options, texts) for name, options in cases])
    command = [pythons[version == "5"], "-I", "-c", BARE]
    done = subprocess.run(command, input=job, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr

    for (name, _), (size, special, template, ids, decoded) in zip(cases, json.loads(done.stdout), strict=True):
        tokenizer = grafted(name).tokenizer
        assert (size, template) == (len(tokenizer), tokenizer.chat_template), name
        assert special == sorted(tokenizer.all_special_tokens), name
        wrong = [text for text, found in zip(texts, ids, strict=True) if found != tokenizer.encode(text, verbose=False)]
        assert wrong == [], name
        assert decoded == tokenizer.decode(ids[0]), name
