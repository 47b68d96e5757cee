"""Fuzz the readers of text, tables, encoded corpora and shards, with atheris.

    python tests/fuzz/fuzz_corpus.py text -max_total_time=120
    python tests/fuzz/fuzz_corpus.py csv -max_total_time=120      (also json and arrow)
    python tests/fuzz/fuzz_corpus.py stored -max_total_time=120

Only a ValueError that names the file may come out. Text that is accepted must be encodable, and the same however
it is cut into blocks. A JSON array must give what json.loads gives.
Ids that are accepted must be the ids that were stored.
"""

import bz2
import csv
import functools
import gzip
import io
import json
import logging
import lzma
import shutil
import struct
import sys
import tempfile
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["swe_tokenizer.corpus"]):
    from swe_tokenizer import SWEEncoder
    from swe_tokenizer.corpus import merge_shards, read_corpus, read_texts
    from swe_tokenizer.corpus.formats import parquet
    from swe_tokenizer.corpus.read import blocks, documents, kinds, streams
    from swe_tokenizer.corpus.read.inputs import Source

V1 = Path(__file__).parent.parent / "corpus" / "fixtures" / "v1"
ENCODER = SWEEncoder.from_files(V1 / "vocab.txt", V1 / "emoji.json")
RECORDS = (V1 / "expected.jsonl").read_text("utf-8")
IDS = [json.loads(line)["ids"] for line in RECORDS.splitlines()]
NAMES = ["a.txt", "a.jsonl", "a", "a.parquet"]
FIELDS = ["text", "meta.text", "chat.content"]
ENCODINGS = [None, None, None, "cp932", "shift_jis", "euc_jp", "utf-16", "utf-32", "iso2022_jp", "utf-7", "gb18030"]
# The sizes of a block, of a read and of the sample that tells a format. Only JSON needs no more than its start.
SIZES = {name: [(1 << 20, 1 << 20, 1 << 16), (64, 1 << 20, 1 << 16)] for name in [*NAMES, "a.csv", "a.arrow"]}
SIZES["a.json"] = [(1 << 20, 1 << 20, 16), (64, 3, 16)]
STORED = [
    "corpus.bin",
    "corpus.idx",
    "corpus.npz",
    "corpus.parquet",
    "corpus.bin.manifest.json",
    "shards/000001.shard",
]


def fuzz_text(data):
    check_reading(NAMES[data[0] % len(NAMES)], data[2:], encoding=ENCODINGS[data[1] % len(ENCODINGS)])


def fuzz_table(name, data):
    field, content = FIELDS[data[0] % len(FIELDS)], data[2:]
    texts = check_reading(name, content, field=field)
    if name == "a.json" and content.startswith(b"[") and content.isascii() and b"\x1a" not in content:
        try:
            items = json.loads(content, parse_int=float)
        except (ValueError, RecursionError):
            assert texts is None
        else:
            if texts is not None and field == "text":
                assert texts == list(strings_in(items))
            if items and all(isinstance(item, str) and item.isascii() for item in items):
                assert texts == items


def strings_in(value):
    if isinstance(value, dict):
        yield from strings_in(value.get("text"))
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)
    elif value is not None:
        yield value


def check_reading(name, content, **options):
    path = FOLDER / name
    path.write_bytes(content)
    results = []
    for blocks.BLOCK_SIZE, streams.CHUNK, kinds.SAMPLE in SIZES[name]:
        try:
            texts = list(read_texts(path, **options))
        except ValueError as error:
            assert str(error).startswith(str(path)) and str(error).replace("\u3000", "").isprintable(), error
            texts = None
            results.append(None)
        else:
            results.append("".join(texts).encode())
    assert name == "a" or results[0] == results[1], results
    skipped = []
    for block in kinds.cut(Source.at(str(path)), blocks.Reading(whole_text=64, **options)):
        if isinstance(block, ValueError):
            skipped.append(block)
        else:
            "".join(documents.parse(block, options.get("field", "text"), skipped.append)).encode()
    assert bool(skipped) == (results[1] is None), skipped
    return texts


def resealed(shard):
    """`shard` with right checksums, so that damage reaches the code behind them."""
    shard, at = bytearray(shard), 8
    while at + 13 <= len(shard):
        size = int.from_bytes(shard[at + 5 : at + 13], "little")
        struct.pack_into("<I", shard, at + 1, zlib.crc32(shard[at : at + 1] + shard[at + 13 : at + 13 + size]))
        at += 13 + size
    return shard


