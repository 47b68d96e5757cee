"""Saving into a folder that holds a model, another tokenizer, or what a killed save left."""

import itertools
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from transformers import AutoTokenizer

from swe_tokenizer import SWETokenizer, SWETokenizerFast
from swe_tokenizer.saved import load_source

TEXT = "今日はすもも 慶應<x>[MASK]"
FOREIGN = ["merges.txt", "tekken.json", "tokenizer.model", "tokenizer.model.v3", "vocab.json"]


def names_in(folder):
    return {path.name for path in folder.iterdir()}


# Some version of transformers overrules the folder's class beside each of these, or has no class for it.
@pytest.mark.parametrize("model_type", ["qwen2", "qwen3_5", "siglip2", "modernbert", "llama", "mistral", "unheard_of"])
@pytest.mark.parametrize("portable", [False, True])
def test_the_model_may_be_saved_after_the_tokenizer(make, tmp_path, model_type, portable):
    tok = make("bundled")
    tok.save_pretrained(tmp_path, portable=portable)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert loaded.encode(TEXT) == tok.encode(TEXT)
    assert (type(loaded) is type(tok)) != portable


def test_the_ids_survive_the_stock_class_saving_beside_such_a_model(tiny_files, tmp_path):
    tok = SWETokenizer(*tiny_files["bundled"])
    tok.save_pretrained(tmp_path / "ours", portable=True)
    AutoTokenizer.from_pretrained(tmp_path / "ours").save_pretrained(tmp_path / "new")
    (tmp_path / "new/config.json").write_text('{"model_type": "qwen2"}')
    assert AutoTokenizer.from_pretrained(tmp_path / "new").encode(TEXT) == tok.encode(TEXT)


@pytest.mark.parametrize("named", [{}, {"image_token": "<x>"}])
def test_the_stock_class_knows_every_special_token(tiny_files, tmp_path, named):
    tok = SWETokenizer(*tiny_files["bundled"], extra_special_tokens=named)
    tok.save_pretrained(tmp_path, portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path)
    assert sorted(stock.all_special_tokens) == sorted(tok.all_special_tokens)
    assert len(tok.all_special_tokens) == 7 + len(named)
    assert {name: getattr(stock, name) for name in named} == named
    stock.save_pretrained(tmp_path)
    assert SWETokenizer.from_pretrained(tmp_path).special_tokens_map.keys() - {"additional_special_tokens"} == {
        *("bos_token", "eos_token", "pad_token"),
        *named,
    }


def test_use_fast_and_subfolder_reach_the_class(tiny_files, tmp_path):
    SWETokenizer(*tiny_files["v2"]).save_pretrained(tmp_path / "inner")
    assert type(SWETokenizer.from_pretrained(tmp_path, subfolder="inner", use_fast=True)) is SWETokenizerFast
    loaded = AutoTokenizer.from_pretrained(tmp_path, subfolder="inner", revision="main")
    assert type(loaded) is SWETokenizer
    assert loaded.init_kwargs.keys().isdisjoint({"subfolder", "revision", "use_fast", "swe_vocabulary"})


def test_another_kind_of_tokenizer_is_set_aside_and_nothing_is_lost(make, tmp_path):
    tok = make()
    (tmp_path / "config.json").write_text('{"model_type": "mistral"}')
    for turn in ("1", "2"):
        for name in FOREIGN:
            (tmp_path / name).write_text(name + turn)
        with pytest.warns(UserWarning, match=f"tekken.json to replaced-tekken.json.{turn}.bak"):
            tok.save_pretrained(tmp_path, portable=True)
        assert names_in(tmp_path).isdisjoint(FOREIGN)
    kept = sorted(path.read_text() for path in tmp_path.glob("replaced-*"))
    assert kept == sorted(name + turn for name in FOREIGN for turn in "12")
    assert AutoTokenizer.from_pretrained(tmp_path).encode(TEXT) == tok.encode(TEXT)


def killed_while_saving(tok, folder, renames):
    """Save in a process that dies, with no cleaning up, after that many renames. Return whether it died."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 9
    rename, count = os.replace, itertools.count()
    os.replace = lambda old, new: os._exit(9) if next(count) == renames else rename(old, new)
    try:
        tok.save_pretrained(folder)
    finally:
        os._exit(0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("load", [SWETokenizer.from_pretrained, AutoTokenizer.from_pretrained, load_source, None])
def test_a_kill_between_any_two_renames_leaves_one_whole_tokenizer(tiny_files, tmp_path, load):
    old = SWETokenizer(*tiny_files["v1"], chat_template="old")
    new = SWETokenizer(*tiny_files["bundled"], style="bert")
    third = SWETokenizer(*tiny_files["v2"])
    for renames in itertools.count():
        folder = tmp_path / str(renames)
        old.save_pretrained(folder, portable=True)
        (folder / "tekken.json").write_text("{}")
        if not killed_while_saving(new, folder, renames):
            break
        if load is None:
            third.save_pretrained(folder)
        else:
            load(folder)
        # The first rename is the one that marks the new files as complete.
        expected = third if load is None else new if renames else old
        assert (folder / "vocab.txt").read_bytes() == expected.swe_encoder.vocabulary.text.encode()
        assert (folder / "tekken.json").exists() == (expected is old)
        loaded = SWETokenizer.from_pretrained(folder)
        assert (loaded.encode(TEXT), loaded.chat_template) == (expected.encode(TEXT), expected.chat_template)
        assert not renames or not list(folder.glob(".stage*"))
    assert renames == 7


@pytest.mark.parametrize("plan", ['{"../outside": null}', '{"vocab.txt": "../outside"}', "[]", "{"])
def test_an_interrupted_save_never_reaches_outside_its_folder(tiny_files, tmp_path, plan):
    (tmp_path / "outside").write_text("mine")
    SWETokenizer(*tiny_files["v2"]).save_pretrained(tmp_path / "folder")
    (tmp_path / "folder/.stage.0.tmp").mkdir()
    (tmp_path / "folder/.stage.0.tmp/.plan.json").write_text(plan)
    with pytest.raises(OSError, match=r"cannot be completed .* delete \.stage\.0\.tmp"):
        load_source(tmp_path / "folder")
    assert (tmp_path / "outside").read_text() == "mine"


def test_every_rank_of_a_training_job_may_save_at_once(tiny_files, tmp_path):
    tok = SWETokenizer(*tiny_files["v2"])
    with ThreadPoolExecutor(4) as ranks:
        (files,) = set(ranks.map(tok.save_pretrained, [tmp_path] * 40))
    assert names_in(tmp_path) == set(map(os.path.basename, files))
    assert SWETokenizer.from_pretrained(tmp_path).encode(TEXT) == tok.encode(TEXT)
