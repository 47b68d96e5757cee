"""Reading encoded corpora. Release 0.1.0 wrote fixtures/v1, and 0.3.0 fixtures/v2: never regenerate them."""

import json
import shutil
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from corpus_support import stored_ids, write

from support import require_module
from swe_tokenizer import SWEEncoder
from swe_tokenizer.corpus import encode_corpus, merge_shards, read_corpus

V1 = Path(__file__).parent / "fixtures" / "v1"
RECORDS = [json.loads(line) for line in (V1 / "expected.jsonl").read_bytes().splitlines()]
IDS = [record["ids"] for record in RECORDS]
ENCODER = SWEEncoder.from_files(V1 / "vocab.txt", V1 / "emoji.json")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(V1, tmp_path / "v1")


@pytest.fixture(params=["bin", "parquet", "npz"])
def corpus(request, folder):
    if request.param == "parquet":
        require_module("pyarrow")
    return folder / f"corpus.{request.param}"


def test_version_1_still_opens(corpus):
    assert stored_ids(corpus) == stored_ids(corpus, ENCODER) == IDS
    assert {ids.dtype for ids in read_corpus(corpus)} == {np.dtype(np.int32)}


def test_version_1_shards_still_merge(tmp_path):
    merge_shards(V1 / "shards", tmp_path / "a.bin")
    assert stored_ids(tmp_path / "a.bin", ENCODER) == IDS


def test_the_same_text_still_gives_the_same_bytes(tmp_path):
    encode_corpus(V1 / "expected.jsonl", tmp_path / "corpus.bin", ENCODER)
    for name in ("corpus.bin", "corpus.idx", "corpus.bin.manifest.json"):
        assert (tmp_path / name).read_bytes() == (V1 / name).read_bytes()


V2 = V1.with_name("v2")
V2_IDS = [json.loads(line)["ids"] for line in (V2 / "expected.jsonl").read_bytes().splitlines()]


@pytest.fixture(scope="module")
def v2_tokenizer():
    require_module("transformers")
    from swe_tokenizer import SWETokenizer

    tokenizer = SWETokenizer(V2 / "vocab.txt", V2 / "emoji.json", do_lower_case=True)
    tokenizer.add_tokens(["<|turn|>"])
    return tokenizer


@pytest.mark.parametrize("format", ["bin", "parquet", "npz"])
def test_version_2_still_opens(format, v2_tokenizer):
    if format == "parquet":
        require_module("pyarrow")
    assert stored_ids(V2 / f"corpus.{format}") == stored_ids(V2 / f"corpus.{format}", v2_tokenizer) == V2_IDS


def test_version_2_is_still_merged_and_written_with_the_same_bytes(tmp_path, v2_tokenizer):
    merge_shards(V2 / "shards", tmp_path / "merged.bin")
    assert stored_ids(tmp_path / "merged.bin", v2_tokenizer) == V2_IDS
    encode_corpus(V2 / "expected.jsonl", tmp_path / "corpus.bin", v2_tokenizer)
    for name in ("corpus.bin", "corpus.idx", "corpus.bin.manifest.json"):
        assert (tmp_path / name).read_bytes() == (V2 / name).read_bytes()


def damaged(data):
    """Every shortening of `data`, and every change of one bit at either end of a byte."""
    for at in range(len(data)):
        yield data[:at]
        for bit in (1, 128):
            yield data[:at] + bytes([data[at] ^ bit]) + data[at + 1 :]


@pytest.mark.parametrize(
    "name", ["corpus.bin", "corpus.idx", "corpus.npz", "corpus.parquet", "corpus.bin.manifest.json"]
)
def test_damage_never_gives_wrong_ids_silently(folder, name):
    if "parquet" in name:
        require_module("pyarrow")
    corpus = folder / name.removesuffix(".manifest.json").replace(".idx", ".bin")
    for data in damaged((V1 / name).read_bytes()):
        write(folder / name, data)
        try:
            assert stored_ids(corpus, ENCODER) == IDS
        except ValueError as error:
            assert str(error).startswith(str(corpus))


def test_a_damaged_shard_is_always_refused(folder):
    for data in damaged((V1 / "shards" / "000001.shard").read_bytes()):
        write(folder / "shards" / "000001.shard", data)
        with pytest.raises(ValueError, match=r"000001\.shard: this is not a whole shard"):
            merge_shards(folder / "shards", folder / "merged.bin")
    assert not (folder / "merged.bin").exists()


def test_later_versions_are_refused(folder):
    manifest = folder / "corpus.bin.manifest.json"
    write(manifest, json.dumps(json.loads(manifest.read_bytes()) | {"version": 99}))
    with pytest.raises(ValueError, match="version 99 is unknown; upgrade"):
        read_corpus(folder / "corpus.bin")
    head = b'{"version": 99}'
    write(
        folder / "shards" / "000001.shard", b"SWESHARDH" + struct.pack("<IQ", zlib.crc32(b"H" + head), len(head)) + head
    )
    with pytest.raises(ValueError, match="version 99 is unknown; upgrade"):
        merge_shards(folder / "shards", folder / "merged.bin")


def test_without_a_manifest_the_encoder_is_needed(corpus):
    Path(f"{corpus}.manifest.json").unlink()
    with pytest.raises(ValueError, match=r"manifest\.json is missing"):
        read_corpus(corpus)
    assert stored_ids(corpus, ENCODER) == IDS


@pytest.mark.parametrize(
    "array", [np.array([1.5]), np.array([[1]]), np.array([-1]), np.array([1 << 32]), np.array([None])], ids=repr
)
def test_an_npz_of_something_else(tmp_path, array):
    np.savez(tmp_path / "a.npz", array)
    with pytest.raises(ValueError, match=r"a\.npz: "):
        stored_ids(tmp_path / "a.npz", ENCODER)


def test_an_npz_that_claims_an_impossible_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("arr_0.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<i8", "fortran_order": False, "shape": (1 << 55,)})
    with pytest.raises(ValueError, match=r"not a whole \.npz"):
        stored_ids(tmp_path / "a.npz", ENCODER)
