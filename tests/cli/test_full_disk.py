"""A command that runs out of room names what it could not write. A limit on file sizes stands in for the disk."""

import os
import subprocess
import sys
import tempfile

import pytest
from click.testing import CliRunner

from support import require_module, write_tiny_files
from swe_tokenizer import SWEEncoder
from swe_tokenizer.cli import group
from swe_tokenizer.corpus.formats.ids import BatchEncoder
from swe_tokenizer.corpus.formats.shards import ShardWriter, shard_name

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and /dev/full")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Under the limit, an import would leave half a .pyc file.
    write_tiny_files(tmp_path, "lossless")
    (tmp_path / "a.txt").write_text("今日は心電図をとる。\n" * 500, "utf-8")
    return tmp_path


def without_room(call):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        return call()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("command", "package"),
    [
        ("encode a.txt --vocab vocab.txt --workers 1 -o out.bin", "numpy"),
        ("train a.txt --extend swe-8k --size 8002 -o out", "numpy"),
        ("tokenize 今日は --vocab vocab.txt --html out.html", "jinja2"),
        ("convert --vocab vocab.txt -o out", "transformers"),
        ("gguf --vocab swe-lossless-16k -o out.gguf", "gguf"),
    ],
    ids=lambda value: value.split()[0],
)
def test_the_output_is_named_and_nothing_is_left(folder, command, package):
    require_module(package)
    before = set(os.listdir())
    result = without_room(lambda: CliRunner().invoke(group, command, catch_exceptions=False))
    assert f"Error: {command.split()[-1]}: File too large; make room" in result.stderr
    assert set(os.listdir()) == before


def test_merge_names_its_output(folder):
    (folder / "shards").mkdir()
    encode = BatchEncoder(SWEEncoder.bundled("swe-8k"), clean=None, dropout=0, seed=0, split_special_tokens=True)
    with open(folder / "shards" / shard_name(0), "wb") as file:
        shard = ShardWriter(file, encode.settings, 0, 1)
        shard.add(encode(["今日は晴れ。" * 500]))
        shard.finish()
    result = without_room(lambda: CliRunner().invoke(group, "merge shards -o out.bin", catch_exceptions=False))
    assert "Error: out.bin: File too large; make room" in result.stderr


def test_extending_a_tokenizer_names_the_systems_temporary_folder(folder):
    require_module("transformers")
    assert CliRunner().invoke(group, "convert --vocab swe-8k -o base").exit_code == 0
    command = "train a.txt --extend base --size 8002 -o out"
    result = without_room(lambda: CliRunner().invoke(group, command, catch_exceptions=False))
    assert f"Error: out: File too large; make room there and in {tempfile.gettempdir()}" in result.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_standard_output_is_named(folder, unbuffered):
    command = [sys.executable, "-m", "swe_tokenizer", "decode", "--vocab", "vocab.txt", "300"]
    with open("/dev/full", "wb") as full:
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=environment, timeout=60)
    assert result.stderr.startswith(b"Error: standard output: No space left on device; make room")
    assert result.stderr.count(b"\n") == 1
    assert result.returncode == 1
