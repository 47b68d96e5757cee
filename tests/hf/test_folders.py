"""Saving and loading."""

import json
import pathlib

import pytest
from tokenizers import AddedToken, Tokenizer
from transformers import AutoConfig, AutoTokenizer, GPTNeoXJapaneseTokenizer

from support import TINY_EMOJI, conformance_cases, published_files, tiny_rows, write_tiny_files
from swe_tokenizer import SWETokenizer, SWETokenizerFast
from swe_tokenizer.export import ExportError
from swe_tokenizer.saved import load_encoder, load_source

TEXT = "ますもも SP,慶應 é😀 100円 <x>[MASK]<|endoftext|>"


def customised(tok):
    tok.add_tokens(["すもも", "SP", AddedToken("<x>", lstrip=True)])
    tok.add_special_tokens({"additional_special_tokens": ["<extra>"]})
    tok.chat_template = "{{ messages[0].content }}"
    tok.model_max_length, tok.padding_side = 77, "left"
    return tok


def behaviour(tok):
    out = tok([TEXT, "<extra>"], ["あ", "い"], padding=True)
    roles = (tok.bos_token_id, tok.eos_token_id, tok.pad_token_id, tok.mask_token_id, tok.unk_token_id)
    decoded = tok.decode(out["input_ids"][0], skip_special_tokens=True)
    return (
        dict(out),
        decoded,
        roles,
        set(tok.all_special_ids),
        tok.get_vocab(),
        len(tok),
        tok.chat_template,
        tok.model_max_length,
    )


def edit_config(folder, **changes):
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("model_type", [None, "bert", "gpt2", "gpt_neox_japanese", "qwen2"])
@pytest.mark.parametrize("portable", [False, True])
def test_auto_tokenizer_returns_the_class_that_saved(make, tmp_path, model_type, portable):
    tok = customised(make(style="bert", do_clean_text=True))
    if model_type:
        AutoConfig.for_model(model_type).save_pretrained(tmp_path)
    tok.save_pretrained(tmp_path, portable=portable)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert type(loaded).__module__.startswith("transformers.") if portable else type(loaded) is type(tok)
    assert behaviour(loaded) == behaviour(tok)


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled", "extended", "lossless"])
@pytest.mark.parametrize("portable", [False, True])
def test_either_class_loads_any_folder_and_saves_the_same(make, tmp_path, rule_set, portable):
    options = {"add_eos_token": True, "extra_special_tokens": {"image_token": "<img>"}, "token_strings": "tags"}
    tok = customised(make(rule_set, **options))
    files = tok.save_pretrained(tmp_path / "a", portable=portable)
    assert sorted(pathlib.Path(file).name for file in files) == sorted(contents(tmp_path / "a"))
    for other in (SWETokenizer, SWETokenizerFast):
        loaded = other.from_pretrained(tmp_path / "a")
        assert type(loaded) is other
        assert behaviour(loaded) == behaviour(tok)
        assert loaded.image_token == "<img>"
    type(tok).from_pretrained(tmp_path / "a").save_pretrained(tmp_path / "b", portable=portable)
    assert contents(tmp_path / "b") == contents(tmp_path / "a")
    assert Tokenizer.from_file(str(tmp_path / "a/tokenizer.json")).encode(TEXT).ids == tok.encode(TEXT)


@pytest.mark.parametrize(
    ("rule_set", "options", "version"),
    [
        ("bundled", {"style": "bert", "do_lower_case": False}, 1),
        ("extended", {"style": "bert"}, 1),
        ("lossless", {}, 2),
        ("bundled", {"token_strings": "text"}, 2),
        ("v2", {"token_strings": "text", "do_clean_text": True}, 2),
        ("bundled", {"do_lower_case": True, "token_strings": "tags"}, 2),
        ("lossless", {"fold_width": True}, 3),
    ],
)
def test_newer_settings_are_saved_in_the_lowest_format_that_holds_them(make, cls, tmp_path, rule_set, options, version):
    tok = customised(make(rule_set, **options))
    tok.save_pretrained(tmp_path / "ours", portable=True)
    assert json.loads((tmp_path / "ours/tokenizer_config.json").read_bytes())["swe_format"] == version
    assert (tmp_path / "ours/emoji.json").exists() == (rule_set != "lossless")
    stock = AutoTokenizer.from_pretrained(tmp_path / "ours")
    stock.save_pretrained(tmp_path / "again")
    for loaded in (stock, cls.from_pretrained(tmp_path / "ours"), cls.from_pretrained(tmp_path / "again")):
        assert behaviour(loaded) == behaviour(tok)
        assert loaded.tokenize("A b\n") == tok.tokenize("A b\n")