def fuzz_stored(data):
    name, trusting = STORED[data[0] % len(STORED)], data[1] % 2
    corpus = FOLDER / name.removesuffix(".manifest.json").replace(".idx", ".bin")
    manifest = Path(f"{corpus}.manifest.json")
    (FOLDER / name).write_bytes(resealed(data[2:]) if name.endswith(".shard") else data[2:])
    try:
        if name.endswith(".shard"):
            merged = FOLDER / ("merged.npz" if trusting else "merged.bin")
            merge_shards(FOLDER / "shards", merged, combine=20, force=True)
            list(read_corpus(merged))
            return
        if trusting:
            manifest.unlink()
        ids = [document.tolist() for document in read_corpus(corpus, ENCODER)]
        assert trusting or ids == IDS, ids
    except ValueError as error:
        assert str(FOLDER) in str(error), error
    finally:
        shutil.copyfile(V1 / name, FOLDER / name)
        if (V1 / manifest.name).exists():
            shutil.copyfile(V1 / manifest.name, manifest)


def text_seeds():
    encodings = ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp932", "euc_jp", "iso2022_jp_ext")
    contents = [RECORDS.encode(encoding, "ignore") for encoding in encodings]
    contents += [compress(contents[0]) for compress in (gzip.compress, lzma.compress, bz2.compress)]
    with parquet.pa.BufferOutputStream() as stream:
        parquet.pq.write_table(parquet.pa.table({"text": RECORDS.split()}), stream, compression="none")
        contents += [stream.getvalue().to_pybytes(), parquet.pa.compress(contents[0], "zstd", asbytes=True)]
    return [bytes([name, 0]) + content for name in range(3) for content in contents]


def table_seeds(kind):
    texts = ["今日は", 'a,"b"\nc;', "x"]
    rows = [{"id": 1.5, "text": text, "meta": {"text": text}, "chat": [{"content": text}] * 2} for text in texts]
    if kind == "json":
        contents = [
            json.dumps(value, indent=indent).encode() for value in (rows, ["a", "b\n"], rows[0]) for indent in (None, 1)
        ]
    elif kind == "csv":
        contents = []
        for delimiter in ",;\t":
            file = io.StringIO()
            table = [["題"], [], ["id", "Text", "meta.text"], *([1, row["text"], "x"] for row in rows)]
            csv.writer(file, delimiter=delimiter).writerows(table + [row[::-1] for row in table[2:4]])
            contents += [file.getvalue().encode(encoding) for encoding in ("utf-8", "cp932", "utf-16")]
    else:
        pa, contents = parquet.pa, []
        plain = pa.Table.from_pylist(rows)
        for type_ in (pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())):
            table = plain.set_column(1, "text", pa.array(plain["text"].to_pylist(), type_))
            for new in (pa.ipc.new_stream, pa.ipc.new_file):
                with new(file := io.BytesIO(), table.schema) as writer:
                    writer.write_table(table, 2)
                contents.append(file.getvalue())
        contents += [content * 2 for content in contents[:2]]
    return [bytes([field, 0]) + content for field in range(len(FIELDS)) for content in contents]


def stored_seeds():
    return [bytes([n, trusting]) + (V1 / name).read_bytes() for n, name in enumerate(STORED) for trusting in (0, 1)]


if __name__ == "__main__":
    targets = {"text": (fuzz_text, text_seeds), "stored": (fuzz_stored, stored_seeds)}
    for kind in ("csv", "json", "arrow"):
        targets[kind] = functools.partial(fuzz_table, f"a.{kind}"), functools.partial(table_seeds, kind)
    target, seeds = targets[sys.argv[1]]
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        FOLDER = shutil.copytree(V1, Path(scratch, "files"))
        Path(scratch, "seeds").mkdir()
        for number, seed in enumerate(seeds()):
            Path(scratch, "seeds", str(number)).write_bytes(seed)
        replay = any(not argument.startswith("-") for argument in sys.argv[2:])
        arguments = [sys.argv[0], *sys.argv[2:], *([] if replay else [f"{scratch}/seeds"])]
        atheris.Setup(arguments, lambda data: target(data.ljust(2)))
        atheris.Fuzz()
