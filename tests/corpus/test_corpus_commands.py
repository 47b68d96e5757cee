import gzip
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from corpus_support import COMMAND, contents, expected_ids, json_lines, run, stored_ids, write

from support import write_tiny_files
from swe_tokenizer import SWEEncoder
from swe_tokenizer.cli import group
from swe_tokenizer.corpus import encode_corpus


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(*arguments, input=None):
    return CliRunner().invoke(group, list(map(str, arguments)), input=input, catch_exceptions=False)


@pytest.mark.parametrize("name", ["a.bin", "a.npz"])
def test_encode_then_decode_with_the_default_vocabulary(tmp_path, name):
    texts = ["今日は晴れ。\n明日は雨。", "", "<|endoftext|>と書く"]
    result = call("encode", "-", "--output", name, input=gzip.compress(json_lines(texts).encode("cp932")))
    assert result.exit_code == 0
    assert "encoding" in result.stderr
    assert f"{name}: 3 document(s)" in result.stderr
    assert stored_ids(name) == expected_ids(SWEEncoder.bundled(), texts)
    assert call("decode", name).stdout == "".join(f"{text}\n" for text in texts)
    assert [json.loads(line)["text"] for line in call("decode", "--json", name).stdout.splitlines()] == texts


def test_options_reach_the_encoder(tmp_path, encoder, vocab_file):
    text = "すもももも100円<|endoftext|>" * 20
    write(tmp_path / "a.jsonl", json_lines([text], "本文") + "broken")
    options = ["--field", "本文", "--clean", "--dropout", 0.5, "--seed", 3, "--control-tokens", "--skip-bad"]
    result = run("encode", "a.jsonl", "-o", "a", "--vocab", vocab_file, "-q", *options)
    assert result.stderr.startswith("skipped a.jsonl, line 2: broken JSON")
    expected = expected_ids(encoder, [text], clean=True, dropout=0.5, seed=3, split_special_tokens=False)
    assert stored_ids("a.bin") == expected


def test_an_ascii_locale(tmp_path, encoder, vocab_file):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    write(tmp_path / "資料" / "記事.JSONL", json_lines(["今日は天気です"], "本文").encode("euc_jp"))
    arguments = ["encode", "資料", "-o", "出力.bin", "--vocab", vocab_file]
    assert "記事.JSONL, line 1: no field 'text'" in run(*arguments, env=environment).stderr
    assert "出力.bin: 1 document" in run(*arguments, "--field", "本文", env=environment).stderr
    assert run("decode", "出力.bin", "--vocab", vocab_file, env=environment).stdout.strip() == "今日は天気です"


@pytest.fixture
def original_setup(tmp_path):
    """A working folder as the original script wants it. Gives the texts in order."""
    write_tiny_files(tmp_path)[0].rename("ja-swe32k.txt")
    texts = {"src/.a.txt": "今日", "src/b/c.txt": "天気<|endoftext|>です", "src/b/d.txt": "", "src/e.TXT": "100円です"}
    for name, text in texts.items():
        write(tmp_path / name, text.encode("cp932"))
    write(tmp_path / "src" / "other.jsonl", json_lines(["すもも"]))
    return list(texts.values())


def test_the_original_command_line(tmp_path, encoder, original_setup):
    write(tmp_path / "tmp" / "mine", "mine")
    write(tmp_path / "finetune.v1.npz", "made by the original")
    flags = ["--num_process", 8, "--combine=40", "--clean_text", "--tmp_dir", "tmp", "--tmpsilze", 5000]
    assert call("encode", "--src_dir", "src", "--dst_file", "finetune.v1", *flags, "--encoding", "cp932").exit_code == 0
    chunks = ["".join(f"{text}<|endoftext|>" for text in part) for part in (original_setup[:2], original_setup[2:])]
    with np.load("finetune.v1.npz") as npz:
        assert [npz[name].tolist() for name in npz.files] == [encoder.encode(chunk, clean=True) for chunk in chunks]
    assert contents(tmp_path / "tmp") == {"mine": b"mine"}