def test_token_strings_can_be_changed_by_an_argument_but_not_by_an_edit(make, cls, tmp_path):
    make("bundled").save_pretrained(tmp_path)
    cls.from_pretrained(tmp_path, token_strings="text").save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).tokenize(" \n😁") == [" ", "\n", "😀"]
    edit_config(tmp_path, token_strings="tags")
    with pytest.raises(ValueError, match="is ' ' in one and '<SP>' in the other"):
        cls.from_pretrained(tmp_path)


def test_lower_case_stays_ignored_in_a_folder_of_format_1(make, cls, tmp_path):
    make().save_pretrained(tmp_path)
    edit_config(tmp_path, do_lower_case=True)
    assert cls.from_pretrained(tmp_path).tokenize("A") == ["A"]
    make(do_lower_case=True).save_pretrained(tmp_path)
    assert load_source(tmp_path).lowercases


def test_saving_needs_no_source_files_and_keeps_no_call_state(cls, tmp_path):
    files = write_tiny_files(tmp_path / "source")
    tok = cls(*files)
    tok(["あ", "あい"], padding=True, truncation=True, max_length=1)
    for file in files:
        file.unlink()
    tok.save_pretrained(tmp_path / "out")
    assert len(Tokenizer.from_file(str(tmp_path / "out/tokenizer.json")).encode("あい").ids) == 2
    assert str(tmp_path).encode() not in (tmp_path / "out/tokenizer_config.json").read_bytes()


def test_dropout_is_not_saved(tiny_files, tmp_path):
    SWETokenizer(*tiny_files["v2"], dropout=1.0).save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).tokenize("今日") == ["今日"]
    assert AutoTokenizer.from_pretrained(tmp_path, dropout=1.0).tokenize("今日") == ["今", "日"]


def test_arguments_override_a_folder(make, cls, tmp_path):
    make(pad_token=None).save_pretrained(tmp_path)
    assert cls.from_pretrained(tmp_path).pad_token is None
    tok = cls.from_pretrained(tmp_path, style="bert", do_clean_text=True)
    assert tok.tokenize("1円", add_special_tokens=True) == ["[CLS]", "<PRICE>", "[SEP]"]
    assert "token_type_ids" in tok("あ")


def test_failed_save_leaves_the_earlier_files(make, tmp_path, monkeypatch):
    make("v1").save_pretrained(tmp_path)
    before, write_bytes = contents(tmp_path), pathlib.Path.write_bytes

    def full_disk(path, data):
        if path.name == "tokenizer_config.json":
            raise OSError(28, "No space left on device")
        return write_bytes(path, data)

    monkeypatch.setattr(pathlib.Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match="No space"):
        make("v2").save_pretrained(tmp_path)
    assert contents(tmp_path) == before


def test_saving_to_a_url(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="is a URL"):
        make().save_pretrained("s3://bucket/tokenizer")
    assert not list(tmp_path.iterdir())


