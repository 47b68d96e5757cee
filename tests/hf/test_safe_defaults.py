"""What a folder does for those who choose no option."""

import json

import pytest
from transformers import AutoTokenizer, DataCollatorForLanguageModeling

from swe_tokenizer import SWETokenizer
from swe_tokenizer.hf.convert import convert_tokenizer

TEXT = "あ 😀\n"


def test_a_portable_gpt2_folder_names_tokens_by_their_text(make, cls, tmp_path):
    tok = make("bundled")
    tok.save_pretrained(tmp_path, portable=True)
    stock, ours = AutoTokenizer.from_pretrained(tmp_path), cls.from_pretrained(tmp_path)
    assert stock.tokenize(TEXT) == ours.tokenize(TEXT) == list(TEXT)
    assert stock.encode(TEXT) == tok.encode(TEXT) == ours.convert_tokens_to_ids(["あ", "<SP>", "<|emoji1|>", "<BR>"])
    for name in ("tag_token_ids", "emoji_token_ids", "byte_token_ids"):
        assert getattr(ours, name) == getattr(tok, name)
    assert tok.tokenize(" ") == ["<SP>"]


@pytest.mark.parametrize(
    ("options", "portable"), [({"style": "bert"}, True), ({"token_strings": "tags"}, True), ({}, False)]
)
def test_other_folders_keep_the_tags(make, tmp_path, options, portable):
    make("bundled", **options).save_pretrained(tmp_path, portable=portable)
    assert AutoTokenizer.from_pretrained(tmp_path).tokenize(" ") == ["<SP>"]


@pytest.mark.parametrize("token", ["😀", "\n", "<SP>"])
def test_an_added_token_keeps_its_id_beside_the_text_names(make, cls, tmp_path, token):
    tok = make("bundled")
    tok.add_tokens([token])
    text = TEXT + "😁<SP>\r"
    tok.save_pretrained(tmp_path, portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path)
    stock.save_pretrained(tmp_path / "again")
    for loaded in (stock, cls.from_pretrained(tmp_path), cls.from_pretrained(tmp_path / "again")):
        assert (loaded.encode(text), len(loaded)) == (tok.encode(text), len(tok))


@pytest.fixture
def neox_folder(tiny_files, tmp_path):
    folder = tmp_path / "neox"
    folder.mkdir()
    for file in tiny_files["v2"]:
        (folder / file.name).write_bytes(file.read_bytes())
    config = {"tokenizer_class": "GPTNeoXJapaneseTokenizer", "pad_token": "<|endoftext|>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def test_a_migrated_folder_does_not_hide_its_end_token_from_the_loss(neox_folder, tmp_path):
    convert_tokenizer(neox_folder, tmp_path / "converted")
    for tok in (SWETokenizer.from_pretrained(neox_folder), AutoTokenizer.from_pretrained(tmp_path / "converted")):
        collator = DataCollatorForLanguageModeling(tok, mlm=False, return_tensors="np")
        labels = collator([tok("あ<|endoftext|>"), tok("あいう<|endoftext|>")])["labels"].tolist()
        assert (tok.pad_token, labels[0][1:]) == ("<|nottoken|>", [tok.eos_token_id, -100, -100])


def test_a_pad_token_that_the_user_chose_stays(neox_folder, tmp_path):
    SWETokenizer.from_pretrained(neox_folder, pad_token="<|endoftext|>").save_pretrained(tmp_path / "mine")
    assert SWETokenizer.from_pretrained(tmp_path / "mine").pad_token == "<|endoftext|>"


@pytest.mark.parametrize("rule_set", ["bundled", "lossless"])
def test_a_tokenizer_that_the_stock_class_trains_from_ours_cannot_drop_text(tiny_files, tmp_path, rule_set):
    SWETokenizer(*tiny_files[rule_set]).save_pretrained(tmp_path, portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path)
    assert stock.unk_token is None
    with pytest.raises(Exception, match=r"(?i)unk"):
        stock.train_new_from_iterator(["今日はです"] * 5, 300, show_progress=False).encode("今日は猫です")
