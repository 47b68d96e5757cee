"""On Windows the program expands its own arguments. It must expand the paths, and nothing else."""

import json
import os
import sys
import types

import click.core
import pytest

from swe_tokenizer import cli
from swe_tokenizer.cli import windows
from swe_tokenizer.saved import load_encoder


@pytest.fixture
def run(tiny_files, tmp_path, monkeypatch, capsys):
    """Run the program as on Windows, in a home folder that holds the vocabulary and some texts."""
    (tmp_path / "vocab.txt").write_bytes(tiny_files["lossless"][0].read_bytes())
    (tmp_path / "texts").mkdir()
    for name in ("b.txt", "a.txt", "1.txt", "[1].txt"):
        (tmp_path / "texts" / name).write_text(name, "utf-8")
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE", "PLACE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(cli, "_ON_WINDOWS", True)
    monkeypatch.setattr(click.core, "os", types.SimpleNamespace(**{**vars(os), "name": "nt"}))
    # `main` sets up the whole process, which here is pytest's.
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(cli.warnings, "formatwarning", cli.warnings.formatwarning)

    def run(command, *arguments):
        monkeypatch.setattr(sys, "argv", ["swe-tokenizer", command, "--vocab", "~/vocab.txt", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        output = capsys.readouterr()
        return output.err if stop.value.code else output.out

    return run


@pytest.mark.parametrize("text", ["*", "~", "~/です", "%PLACE%", "$PLACE", "texts/?.txt"])
def test_text_stays_as_typed(run, text):
    assert json.loads(run("tokenize", "--json", text))["ids"] == load_encoder("vocab.txt").encode(text)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("texts/?.txt", ["1.txt", "a.txt", "b.txt"]),
        ("$PLACE/**/[ab].txt", ["a.txt", "b.txt"]),
        ("~/texts/[1].txt", ["[1].txt"]),
    ],
)
def test_inputs_may_be_patterns(run, pattern, names):
    run("encode", pattern, "-o", "~/corpus.bin", "--workers", "1")
    assert [json.loads(line)["text"] for line in run("decode", "--json", "corp*.bin").splitlines()] == names


def test_a_page_goes_to_the_home_folder(run, tmp_path):
    run("tokenize", "--html", "~/page.html", "*")
    assert (tmp_path / "page.html").exists()


def test_a_weight_names_its_input_as_typed(run, tmp_path):
    assert windows._expand({"~/texts": 2.0}) == {str(tmp_path / "texts"): 2.0}


def test_a_pattern_that_matches_nothing_is_named(run):
    assert "texts/*.csv" in run("encode", "texts/*.csv", "-o", "corpus.bin")


def test_a_list_of_ids_is_no_pattern(run, tmp_path):
    ids = load_encoder("vocab.txt").encode("今日は")
    (tmp_path / str(ids[0])[0]).touch()
    assert run("decode", str(ids)) == "今日は\n"
