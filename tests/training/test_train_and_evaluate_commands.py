"""`swe-tokenizer train` and `evaluate`, and the evaluation behind the second."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from support import make_encoder, tiny_rows
from swe_tokenizer import SWEEncoder
from swe_tokenizer.cli import group
from swe_tokenizer.corpus import read_texts
from swe_tokenizer.saved import load_encoder
from swe_tokenizer.training import evaluate, train_vocabulary

LINES = ["今日は日曜日なので、東京でラーメンをたべました。", "明日は大阪でうどんとたこ焼きをたべたいです。"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_bytes("\n".join(LINES).encode())
    return tmp_path


def run(*arguments, **options):
    return CliRunner().invoke(group, arguments, **options)


@pytest.mark.parametrize(("flags", "size"), [([], 780), (["--lossless"], 880)])
def test_train_writes_the_same_bytes_in_every_process(folder, flags, size):
    (folder / "b.txt").write_bytes("\r\n".join(LINES).encode("cp932"))
    expected = train_vocabulary(LINES, size, lossless=bool(flags), progress=False).vocabulary.text.encode()
    for seed, source in enumerate(["a.txt", "b.txt"]):
        command = [sys.executable, "-m", "swe_tokenizer", "train", source, f"--size={size}", f"--output={seed}", *flags]
        done = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": str(seed)}, capture_output=True, check=True)
        assert b"Counting" in done.stderr
        assert b"Wrote %d entries" % size in done.stdout
        assert (folder / f"{seed}/vocab.txt").read_bytes() == expected


def test_train_takes_weights_and_force(folder):
    (folder / "x=y.jsonl").write_bytes(json.dumps({"body": "ぱんだ"}).encode())
    arguments = ["train", "a.txt", "./x=y.jsonl", "--field=body", "--size=760", "-o", "out", "--quiet"]
    assert run(*arguments, "--weight", "x=y.jsonl=0.001").stderr == ""
    assert "ぱんだ" not in load_encoder("out").vocabulary.ids
    refused = run(*arguments)
    assert refused.exit_code == 1
    assert "--force" in refused.stderr
    assert run(*arguments, "--weight", "x=y.jsonl=100", "--force").exit_code == 0
    assert "ぱんだ" in load_encoder("out").vocabulary.ids


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.txt", "missing.txt"], "missing.txt"),
        (["empty.txt"], "empty"),
        (["a.txt", "--size=100"], "too small"),
        (["a.txt"], "a size of at most"),
        (["a.txt", "--weight=2"], "news.jsonl=2"),
        (["a.txt", "--weight=b.txt=2"], "the sources are 'a.txt'"),
    ],
)
def test_train_explains_bad_input(folder, arguments, message):
    (folder / "empty.txt").touch()
    result = run("train", *arguments, "-o", "out", "-q")
    assert result.exit_code != 0
    assert message in result.stderr
    assert not (folder / "out").exists()


def test_evaluation_counts():
    result = evaluate(make_encoder(tiny_rows("bundled")), ["今日は\n\n慶應😁", "안ｶﾞ\r\nです應"])
    # 今日 は BR BR 慶応 emoji, then three bytes, ガ BR です 応
    assert (result.characters, result.tokens, result.byte_tokens) == (16, 13, 3)
    assert (result.characters_per_token, result.byte_fallback_rate, result.round_trip_rate) == (16 / 13, 3 / 13, 1 / 4)
    assert result.losses == {("應", "応"): 2, ("😁", "😀"): 1, ("ｶﾞ", "ガ"): 1}


def test_a_kaomoji_is_one_loss():
    assert evaluate(SWEEncoder.bundled("sce"), ["(>_<)(･∀･)"]).losses == {("(>_<)", "(^_^)"): 1, ("(･∀･)", "(^_^)"): 1}


def test_evaluation_needs_texts():
    encoder = make_encoder(tiny_rows())
    with pytest.raises(ValueError, match="empty"):
        evaluate(encoder, ["", "\n"])
    with pytest.raises(TypeError, match="iterable of texts"):
        evaluate(encoder, "今日")


def test_evaluate_compares_vocabularies_on_one_pipe(tiny_files):
    tiny = str(tiny_files["v2"][0])
    result = run("evaluate", "-", "--vocab=sce", "--vocab", tiny, "--json", input="今日\u3000です\n天気\n".encode())
    ours, theirs = map(json.loads, result.stdout.splitlines())
    assert (ours["vocabulary"], ours["tokens"], ours["round_trip_rate"], ours["losses"]) == ("sce", 9, 1, [])
    assert (theirs["characters_per_token"], theirs["round_trip_rate"]) == (1.5, 0.5)
    assert theirs["losses"] == [{"original": "\u3000", "decoded": " ", "count": 1}]


def test_evaluate_prints_a_table_that_cannot_steer_the_terminal(folder):
    (folder / "b.txt").write_bytes("慶應\u202e\n慶応\n".encode())
    lines = run("evaluate", "b.txt").stdout.splitlines()
    assert lines[0] == "b.txt: 7 characters, 2 lines"
    assert lines[2].split() == ["swe-32k", "1.400", "0.00%", "50.00%", "'應'→'応'", "1,", "'\\u202e'→'‖'", "1"]


@pytest.mark.parametrize("output", ["a.txt", "./link.txt", "hard.txt"])
@pytest.mark.parametrize("source", ["a.txt", ".", "-"])
def test_train_never_replaces_its_corpus(folder, source, output):
    before = (folder / "a.txt").read_bytes()
    (folder / "link.txt").symlink_to("a.txt")
    (folder / "hard.txt").hardlink_to("a.txt")
    result = run("train", source, "-o", output, "--size=760", "--force", "-q", input=before)
    assert result.exit_code == 1
    assert "another output" in result.stderr
    assert (folder / output).read_bytes() == before


def test_train_never_replaces_an_input_named_like_the_emoji_file(folder):
    (folder / "emoji.json").write_bytes(before := json.dumps({"text": LINES[0]}).encode())
    assert "is also an input" in run("train", "emoji.json", "-o", ".", "--size=730", "--force", "-q").stderr
    assert (folder / "emoji.json").read_bytes() == before


def test_train_never_reads_an_earlier_output(folder):
    expected = train_vocabulary(LINES, 780, progress=False).checksum
    for output in ["out", "out", "other", "beside.txt", ".", "."]:
        assert expected in run("train", ".", "-o", output, "--size=780", "--force", "-q").stdout
    with pytest.warns(UserWarning, match="holds a vocabulary file"):
        assert train_vocabulary(read_texts(["a.txt", "out/vocab.txt"]), 780, progress=False).checksum == expected


def test_train_refuses_a_url_as_its_output(folder):
    assert "is a URL" in run("train", "a.txt", "-o", "s3://bucket/out", "--size=760", "-q").stderr
    assert [path.name for path in folder.iterdir()] == ["a.txt"]