def test_saving_onto_a_file(make, tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(NotADirectoryError, match="this is a file"):
        make().save_pretrained(tmp_path / "file")


def test_unexportable_vocabulary(tiny_files, tmp_path, recwarn):
    vocab_file, emoji_file = write_tiny_files(tmp_path / "source")
    emoji_file.write_text(json.dumps(TINY_EMOJI | {"emoji": {"end": "<|emoji1|>"}}))
    tok = SWETokenizer(vocab_file, emoji_file)
    SWETokenizer(*tiny_files["v2"]).save_pretrained(tmp_path / "out")
    with pytest.raises(ExportError, match="'end'"):
        tok.save_pretrained(tmp_path / "portable", portable=True)
    assert not (tmp_path / "portable").exists()
    tok.save_pretrained(tmp_path / "out")
    tok.save_pretrained(tmp_path / "out")
    assert sum("without tokenizer.json" in str(warning.message) for warning in recwarn) == 1
    assert "tokenizer.json" not in contents(tmp_path / "out")
    loaded = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert (type(loaded), loaded.tokenize("end")) == (SWETokenizer, ["<|emoji1|>"])
    assert type(SWETokenizer.from_pretrained(tmp_path / "out", use_fast=True)) is SWETokenizer
    assert loaded.backend_tokenizer is None  # generate reads it when it is given stop strings


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("vocab.txt", "今日\n天気", "天気\n今日"),
        ("vocab.txt", "慶応,慶應", "慶応"),
        ("emoji.json", '"(^_^)": "<|emoji3|>"', '"(^o^)": "<|emoji3|>"'),
        ("tokenizer.json", '"ignore_merges":true', '"ignore_merges":false'),
        ("tokenizer.json", '"model"', '"broken"'),
        ("tokenizer.json", '"precompiled_charsmap":"', '"precompiled_charsmap":",'),
    ],
)
def test_files_that_disagree_are_reported(make, cls, tmp_path, name, old, new):
    make().save_pretrained(tmp_path)
    text = (tmp_path / name).read_bytes().decode()
    assert old in text
    (tmp_path / name).write_bytes(text.replace(old, new).encode())
    with pytest.raises(ValueError, match=r"tokenizer\.json and .*vocab\.txt disagree"):
        cls.from_pretrained(tmp_path)


def test_files_laid_out_anew_still_load(make, cls, tmp_path):
    tok = customised(make(do_clean_text=True))
    tok.save_pretrained(tmp_path)
    Tokenizer.from_file(str(tmp_path / "tokenizer.json")).save(str(tmp_path / "tokenizer.json"))
    for path in tmp_path.glob("[ve]*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert behaviour(cls.from_pretrained(tmp_path)) == behaviour(tok)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"swe_format": 4}, "format 4.*upgrade"),
        ({"added_tokens_decoder": {"3": {"content": "新語"}}}, "'新語' the id 3"),
        ({"added_tokens_decoder": {"9999": {"content": "新語"}}}, "'新語' the id 9999"),
        ({"added_tokens_decoder": ["新語"]}, "tokenizer_config.json.*added_tokens_decoder"),
        ({"added_tokens_decoder": {"-1": {"content": "新語"}}}, "the id -1"),
        ({"do_clean_text": "false"}, "tokenizer_config.json.*do_clean_text"),
        ({"model_max_length": "512"}, "tokenizer_config.json.*model_max_length"),
        ({"model_max_length": 512.5}, "tokenizer_config.json.*whole number"),
        ({"model_max_length": -1}, "tokenizer_config.json.*whole number"),
        ({"swe_format": "1"}, "tokenizer_config.json: swe_format must be a number"),
        ({"swe_checksums": []}, "tokenizer_config.json.*swe_checksums"),
        ({"added_tokens_decoder": {"3": {"content": "新語", "lstrip": "no"}}}, "tokenizer_config.json.*lstrip"),
        ({"pad_token": 7}, "tokenizer_config.json.*got `int`"),
        ({"chat_template": [{"name": 1}]}, "tokenizer_config.json.*chat_template"),
        ({"style": "bert", "cls_token": None}, "test_bad_configuration.*: cls_token is None"),
        ({"compat": ["x"]}, "unknown compat"),
        ({"style": "bert", "add_eos_token": True}, "test_bad_configuration.*: add_bos_token and add_eos_token"),
    ],
)
def test_bad_configuration(make, cls, tmp_path, changes, message):
    make().save_pretrained(tmp_path)
    edit_config(tmp_path, **changes)
    with pytest.raises(ValueError, match=message):
        cls.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    "content", [b'{"style": "a\n"}', b'{"style": "\x9a"}', b"[]", b'{"pad_token": {"content": "\\ud800"}}']
)
def test_configuration_that_is_not_a_json_object(make, cls, tmp_path, content):
    make().save_pretrained(tmp_path)
    (tmp_path / "tokenizer_config.json").write_bytes(content)
    with pytest.raises(ValueError, match=r"tokenizer_config\.json.*JSON"):
        cls.from_pretrained(tmp_path)


