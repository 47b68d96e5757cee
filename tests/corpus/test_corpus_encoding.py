import gzip
import json
import lzma
import os
import struct

import numpy as np
import pytest
from corpus_support import contents, expected_ids, json_lines, sample_texts, stored_ids, write

from support import heldout_texts, make_encoder, published_encoder, require_module, shared_path, tiny_rows
from swe_tokenizer import SWEEncoder
from swe_tokenizer.corpus import encode_corpus, jobs
from swe_tokenizer.corpus.formats import ids as batches
from swe_tokenizer.corpus.formats import megatron

TEXTS = sample_texts(120)
LONG = "".join(f"{text}\n" for text in sample_texts(80, seed=1))


@pytest.fixture(params=["bin", "parquet", "npz"])
def output(request, tmp_path):
    if request.param == "parquet":
        require_module("pyarrow")
    return tmp_path / "out" / f"corpus.{request.param}"


@pytest.fixture
def mixed(tmp_path, small_blocks):
    """A folder with every way of dividing work, and its documents."""
    folder = tmp_path / "in"
    write(folder / "0.jsonl", json_lines(TEXTS))
    write(folder / "1.txt", LONG)
    write(folder / "2.txt", LONG.replace("\n", "\r\n").encode("utf-16"))
    write(folder / "3.jsonl.gz", gzip.compress(json_lines(TEXTS).encode()))
    write(folder / "4.txt.xz", lzma.compress(LONG.encode()))
    write(folder / "5.txt", LONG + LONG.replace("\n", "\r"))
    for number in range(30):
        write(folder / "6" / f"{number:02}.txt", f"今日は{number}")
    return folder, [*TEXTS, LONG, LONG, *TEXTS, LONG, LONG * 2, *(f"今日は{number}" for number in range(30))]


@pytest.mark.parametrize("options", [{}, {"clean": True}, {"dropout": 0.4, "seed": 7}], ids=str)
def test_each_document_has_the_encoders_ids_whatever_the_workers(encoder, mixed, output, options):
    folder, texts = mixed
    manifest = encode_corpus(folder, output, encoder, workers=1, combine=700, **options)
    expected = expected_ids(encoder, texts, **options)
    assert stored_ids(output, encoder) == expected
    assert (manifest["documents"], manifest["tokens"]) == (len(texts), sum(map(len, expected)))
    assert manifest["characters"] == sum(map(len, texts))
    assert manifest["vocabulary"]["checksum"] == encoder.checksum
    assert manifest["options"].items() >= options.items()
    assert json.loads(output.with_name(f"{output.name}.manifest.json").read_bytes()) == manifest
    alone = contents(output.parent)
    assert len(alone) == 2 + (output.suffix == ".bin")
    encode_corpus(folder, output, encoder, workers=3, combine=700, **options)
    assert contents(output.parent) == alone


def test_the_size_of_the_units_of_work_changes_no_byte(tmp_path, encoder, output, request, monkeypatch):
    inputs = [write(tmp_path / "a.jsonl", json_lines(TEXTS)), write(tmp_path / "b.txt", LONG)]
    encode_corpus(inputs, output, encoder, combine=300)
    before = contents(output.parent)
    request.getfixturevalue("small_blocks")
    monkeypatch.setattr(jobs, "_MAX_TEXTS", 2)
    monkeypatch.setattr(batches, "_STEP", 40)
    monkeypatch.setattr(megatron, "_STEP", 7)
    encode_corpus(inputs, output, encoder, combine=300)
    assert contents(output.parent) == before


def test_dropout_on_a_text_past_the_limit_is_repeatable_and_loses_nothing(tmp_path, encoder, small_blocks):
    source, results = write(tmp_path / "a.txt", LONG * 8), []
    for workers in (1, 2):
        encode_corpus(source, tmp_path / "a.bin", encoder, dropout=0.5, workers=workers)
        results += stored_ids(tmp_path / "a.bin")
    [plain] = expected_ids(encoder, [LONG * 8])
    assert results[0] == results[1] != plain
    assert encoder.decode(results[0]) == encoder.decode(plain)


def test_real_text_with_a_published_vocabulary(output):
    encoder, name = published_encoder("ja-swe32kfix"), "literature_old_orthography.jsonl"
    names = [name, "news_blog_ud.jsonl"]
    encode_corpus([shared_path(f"corpus/heldout/{name}") for name in names], output, encoder, workers=2)
    assert stored_ids(output) == expected_ids(encoder, [text for name in names for text in heldout_texts(name)])


