"""A corpus of a lossless vocabulary decodes back to exactly its documents."""

import json

import pytest
from click.testing import CliRunner
from corpus_support import contents, expected_ids, json_lines, sample_texts, stored_ids, write

from support import require_module, tiny_rows
from swe_tokenizer import SWEEncoder
from swe_tokenizer.cli import group
from swe_tokenizer.corpus import encode_corpus, merge_shards
from swe_tokenizer.rules.lossless import escape

TEXTS = ["髙橋です👎 CO₂は❌", "a\r\nb\rc\n\n  d\t\u2028\0\x1a", "", "\ufeff▁ <SP><|endoftext|>ｶﾞ", *sample_texts(20)]
ROWS = list(dict.fromkeys([*tiny_rows("lossless"), *map(escape, ["\n", "\n\n", "\n ", "\n  ", " ", " \n"])]))


@pytest.fixture(scope="module")
def vocab(tmp_path_factory):
    return write(tmp_path_factory.mktemp("lossless") / "vocab.txt", "\n".join(ROWS) + "\n")


@pytest.fixture(scope="module")
def lossless(vocab):
    return SWEEncoder.from_files(vocab)


def call(*arguments):
    return CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False)


def decoded(corpus, vocab):
    lines = call("decode", "--json", corpus, "--vocab", vocab).stdout_bytes.splitlines()
    return [json.loads(line)["text"] for line in lines]


@pytest.mark.parametrize("name", ["a.bin", "a.npz", "a.parquet"])
@pytest.mark.parametrize("dropout", [0, 0.5])
def test_encode_then_decode(tmp_path, vocab, name, dropout):
    if name == "a.parquet":
        require_module("pyarrow")
    source = write(tmp_path / "a.jsonl", json_lines(TEXTS))
    assert call("encode", source, "-o", tmp_path / name, "--vocab", vocab, "--dropout", dropout).exit_code == 0
    assert decoded(tmp_path / name, vocab) == TEXTS


def test_a_text_file_keeps_its_line_ends_only_when_asked(tmp_path, vocab):
    arguments = ["encode", write(tmp_path / "a.txt", "a\r\nb\rc\n\x1a"), "-o", tmp_path / "a.bin", "--vocab", vocab]
    call(*arguments)
    assert decoded(tmp_path / "a.bin", vocab) == ["a\nb\nc\n"]
    call(*arguments, "--keep-line-ends")
    assert decoded(tmp_path / "a.bin", vocab) == ["a\r\nb\rc\n\x1a"]
    assert json.loads((tmp_path / "a.bin.manifest.json").read_bytes())["options"]["keep_line_ends"] is True


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    "text",
    ["  今日は\n" * 5000, "天気 \n\n" * 5000, "a" + "\n" * 9001 + "b" * 3000 + "\n  c", "\n".join(sample_texts(900))],
    ids=["indented", "spaces before line ends", "a long run", "mixed"],
)
def test_a_huge_text_is_never_cut_inside_a_piece(tmp_path, lossless, small_blocks, text, workers):
    assert not lossless.splits_at_lines
    encode_corpus(write(tmp_path / "a.txt", text), tmp_path / "a.bin", lossless, workers=workers)
    assert stored_ids(tmp_path / "a.bin") == expected_ids(lossless, [text])


def test_a_stretch_that_cannot_be_cut_has_the_limit_of_a_line(tmp_path, lossless, small_blocks):
    with pytest.raises(ValueError, match=r"a\.txt, line 1: this is past the limit"):
        encode_corpus(write(tmp_path / "a.txt", "\n" * 50_000), tmp_path / "a.bin", lossless)


def test_cleaning_says_why_it_cannot_apply(tmp_path, vocab):
    result = call("encode", write(tmp_path / "a.txt", "今日"), "-o", tmp_path / "a.bin", "--vocab", vocab, "--clean")
    assert result.exit_code == 1
    assert "lossless vocabulary cannot clean" in result.stderr
    assert list(contents(tmp_path)) == ["a.txt"]


def test_64k_ids_fit_16_bits(tmp_path):
    filler = [chr(0x20000 + number) for number in range(64_000)]
    rows = [*ROWS, *(piece for piece in filler if piece not in ROWS)][:64_000]
    encoder = SWEEncoder.from_files(write(tmp_path / "vocab.txt", "\n".join(rows) + "\n"))
    assert encode_corpus(write(tmp_path / "a.txt", rows[-1]), tmp_path / "a.bin", encoder)["dtype"] == "uint16"
    assert stored_ids(tmp_path / "a.bin")[0][0] == 63_999


def test_the_datatrove_step_and_merge(tmp_path, lossless, vocab):
    data = require_module("datatrove.data")
    from swe_tokenizer.corpus.datatrove import SWEShardWriter

    step = SWEShardWriter(str(tmp_path / "shards"), lossless)
    for rank, texts in enumerate([TEXTS[:3], TEXTS[3:]]):
        step.run([data.Document(text, "id") for text in texts], rank, 2)
    merge_shards(tmp_path / "shards", tmp_path / "a.bin")
    assert decoded(tmp_path / "a.bin", vocab) == TEXTS