@pytest.mark.parametrize("name", ["vocab.txt", "emoji.json"])
def test_missing_file(make, cls, tmp_path, name):
    make().save_pretrained(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(FileNotFoundError, match=f"has no {name}"):
        cls.from_pretrained(tmp_path)


@pytest.mark.parametrize("clean", [False, True])
def test_folder_of_the_transformers_class_keeps_its_ids(cls, tmp_path, clean):
    theirs = GPTNeoXJapaneseTokenizer(*map(str, published_files("ja-swe8k")), do_clean_text=clean)
    theirs.save_pretrained(str(tmp_path / "theirs"))
    cls.from_pretrained(tmp_path / "theirs").save_pretrained(tmp_path / "ours")
    ours = AutoTokenizer.from_pretrained(tmp_path / "ours")
    assert (type(ours), ours.compat, len(ours)) == (cls, "gpt_neox_japanese", 8000)
    assert (ours.bos_token_id, ours.eos_token_id, ours.pad_token_id, ours.unk_token_id) == (7996, 7999, 7998, 7999)
    texts = [case["text"] for case in conformance_cases("ja-swe8k")]
    assert ours(texts)["input_ids"] == theirs(texts)["input_ids"]


def test_comma_in_a_folder_of_the_transformers_class(cls, tiny_files, tmp_path):
    theirs = GPTNeoXJapaneseTokenizer(*map(str, tiny_files["v2"]))
    theirs.save_pretrained(str(tmp_path))
    ours = cls.from_pretrained(tmp_path)
    assert ours.encode("あ,") == theirs.encode("あ,") == load_encoder(tmp_path).encode("あ,")
    assert ours.tokenize(",") == ["<0x2C>"]
    assert cls(*tiny_files["v2"]).tokenize(",") == [","]


def test_miscounted_added_token_keeps_its_id(tmp_path):
    files = write_tiny_files(tmp_path / "source")
    files[0].write_bytes("\n".join(["あ", "い", *tiny_rows()]).encode())  # that class counts a repeated row once
    theirs = GPTNeoXJapaneseTokenizer(*map(str, files))
    theirs.add_tokens(["新語", "別語", "造語"])
    theirs.save_pretrained(str(tmp_path / "theirs"))
    expected = GPTNeoXJapaneseTokenizer.from_pretrained(tmp_path / "theirs").encode("新語あ別語造語<|endoftext|>")
    with pytest.warns(UserWarning, match="shares id|is dropped|without tokenizer.json"):
        SWETokenizer.from_pretrained(tmp_path / "theirs").save_pretrained(tmp_path / "ours")
        assert AutoTokenizer.from_pretrained(tmp_path / "ours").encode("新語あ別語造語<|endoftext|>") == expected


def test_gptsan_folder(cls, tmp_path):
    vocab_file, _ = write_tiny_files(tmp_path)
    vocab_file.write_bytes("\n".join([*tiny_rows(), "<|segmenter|>"]).encode())
    (tmp_path / "config.json").write_text('{"model_type": "gptsan-japanese"}')
    with pytest.warns(UserWarning, match="segmenter"):
        tok = cls.from_pretrained(tmp_path)
    assert (tok.compat, tok.pad_token, tok.sep_token, tok.unk_token) == (
        "gptsan_japanese",
        "<|separator|>",
        "<|segmenter|>",
        "<|nottoken|>",
    )
    assert tok.tokenize(",") == [","]


def test_a_name_for_which_nothing_can_be_fetched(cls):
    with pytest.raises(OSError, match="connect"):
        cls.from_pretrained("nobody/nothing", local_files_only=True)
