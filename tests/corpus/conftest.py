import pytest

from support import make_encoder, tiny_rows, write_tiny_files
from swe_tokenizer.corpus.read import blocks, streams


@pytest.fixture(scope="session")
def encoder():
    return make_encoder(tiny_rows())


@pytest.fixture(scope="session")
def vocab_file(tmp_path_factory):
    return write_tiny_files(tmp_path_factory.mktemp("vocabulary"))[0]


@pytest.fixture
def small_blocks(monkeypatch):
    """Shrink the units of work, so that a few kilobytes cross many blocks and shards."""
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 512)
    monkeypatch.setattr(blocks, "MAX_DOCUMENT_SIZE", 1 << 15)
    monkeypatch.setattr(streams, "CHUNK", 301)
