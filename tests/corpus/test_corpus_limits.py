"""What cannot work is refused at once."""

import gzip
import io
import sys
from pathlib import Path

import pytest
from corpus_support import contents, write

from swe_tokenizer.corpus import encode_corpus, merge_shards, read_corpus, read_texts

SHARDS = Path(__file__).parent / "fixtures" / "v1" / "shards"


class Endless(io.RawIOBase):
    """A pipe that gives `start`, then `unit` again and again, and fails the test if it is read far."""

    def __init__(self, start, unit):
        self.data = io.BytesIO(start + unit * (200_000 // len(unit)))

    def readable(self):
        return True

    def readinto(self, buffer):
        size = self.data.readinto(buffer)
        assert size, "it read far past the limit"
        return size


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("input_format", "start", "unit"),
    [
        ("text", b"", b"a"),
        ("lines", b"one\n", b"a"),
        ("jsonl", b'{"text": "', b"a"),
        ("json", b'["', b"a"),
        ("json", b'[{"a": [', b"1,\n"),
        ("csv", b"id,text\n1,", b"a"),
        ("csv", b'id,text\n1,"', b"a\n"),
        ("csv", b"id,text\n1,", b'"a\n",'),
    ],
)
def test_reading_stops_at_the_limit(tmp_path, encoder, small_blocks, monkeypatch, input_format, start, unit, workers):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless(start, unit))))
    with pytest.raises(ValueError, match=r"standard input, line \d: this is past the limit"):
        encode_corpus("-", tmp_path / "a.bin", encoder, input_format=input_format, workers=workers)
    assert contents(tmp_path) == {}


def test_a_compressed_line_of_four_gibibytes(tmp_path, encoder):
    source = write(tmp_path / "a.txt.gz", gzip.compress(b"a" * (1 << 22)) * 1024)
    with pytest.raises(ValueError, match="line 1: this is past the limit of 16 MiB"):
        encode_corpus(source, tmp_path / "a.bin", encoder)


@pytest.mark.parametrize("url", ["s3://bucket/a.bin", Path("gs://bucket/a.bin"), "simplecache::s3://bucket/a.bin"])
def test_a_url_is_never_taken_for_a_local_path(tmp_path, encoder, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.txt", "今日")
    for attempt in (
        lambda: merge_shards(SHARDS, url),
        lambda: merge_shards(url, "a.bin"),
        lambda: encode_corpus("a.txt", url, encoder),
        lambda: read_corpus(url),
    ):
        with pytest.raises(ValueError, match="is a URL, but only local paths"):
            attempt()
    with pytest.raises(ValueError, match="download it first"):
        list(read_texts(url))
    assert list(contents(tmp_path)) == ["a.txt"]
