import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from corpus_support import contents, expected_ids, json_lines, run, sample_texts, stored_ids, write

from support import make_encoder, require_module, tiny_rows
from swe_tokenizer.corpus import encode_corpus, merge_shards

pytestmark = pytest.mark.skipif(version("transformers") < "5", reason="datatrove installs beside transformers 5 only")

# datatrove's readers leave out empty documents.
TEXTS = [text for text in sample_texts(150) if text]
OPTIONS = {"clean": True, "dropout": 0.3, "seed": 5}


@pytest.fixture(autouse=True)
def step():
    require_module("datatrove")
    from swe_tokenizer.corpus.datatrove import SWEShardWriter

    return SWEShardWriter


def documents(texts):
    from datatrove.data import Document

    return [Document(text, str(number)) for number, text in enumerate(texts)]


@pytest.mark.parametrize("size", [500, 70_000])
def test_the_bin_and_idx_are_those_of_datatroves_megatron_writer(tmp_path, size):
    from datatrove.pipeline.tokens.megatron_tokenizer import MegatronTokenizedFile

    filler = [chr(0x5000 + n // 300) + chr(0x6000 + n % 300) for n in range(size)]
    encoder = make_encoder(filler + tiny_rows())
    encode_corpus(write(tmp_path / "a.jsonl", json_lines(TEXTS)), tmp_path / "ours.bin", encoder)
    theirs = MegatronTokenizedFile(str(tmp_path), "theirs", token_size=2 if size == 500 else 4)
    for ids in expected_ids(encoder, TEXTS):
        theirs.write(ids)
    theirs.close()
    files = contents(tmp_path)
    assert (files["ours.bin"], files["ours.idx"]) == (files["theirs.bin"], files["theirs.idx"])


@pytest.mark.parametrize("executor", ["local", "ray"])
def test_a_pipeline_and_a_merge_give_the_bytes_of_encode(tmp_path, encoder, vocab_file, executor):
    require_module("orjson")
    if executor == "ray":
        require_module("ray")
    for number, part in enumerate([TEXTS[:70], TEXTS[70:]]):
        write(tmp_path / "in" / f"{number}.jsonl", json_lines(part))
    script = [sys.executable, Path(__file__).with_name("run_pipeline.py"), executor, vocab_file, json.dumps(OPTIONS)]
    subprocess.run(script, cwd=tmp_path, check=True, timeout=300)
    assert sorted(os.listdir(tmp_path / "shards")) == ["000000.shard", "000001.shard", "000002.shard"]

    assert run("merge", tmp_path / "shards", "-o", tmp_path / "merged" / "a.bin").returncode == 0
    assert stored_ids(tmp_path / "merged" / "a.bin", encoder) == expected_ids(encoder, TEXTS, **OPTIONS)
    for name in ("a.npz", "a.parquet"):
        merge_shards(tmp_path / "shards", tmp_path / "merged" / name, combine=900)
    for name in ("a.bin", "a.npz", "a.parquet"):
        encode_corpus(tmp_path / "in", tmp_path / "alone" / name, encoder, combine=900, **OPTIONS)
    merged, alone = contents(tmp_path / "merged"), contents(tmp_path / "alone")
    assert merged.keys() == alone.keys()
    assert all(merged[name] == alone[name] for name in alone if not name.endswith(".json"))


def test_merge_refuses_what_would_lose_or_repeat_documents(tmp_path, encoder, step, small_blocks):
    def refused(message, *names):
        with pytest.raises(ValueError, match=message):
            merge_shards([tmp_path / name for name in names], tmp_path / "out" / "a.bin")
        assert contents(tmp_path / "out") == {}

    writer = step(str(tmp_path / "a"), encoder)
    writer.run(documents(TEXTS), 0, 3)
    writer.run(documents(TEXTS), 2, 3)
    refused(r"1 of 3 tasks have not finished \(rank 1\)", "a")

    with pytest.raises(ValueError, match=f"document '{len(TEXTS)}'"):
        writer.run(documents([*TEXTS, "\ud800"]), 1, 3)
    assert sorted(os.listdir(tmp_path / "a")) == ["000000.shard", "000002.shard"]

    writer.run(documents(["今日"]), 1, 2)
    refused("several runs", "a")
    writer.run(documents(["今日"]), 1, 3)
    copy = shutil.copy(tmp_path / "a" / "000001.shard", tmp_path / "a" / "copy.shard")
    refused("several runs", "a")
    os.remove(copy)

    step(str(tmp_path / "b"), encoder, clean=True).run(documents(["天気"]))
    refused("different vocabularies or options", "a", "b")
    step(str(tmp_path / "b"), encoder).run(documents(["天気"]))
    write(tmp_path / "c" / "000000.shard", (tmp_path / "b" / "000000.shard").read_bytes()[:-1])
    refused("not a whole shard", "a", "c")

    merge_shards([tmp_path / "a", tmp_path / "b"], tmp_path / "out" / "a.bin")
    assert stored_ids(tmp_path / "out" / "a.bin") == expected_ids(encoder, [*TEXTS, "今日", *TEXTS, "天気"])