def test_the_original_vocabulary_is_never_replaced_by_another(tmp_path, encoder, original_setup):
    (tmp_path / "elsewhere").mkdir()
    os.rename("ja-swe32k.txt", "elsewhere/sce")
    for flags in ([], ["--vocabulary", "sce"]):
        result = call("encode", "--src_dir", "src", "--dst_file", "a.npz", *flags)
        assert result.exit_code == 1
        assert "no such vocabulary file" in result.stderr
    assert not os.path.exists("a.npz")
    flags = ["--vocabulary", "elsewhere/sce", "--no-control-tokens", "--encoding", "cp932"]
    assert call("encode", "--src_dir", "src", "--dst_file", "a.npz", *flags).exit_code == 0
    assert stored_ids("a.npz", encoder) == expected_ids(encoder, original_setup)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("encode -o a.bin", "give INPUT"),
        ("encode a.txt", "give --output"),
        ("encode a.txt -o a.bin --dst_file b", "not both"),
        ("encode a.txt --src_dir . -o a.bin", "not both"),
        ("encode a.txt -o a.bin --vocab sce --vocabulary v.txt", "not both"),
        ("encode --src_dir gone --dst_file a", "gone: no such folder"),
        ("encode gone.txt -o a.bin --vocab sce", "gone.txt: No such file"),
        ("encode - -o a.bin --vocab sce", "standard input: it is empty"),
        ("merge gone -o a.bin", "gone"),
        ("decode gone.bin --vocab sce", "gone.bin"),
        ("decode 1 -1 --vocab sce", "'-1' is not an id"),
        ("decode 999999 --vocab sce", "'999999' is not an id"),
        ("decode ids.txt", "neither an id nor"),
        ("decode 1 a.bin", "not both"),
        ("decode --jsn 1", "No such option"),
    ],
)
def test_mistakes(tmp_path, arguments, message):
    result = call(*arguments.split())
    assert result.exit_code != 0
    assert message in result.stderr
    assert contents(tmp_path) == {}


def test_decode_inverts_tokenize(vocab_file):
    text = "今日は 天気\tです\n\nすもも𩸽\n"
    ids = call("tokenize", "--ids", "--vocab", vocab_file, input=text).stdout
    assert call("decode", "--vocab", vocab_file, input=ids).stdout == text
    first = ids.split("\n")[0].split()
    for arguments in (first, [" ".join(first)], [f"[{', '.join(first)}]"]):
        assert call("decode", "--vocab", vocab_file, *arguments).stdout == "今日は 天気\tです\n"
    result = call("decode", "--vocab", vocab_file, input="0\n0 1.5\n")
    assert (result.exit_code, result.stdout) == (1, "すもも\n")
    assert "standard input, line 2: '1.5' is not an id" in result.stderr


def test_decode_refuses_another_vocabulary(tmp_path, encoder):
    encode_corpus(write(tmp_path / "a.txt", "今日"), "a.bin", encoder)
    result = call("decode", "a.bin", "--vocab", "sce")
    assert (result.exit_code, result.stdout) == (1, "")
    assert f"checksum {encoder.checksum[:12]}" in result.stderr


def test_decode_reads_the_originals_npz_once_told_the_vocabulary(encoder, vocab_file):
    np.savez_compressed("old.npz", np.array(encoder.encode("今日<|endoftext|>天気<|endoftext|>")), np.array([0]))
    assert "name that with --vocab" in call("decode", "old.npz").stderr
    result = call("decode", "old.npz", "--vocab", vocab_file)
    assert result.stdout == "今日\n天気\nすもも\n"
    assert "not checked" in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_decoded_text_cannot_steer_a_terminal(encoder, vocab_file):
    terminal, inner = os.openpty()
    ids = map(str, encoder.encode("a\x1b[2J\tb"))
    subprocess.run([*COMMAND, "decode", "--vocab", vocab_file, *ids], stdout=inner, check=True)
    assert os.read(terminal, 100).strip() == b"a\\x1b[2J\tb"
    os.close(terminal)
    os.close(inner)


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
def test_closed_pipes(tmp_path, encoder, vocab_file):
    write(tmp_path / "a.jsonl", json_lines(["今日は天気です"] * 20_000))
    reader, closed = os.pipe()
    os.close(reader)
    encode = [*COMMAND, "encode", "a.jsonl", "-o", "a.bin", "--vocab", vocab_file]
    assert subprocess.run(encode, stderr=closed, check=False).returncode == 141
    assert not os.path.exists("a.bin")
    encode_corpus("a.jsonl", "a.bin", encoder)
    decode = [*COMMAND, "decode", "a.bin", "--vocab", vocab_file]
    assert subprocess.run(decode, stdout=closed, stderr=subprocess.PIPE, check=False).stderr == b""
    os.close(closed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["merge", "gone", "-o", "a.bin"], "Error: gone: No such file or directory\n"),
        (["decode", "\udce8\udca1\udca8.bin"], "Error: 表.bin: No such file or directory\n"),
        (["merge", "a", "a/", "-o", "a.bin"], "named twice"),
        (["evaluate", "a.txt", "--emoji", "emoji.json"], "--emoji is for a vocabulary file"),
    ],
)
def test_plain_errors(tmp_path, arguments, message):
    write(tmp_path / "a.txt", "今日")
    result = call(*arguments)
    assert result.exit_code and message in result.stderr
