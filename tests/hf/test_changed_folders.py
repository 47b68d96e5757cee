"""Folders that another class saved again or that were edited, and settings assigned before a save."""

import json

import pytest
from transformers import AutoTokenizer

from swe_tokenizer.saved import load_source

TEXT = "今日はすもも天気<x>100円"


def edit(folder, **changes):
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.mark.parametrize("options", [{}, {"style": "bert"}, {"add_bos_token": True, "add_eos_token": True}])
def test_the_stock_class_may_add_tokens_and_save_in_place(cls, make, tmp_path, options):
    make("bundled", **options).save_pretrained(tmp_path, portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path)
    stock.add_tokens(["すもも天気"])
    stock.add_special_tokens({"additional_special_tokens": ["<x>"]})
    stock.save_pretrained(tmp_path)
    ours = cls.from_pretrained(tmp_path)
    assert (ours.encode(TEXT), len(ours)) == (stock.encode(TEXT), len(stock))
    assert load_source(tmp_path).added_tokens().size == len(stock)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"do_clean_text": True}, "different ids"), ({"added_tokens_decoder": {}}, "only one of .* gives 'すもも天気'")],
)
def test_settings_that_no_longer_match_the_exported_file_are_reported(cls, make, tmp_path, changes, cause):
    tok = make()
    tok.add_tokens(["すもも天気"])
    tok.save_pretrained(tmp_path)
    edit(tmp_path, **changes)
    with pytest.raises(ValueError, match=cause):
        cls.from_pretrained(tmp_path)


def test_a_lost_configuration_does_not_lose_the_style_in_silence(cls, make, tmp_path):
    make(style="bert").save_pretrained(tmp_path)
    (tmp_path / "tokenizer_config.json").unlink()
    with pytest.raises(ValueError, match="adds special tokens"):
        cls.from_pretrained(tmp_path)


def test_an_ordinary_token_in_a_role_is_warned_of(make, tmp_path):
    tok = make()
    tok.eos_token = "ます"
    with pytest.warns(UserWarning, match="eos_token is the ordinary token 'ます'"):
        tok.save_pretrained(tmp_path)


def test_adding_a_bytes_other_name_gives_no_new_id(make):
    tok = make()
    assert tok.add_tokens(["<|byte65|>"]) == 0
    assert tok.convert_tokens_to_ids("<|byte65|>") == tok.byte_token_ids[65]


def test_a_later_save_leaves_no_earlier_template_and_always_loads(cls, make, tmp_path):
    tok = make(style="bert", chat_template={"default": "A", "tool_use": "B"})
    tok.save_pretrained(tmp_path)
    tok.chat_template, tok.add_bos_token = "C", True
    tok.save_pretrained(tmp_path)
    loaded = cls.from_pretrained(tmp_path)
    assert (loaded.chat_template, loaded.encode(TEXT)) == ("C", tok.encode(TEXT))
