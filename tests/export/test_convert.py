"""`swe-tokenizer convert`, the function behind it, and the scripts in conversion/."""

import json
import os
import runpy
import subprocess
import sys

import pytest
from click.testing import CliRunner
from runtimes import JAVASCRIPT, run
from tokenizers import Tokenizer
from transformers import AutoTokenizer, GPTNeoXJapaneseTokenizer

from support import ROOT, make_encoder, tiny_rows, write_tiny_files
from swe_tokenizer import SWEEncoder, SWETokenizer
from swe_tokenizer.cli import group
from swe_tokenizer.export import ExportError, document
from swe_tokenizer.export.checking import check_decoding, vocabulary_texts
from swe_tokenizer.hf.convert import convert_tokenizer

TEXT = "今日は、慶應 ｶﾞｲﾄﾞ(^_^)1,000円\r\né"


def convert(*arguments):
    return CliRunner().invoke(group, ["convert", *map(str, arguments)])


def file_in(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def neox_folder(tiny_files, tmp_path):
    old = GPTNeoXJapaneseTokenizer(*map(str, tiny_files["v2"]), do_clean_text=True, model_max_length=77)
    old.save_pretrained(tmp_path / "neox")
    return tmp_path / "neox"


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled"])
def test_a_vocabulary_file_becomes_a_portable_folder(rule_set, tiny_files, tmp_path):
    (tmp_path / "own.txt").write_bytes(TEXT.replace("\r", "").encode())
    vocab, out = tiny_files[rule_set][0], tmp_path / "out"
    result = convert("--vocab", vocab, "-o", out, "--style", "bert", "--clean", "--check", tmp_path / "own.txt")
    assert result.exit_code == 0, result.output
    assert f"on {len(TEXT) - 1} characters" in result.output
    loaded = AutoTokenizer.from_pretrained(out)
    assert type(loaded).__module__.startswith("transformers.")
    ids = SWEEncoder.from_files(*tiny_files[rule_set]).encode(TEXT, clean=True)
    assert loaded.encode(TEXT) == file_in(out).encode(TEXT).ids == [loaded.cls_token_id, *ids, loaded.sep_token_id]


def test_a_gpt_neox_japanese_folder_keeps_its_ids_and_is_not_changed(neox_folder, tmp_path):
    before, old = contents(neox_folder), GPTNeoXJapaneseTokenizer.from_pretrained(neox_folder)
    assert convert("--vocab", neox_folder, "-o", tmp_path / "out").exit_code == 0
    new = AutoTokenizer.from_pretrained(tmp_path / "out")
    text = "あ,い" + TEXT
    assert new.encode(text) == old.encode(text)
    assert new.model_max_length == 77
    for role in ("bos", "eos", "unk"):
        assert getattr(new, f"{role}_token_id") == getattr(old, f"{role}_token_id")
    assert (old.pad_token, new.pad_token) == ("<|endoftext|>", "<|nottoken|>")
    assert contents(neox_folder) == before


def test_a_gptsan_folder_keeps_its_special_tokens(tmp_path):
    vocab, _ = write_tiny_files(tmp_path / "gptsan")
    rows = [*tiny_rows("v2"), "<|segmenter|>"]
    vocab.write_bytes("\n".join(rows).encode())
    (tmp_path / "gptsan" / "tokenizer_config.json").write_text('{"tokenizer_class": "GPTSanJapaneseTokenizer"}')
    with pytest.warns(UserWarning, match="GPTSAN"):
        convert_tokenizer(tmp_path / "gptsan", tmp_path / "out")
    new = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert (new.sep_token_id, new.pad_token_id) == (rows.index("<|segmenter|>"), rows.index("<|separator|>"))
    assert new.encode(",") == [rows.index(",")]


def test_a_hub_id_is_read_through_the_hub_cache(neox_folder, tmp_path):
    repository, commit = tmp_path / "hub" / "models--example--neox", "0" * 40
    (repository / "snapshots").mkdir(parents=True)
    neox_folder.rename(repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    command = [sys.executable, "-m", "swe_tokenizer", "convert", "--vocab", "example/neox", "-o", "out"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert file_in(tmp_path / "out").encode(",").tokens == ["<0x2C>"]


def test_the_javascript_target(tiny_files, tmp_path):
    vocab, out = tiny_files["bundled"][0], tmp_path / "out"
    assert convert("--vocab", vocab, "-o", out, "--target", "js", "--style", "bert").exit_code == 0
    [found] = run(JAVASCRIPT, [{"file": (out / "tokenizer.json").read_bytes().decode(), "texts": [TEXT], "ids": []}])
    expected = SWETokenizer(vocab, style="bert").encode(TEXT)
    assert found["ids"] == [expected]
    assert SWETokenizer.from_pretrained(out).encode(TEXT) == AutoTokenizer.from_pretrained(out).encode(TEXT) == expected
    SWETokenizer.from_pretrained(out).save_pretrained(again := out.with_name("again"), portable=True)
    assert (again / "tokenizer.json").read_bytes() == (out / "tokenizer.json").read_bytes()


@pytest.mark.parametrize(("fault", "texts"), [("慶應", []), ("いろは", ["あ" * 500 + "いろは" + "う" * 500])])
def test_a_faulty_file_is_caught_and_nothing_is_written(fault, texts, tiny_files, tmp_path, monkeypatch):
    right = document._construct

    def wrong(*arguments):
        parts = right(*arguments)
        parts.normalizers.insert(0, {"type": "Replace", "pattern": {"Regex": fault}, "content": "あ"})
        return parts

    monkeypatch.setattr(document, "_construct", wrong)
    monkeypatch.setattr(document, "_cache", {})
    with pytest.raises(
        ExportError, match=f"nothing was written: tokenizer.json gives .* for '{fault}', but the encoder"
    ):
        convert_tokenizer(tiny_files["v2"][0], tmp_path / "out", texts=texts)
    assert not (tmp_path / "out").exists()


def test_a_lossless_file_needs_no_emoji_file_and_cannot_clean(tiny_files, tmp_path):
    vocab_file = tiny_files["lossless"][0]
    assert convert("--vocab", vocab_file, "-o", tmp_path / "out").exit_code == 0
    file = file_in(tmp_path / "out")
    assert file.decode(file.encode(TEXT + "▁").ids) == TEXT + "▁"
    assert not (tmp_path / "out/emoji.json").exists()
    config = json.loads((tmp_path / "out/tokenizer_config.json").read_bytes())
    assert (config["swe_format"], config["add_prefix_space"], config["add_bos_token"]) == (2, False, False)

    refused = convert("--vocab", vocab_file, "--clean", "-o", tmp_path / "cleaned")
    assert (refused.exit_code, "cannot clean" in refused.stderr) == (1, True)
    assert not (tmp_path / "cleaned").exists()


def test_token_strings_are_given_once_and_then_kept(tiny_files, tmp_path):
    assert convert("--vocab", tiny_files["v2"][0], "--token-strings", "text", "-o", tmp_path / "a").exit_code == 0
    assert convert("--vocab", tmp_path / "a", "-o", tmp_path / "b").exit_code == 0
    encoded = file_in(tmp_path / "b").encode("あ \n😁")
    assert encoded.tokens == ["あ", " ", "\n", "😀"]
    assert encoded.ids == SWEEncoder.from_files(*tiny_files["v2"]).encode("あ \n😁")


def test_the_check_covers_every_string_and_the_decoder():
    encoder = make_encoder(tiny_rows("v2"))
    lines = {line for text in vocabulary_texts(encoder) for line in text.split("\n")}
    assert lines >= {*encoder.vocabulary.ids, *encoder.emoji.tags}
    file = Tokenizer.from_str(json.dumps(document.build_tokenizer_json(encoder) | {"decoder": None}))
    with pytest.raises(ExportError, match="decodes id"):
        check_decoding(file, encoder.decode, len(encoder))


def test_a_vocabulary_that_cannot_be_exported(tmp_path):
    vocab, _ = write_tiny_files(tmp_path)
    vocab.write_bytes("あ<\n".encode() + vocab.read_bytes())
    result = convert("--vocab", vocab, "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert "'あ<' can swallow" in result.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("source", ["source", "source/vocab.txt", "link"])
def test_the_source_is_never_the_output(source, tmp_path):
    files = write_tiny_files(tmp_path / "source")
    (tmp_path / "link").mkdir()
    for file in files:
        (tmp_path / "link" / file.name).symlink_to(file)
    before = contents(tmp_path)
    result = convert("--vocab", tmp_path / source, "-o", tmp_path / "source", "--force")
    assert result.exit_code == 1
    assert "a source is never changed" in result.output
    assert contents(tmp_path) == before


def test_an_earlier_tokenizer_is_replaced_only_by_force(tiny_files, tmp_path):
    convert_tokenizer(tiny_files["v2"][0], tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    before = contents(tmp_path)
    assert "--force" in convert("--vocab", tiny_files["v1"][0], "-o", tmp_path).output
    assert contents(tmp_path) == before
    assert convert("--vocab", tiny_files["v1"][0], "-o", tmp_path, "--force").exit_code == 0
    assert (tmp_path / "vocab.txt").read_bytes() == tiny_files["v1"][0].read_bytes()
    assert (tmp_path / "model.safetensors").read_bytes() == b"weights"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--vocab", "folder/absent.txt"], "no such vocabulary"), (["--check", "absent.jsonl"], "absent.jsonl")],
)
def test_a_missing_input_is_named(arguments, message, tiny_files, tmp_path):
    result = convert("--vocab", tiny_files["v2"][0], "-o", tmp_path / "out", *arguments)
    assert (result.exit_code, message in result.output) == (1, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("script", "option", "name", "comma"),
    [
        ("convert_swe_vocabulary_to_hf.py", "--vocab_file", "vocab.txt", ","),
        ("convert_gpt_neox_japanese_tokenizer_to_hf.py", "--model_name_or_path", "", "<0x2C>"),
    ],
)
def test_the_scripts(script, option, name, comma, neox_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script, option, str(neox_folder / name), "--output_dir", str(tmp_path / "out")])
    runpy.run_path(ROOT / "conversion" / script, run_name="__main__")
    assert file_in(tmp_path / "out").encode(",").tokens == [comma]
    with pytest.raises(SystemExit, match="--force"):
        runpy.run_path(ROOT / "conversion" / script, run_name="__main__")