def test_a_typed_control_token_stays_text_unless_asked(tmp_path):
    encoder = SWEEncoder.bundled()
    end, mask = encoder.vocabulary.ids["<|endoftext|>"], encoder.vocabulary.ids["[MASK]"]
    source = write(tmp_path / "a.txt", "<|endoftext|>[MASK]")
    encode_corpus(source, tmp_path / "a", encoder)
    [ids] = stored_ids(tmp_path / "a.bin")
    assert (ids.count(end), ids.count(mask), encoder.decode(ids[:-1])) == (1, 0, "<|endoftext|>[MASK]")
    encode_corpus(source, tmp_path / "a", encoder, split_special_tokens=False)
    assert stored_ids(tmp_path / "a.bin") == [[end, mask, end]]


def test_input_formats(tmp_path, encoder):
    source = write(tmp_path / "a.jsonl", "今日\n \n天気\n")
    for input_format, texts in [("lines", ["今日", "天気"]), ("text", ["今日\n \n天気\n"])]:
        encode_corpus(source, tmp_path / "a.bin", encoder, input_format=input_format)
        assert stored_ids(tmp_path / "a.bin") == expected_ids(encoder, texts)


def test_parquet_input(tmp_path, encoder, small_blocks):
    pa, pq = require_module("pyarrow"), require_module("pyarrow.parquet")
    pq.write_table(pa.table({"body": [*TEXTS, None]}), tmp_path / "a.parquet", row_group_size=50)
    manifest = encode_corpus(tmp_path, tmp_path / "b.parquet", encoder, field="body", skip_bad=True, workers=2)
    assert stored_ids(tmp_path / "b.parquet") == expected_ids(encoder, TEXTS)
    assert "a.parquet, row 121: the text is null" in manifest["first_skipped"][0]
    assert encode_corpus(tmp_path, tmp_path / "b.parquet", encoder, field="body", skip_bad=True) == manifest


def test_nanogpt_reads_the_bin(tmp_path, encoder):
    encode_corpus(write(tmp_path / "a.jsonl", json_lines(TEXTS)), tmp_path / "train.bin", encoder)
    flat = [id_ for ids in expected_ids(encoder, TEXTS) for id_ in ids]
    assert np.memmap(tmp_path / "train.bin", dtype=np.uint16, mode="r").tolist() == flat


