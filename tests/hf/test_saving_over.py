"""Saving into a folder that holds a model, another tokenizer, or what a killed save left."""

import json
import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from transformers import AutoTokenizer

from swe_tokenizer import SWETokenizer, SWETokenizerFast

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


TEMPLATE = "{{ messages[0].content }}"


@pytest.mark.parametrize("has_tokenizer", [False, True])
def test_a_template_that_the_user_wrote_stays_with_its_vocabulary(make, tmp_path, has_tokenizer):
    tok = make("bundled")
    if has_tokenizer:
        tok.save_pretrained(tmp_path)
    (tmp_path / "chat_template.jinja").write_text(TEMPLATE)
    with warnings.catch_warnings(action="error"):
        tok.save_pretrained(tmp_path)
        make("extended").save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).chat_template == TEMPLATE


@pytest.mark.parametrize(("rule_set", "template"), [("lossless", None), ("bundled", "another")])
def test_a_template_that_cannot_stay_is_set_aside(make, tmp_path, rule_set, template):
    make("bundled").save_pretrained(tmp_path)
    (tmp_path / "chat_template.jinja").write_text(TEMPLATE)
    (tmp_path / "added_tokens.json").write_text("{}")
    with pytest.warns(UserWarning, match="chat_template.jinja to replaced-chat_template.jinja.1.bak"):
        make(rule_set, chat_template=template).save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).chat_template == template
    assert sorted(path.read_text() for path in tmp_path.glob("replaced-*")) == [TEMPLATE, "{}"]


def test_every_rank_of_a_training_job_may_save_at_once(tiny_files, tmp_path):
    tok = SWETokenizer(*tiny_files["v2"])
    with ThreadPoolExecutor(4) as ranks:
        (files,) = set(ranks.map(tok.save_pretrained, [tmp_path] * 40))
    assert names_in(tmp_path) == set(map(os.path.basename, files))
    assert SWETokenizer.from_pretrained(tmp_path).encode(TEXT) == tok.encode(TEXT)