@pytest.mark.parametrize(("size", "dtype"), [(65536, "uint16"), (65537, "int32")])
def test_ids_widen_when_the_vocabulary_needs_it(tmp_path, output, size, dtype):
    filler = [chr(0x5000 + n // 300) + chr(0x6000 + n % 300) for n in range(size - len(tiny_rows()))]
    encoder = make_encoder(filler + tiny_rows())
    assert encode_corpus(write(tmp_path / "a.jsonl", json_lines(TEXTS)), output, encoder)["dtype"] == dtype
    assert stored_ids(output) == expected_ids(encoder, TEXTS)
    assert stored_ids(output)[0][-1] == size - 1


def test_a_document_too_long_for_megatron_becomes_several_sequences(tmp_path, encoder, monkeypatch):
    monkeypatch.setattr(megatron, "MAX_SEQUENCE", 4)
    texts = ["abc", "abcdefghi", "", "abcdefg"]
    encode_corpus(write(tmp_path / "a.jsonl", json_lines(texts)), tmp_path / "a.bin", encoder)
    assert struct.unpack("<9sQBQQ7i7q5q", (tmp_path / "a.idx").read_bytes()) == (
        *(b"MMIDIDX\0\0", 1, 8, 7, 5),
        *(4, 4, 4, 2, 1, 4, 4),
        *(0, 8, 16, 24, 28, 30, 38),
        *(0, 1, 4, 5, 7),
    )
    assert stored_ids(tmp_path / "a.bin") == expected_ids(encoder, texts)


def test_datasets_loads_the_parquet(tmp_path, encoder):
    datasets = require_module("datasets")
    encode_corpus(write(tmp_path / "a.jsonl", json_lines(TEXTS)), tmp_path / "a.parquet", encoder)
    loaded = datasets.Dataset.from_parquet(str(tmp_path / "a.parquet"), cache_dir=str(tmp_path / "cache"))
    assert loaded.to_dict() == {"input_ids": expected_ids(encoder, TEXTS)}


def test_a_document_too_long_for_a_parquet_row_goes_on_in_the_next(tmp_path, encoder, mixed, monkeypatch):
    pq, parquet = require_module("pyarrow.parquet"), require_module("swe_tokenizer.corpus.formats.parquet")
    monkeypatch.setattr(parquet, "ROW_GROUP", 50)
    monkeypatch.setattr(parquet, "MAX_ROW", 60)
    folder, texts = mixed
    encode_corpus(folder, tmp_path / "a.parquet", encoder)
    expected = expected_ids(encoder, texts)
    rows = [ids[start : start + 60] for ids in expected for start in range(0, len(ids), 60)]
    assert pq.read_table(tmp_path / "a.parquet")["input_ids"].to_pylist() == rows
    assert stored_ids(tmp_path / "a.parquet") == expected


@pytest.mark.parametrize("combine", [0, 13, 14, 500, 10**9])
def test_npz_arrays_end_where_the_text_reaches_combine(tmp_path, encoder, mixed, combine):
    folder, texts = mixed
    arrays, size = [[]], 0
    for text, ids in zip(texts, expected_ids(encoder, texts), strict=True):
        arrays[-1] += ids
        size += len(text + "<|endoftext|>")
        if size >= combine:
            arrays, size = [*arrays, []], 0
    encode_corpus(folder, tmp_path / "a.npz", encoder, combine=combine)
    with np.load(tmp_path / "a.npz") as npz:
        assert {name: npz[name].tolist() for name in npz.files} == {f"arr_{n}": a for n, a in enumerate(arrays) if a}
        assert npz["arr_0"].dtype == np.int64


def test_a_vocabulary_whose_spellings_span_lines_never_has_a_text_cut(tmp_path, small_blocks):
    encoder = make_encoder([*tiny_rows(), "<BR><BR>"])
    assert not encoder.splits_at_lines
    text = "今日\n\n\n" * 1000
    encode_corpus(write(tmp_path / "a.txt", text), tmp_path / "a.bin", encoder)
    assert stored_ids(tmp_path / "a.bin") == expected_ids(encoder, [text])
    with pytest.raises(ValueError, match=r"a\.txt.*cannot be given a text in parts"):
        encode_corpus(write(tmp_path / "a.txt", text * 4), tmp_path / "a.bin", encoder)


@pytest.fixture
def faulty(tmp_path, small_blocks):
    """Inputs with every kind of fault, the documents that survive, and the faults in order."""
    folder = tmp_path / "in"
    good = json_lines(TEXTS[:40])
    write(folder / "a.jsonl", f'{good}{{"text": \n{good}{json_lines(["あ" * 12_000])}{{"id": 1}}\n{good}')
    write(folder / "b.txt", bytes(range(256)))
    write(folder / "c.txt", "")
    write(folder / "d.jsonl.gz", gzip.compress(good.encode())[:-4])
    write(folder / "e.txt", "今日はいい天気です\n".encode() + b"\xff\n")
    write(folder / "f.txt", LONG.encode() + b"\xff\n" + LONG.encode())
    write(folder / "g.txt.gz", gzip.compress(LONG.encode())[:-4])
    write(folder / "h.txt", "a" * 40_000)
    write(folder / "i.txt.gz", gzip.compress("今日".encode())[:-4])
    write(folder / "j.txt", "今日")
    after = LONG.count("\n") + 1
    places = [
        "a.jsonl, line 41",
        "a.jsonl, line 82",
        "a.jsonl, line 83",
        "b.txt, line 3",
        "c.txt",
        "d.jsonl.gz, line 41",
    ]
    places += ["e.txt, line 2", f"f.txt, line {after}", f"g.txt.gz, line {after}", "h.txt, line 1", "i.txt.gz, line 1"]
    return folder, [*TEXTS[:40] * 4, LONG * 2, LONG, "今日"], places


@pytest.mark.parametrize("workers", [1, 3])
def test_the_first_fault_stops_the_run_and_leaves_the_earlier_output(tmp_path, encoder, faulty, output, workers):
    encode_corpus(write(tmp_path / "a.txt", "今日"), output, encoder)
    before = contents(output.parent)
    with pytest.raises(ValueError, match=r"a\.jsonl, line 41: broken JSON"):
        encode_corpus(faulty[0], output, encoder, workers=workers)
    assert contents(output.parent).items() >= before.items()


@pytest.mark.parametrize("workers", [1, 3])
def test_skip_bad_keeps_the_rest_and_lists_each_fault(tmp_path, encoder, faulty, workers, caplog):
    folder, texts, places = faulty
    manifest = encode_corpus([folder, folder / "gone"], tmp_path / "a.bin", encoder, skip_bad=True, workers=workers)
    assert stored_ids(tmp_path / "a.bin") == expected_ids(encoder, texts)
    listed = [message.removeprefix(f"{folder}{os.sep}").split(": ")[0] for message in manifest["first_skipped"]]
    assert sorted(listed) == sorted(["gone", *places])
    assert caplog.messages == [f"skipped {message}" for message in manifest["first_skipped"]]


def test_the_manifest_stays_small_however_much_is_skipped(tmp_path, encoder, caplog):
    source = write(tmp_path / "a.jsonl", "broken\n" * 500 + json_lines(["今日"]))
    manifest = encode_corpus(source, tmp_path / "a.bin", encoder, skip_bad=True)
    assert (manifest["skipped"], len(manifest["first_skipped"]), len(caplog.messages)) == (500, 100, 500)


@pytest.mark.parametrize("content", ["broken\n", json_lines(["", ""])])
def test_nothing_to_encode_is_an_error_even_with_skip_bad(tmp_path, encoder, output, content):
    with pytest.raises(ValueError, match="no text to encode"):
        encode_corpus(write(tmp_path / "a.jsonl", content), output, encoder, skip_bad=True)
    assert contents(output.parent) == {}


def test_the_users_files_are_not_replaced(tmp_path, encoder):
    source = write(tmp_path / "a.txt", "今日")
    write(tmp_path / "theirs.idx", "theirs")
    write(tmp_path / "in.npz", "theirs")
    write(tmp_path / ".b.bin.partial" / "notes", "theirs")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"theirs\.idx exists.*--force"):
        encode_corpus(source, tmp_path / "theirs.bin", encoder)
    with pytest.raises(ValueError, match="both input and output"):
        encode_corpus(tmp_path / "in.npz", tmp_path / "in.npz", encoder, force=True)
    with pytest.raises(ValueError, match="in the way"):
        encode_corpus(source, tmp_path / "b.bin", encoder, restart=True)
    assert contents(tmp_path) == before
    encode_corpus(source, tmp_path / "theirs.bin", encoder, force=True)
    assert stored_ids(tmp_path / "theirs.bin") == expected_ids(encoder, ["今日"])


def test_a_stale_manifest_does_not_give_away_a_file(tmp_path, encoder):
    source = write(tmp_path / "a.txt", "今日")
    encode_corpus(source, tmp_path / "a.npz", encoder)
    write(tmp_path / "a.npz", "theirs")
    with pytest.raises(ValueError, match=r"a\.npz exists.*--force"):
        encode_corpus(source, tmp_path / "a.npz", encoder)


def test_an_input_in_a_folder_is_never_the_output(tmp_path, encoder):
    require_module("pyarrow")
    write(tmp_path / "a.txt", "今日")
    with pytest.raises(ValueError, match="both input and output"):
        encode_corpus(tmp_path, write(tmp_path / "train.parquet", "theirs"), encoder, force=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": ".npz"}, "must be a file name"),
        ({"dropout": 2}, "dropout"),
        ({"seed": None}, "seed"),
        ({"workers": 0}, "at least 1"),
        ({"input_format": "xml"}, "unknown input format"),
        ({"output": "a.csv"}, r"\.bin, \.parquet or \.npz"),
        ({"output": "-"}, "must be a file name"),
        ({"encoder": "swe-32k"}, "must be an SWEEncoder"),
        ({"encoder": make_encoder(tiny_rows()[:-1])}, r"no <\|endoftext\|> entry"),
    ],
)
def test_bad_options_touch_nothing(tmp_path, encoder, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((ValueError, TypeError), match=message):
        encode_corpus(write(tmp_path / "a.txt", "今日"), **{"output": "a.bin", "encoder": encoder} | options)
    assert list(contents(tmp_path)) == ["a.txt"]
