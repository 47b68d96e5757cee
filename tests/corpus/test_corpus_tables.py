"""Spreadsheets, JSON arrays, nested fields and saved datasets give the documents of a clean file."""

import csv
import gzip
import io
import json
import tracemalloc

import pytest
from click.testing import CliRunner
from corpus_support import call, expected_ids, json_lines, sample_texts, stored_ids, write
from hypothesis import given
from hypothesis import strategies as st

from support import require_module
from swe_tokenizer.cli import group
from swe_tokenizer.corpus import encode_corpus, read_texts
from swe_tokenizer.corpus.read import streams

TEXTS = ["駅前の店は、朝から混んでいた。", '珈琲は1,200円; 高い。\n店主は"特別"だと言う。', " また行きたい。\t"]
ROWS = [["id", "text", "label"], *([number, text, "良い"] for number, text in enumerate(TEXTS))]
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


def table(rows, **options):
    file = io.StringIO()
    csv.writer(file, **options).writerows(rows)
    return file.getvalue()


def read(path, content, **options):
    return list(read_texts(write(path, content), **options))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp932", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "unnamed"])
def test_tables_as_excel_saves_them(tmp_path, name, delimiter, encoding):
    assert read(tmp_path / name, table(ROWS, delimiter=delimiter).encode(encoding)) == TEXTS


FORMS = {
    "title": table([["調査の結果"], [], *ROWS]),
    "padded title": table([["調査の結果", "", ""], ["作成日", "4月1日", ""], ["", "", ""], *ROWS]),
    "title like the field": table([["Text"], *ROWS]),
    "padded title like the field": table([["text", "", ""], ["", "", ""], *ROWS]),
    "title with a date at the right": table([["調査の結果", "", "4月1日"], *ROWS]),
    "separator line": "sep=;\r\n" + table(ROWS, delimiter=";"),
    "other case and width": table([["ID", " Ｔｅｘｔ ", "Label"], *ROWS[1:]]),
    "exact name wins": table([["Text", "text", "label"], *ROWS[1:]]),
    "empty rows and cells": table([ROWS[0], [], ROWS[1], ["", "", ""], [9, " ", "無"], *ROWS[2:], []]),
    "index column": table([["", "text"], *enumerate(TEXTS)]),
    "empty margins": table([["", *row, "", ""] for row in ROWS]),
    "all quoted": table(ROWS, quoting=csv.QUOTE_ALL),
    "spaces after commas": table(ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "one column": table([["text"], *zip(TEXTS)]),
    "one column with a title": table([["調査"], [], ["text"], *zip(TEXTS)], delimiter=";"),
    "joined files": table(ROWS[:2]) + "\ufeff" + table([ROWS[0], *ROWS[2:]]),
    "joined in another order": table(ROWS[:2]) + "\ufeff" + table(row[::-1] for row in [ROWS[0], *ROWS[2:]]),
    "joined with an index": table([["", "text"], [0, TEXTS[0]], ["", "text"], *enumerate(TEXTS[1:])]),
    "long title": table([["前書き。\n" * 10_000], *ROWS]),
    "many notes": table([["# 調査の注意", "", ""]] * 5000 + ROWS),
    "many empty rows": table([["", "", ""]] * 20_000 + ROWS),
    "many columns": table([*(f"設問{number}" for number in range(10_000)), *row] for row in ROWS[:1])
    + table([*[""] * 10_000, *row] for row in ROWS[1:]),
    "trailing cells left out": table([ROWS[0], *(row[:2] for row in ROWS[1:])]),
    "CR line ends": table(ROWS).replace("\r\n", "\n").replace("\n", "\r"),
}


@pytest.mark.parametrize("form", FORMS)
def test_untidy_tables(tmp_path, form):
    assert read(tmp_path / "a.csv", FORMS[form]) == TEXTS


def test_a_cell_that_holds_the_fields_name_is_not_a_header(tmp_path):
    assert read(tmp_path / "a.csv", ",kind,text\n0,text,\n1,text,あ\n2,word,text\n") == ["あ", "text"]


def test_a_row_is_data_unless_its_cells_are_exactly_the_headers_names(tmp_path, caplog):
    log = "time,user,type,text\n9:00,user,text,こんにちは\n9:01,bot,text,ご用件は\n9:02,time,text,user\n"
    assert read(tmp_path / "a.csv", log) == ["こんにちは", "ご用件は", "user"]
    assert read(tmp_path / "a.csv", "2024,text\n1,あ\ntext,2024\nい,2\n") == ["あ", "い"]
    assert read(tmp_path / "a.csv", "text\nあ\n\ufefftext\nい\n") == ["あ", "い"]
    assert not caplog.text


def test_a_row_that_names_the_column_below_a_full_row_is_no_header(tmp_path):
    with pytest.raises(ValueError, match=r"no column 'text'.*'type', 'body'"):
        read(tmp_path / "a.csv", "time,type,body\n9:00,text,こんにちは\n9:01,text,ご用件は\n")


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl", "a.parquet"])
def test_several_fields_are_read_in_the_order_given_without_the_empty_ones(tmp_path, name, encoder):
    records = [{"output": "はい", "input": "", "ask": "挨拶して"}, {"output": None, "input": "猫", "ask": "訳して"}]
    if name == "a.parquet":
        require_module("pyarrow.parquet").write_table(
            require_module("pyarrow").Table.from_pylist(records), tmp_path / name
        )
    else:
        contents = {
            "a.csv": table([records[0], *(record.values() for record in records)]),
            "a.json": json.dumps(records),
        }
        write(tmp_path / name, contents.get(name) or "\n".join(map(json.dumps, records)))
    wanted = ["挨拶して", "はい", "訳して", "猫"]
    assert list(read_texts(tmp_path / name, field=["ask", "input", "output"])) == wanted
    fields = ["--field=ask", "--field=input", "--field=output"]
    assert call("encode", tmp_path / name, "-o", tmp_path / "a.bin", "--vocab=swe-8k", *fields).exit_code == 0
    assert call("decode", tmp_path / "a.bin", "--vocab=swe-8k").stdout.split() == wanted
    assert len(call("tokenize", "--ids", "--file", tmp_path / name, *fields).stdout.splitlines()) == 4
    with pytest.raises(ValueError, match=r"no (field|column) 'outptu'"):
        list(read_texts(tmp_path / name, field=["ask", "outptu"]))


@pytest.mark.parametrize(
    ("name", "content", "lost"),
    [
        ("a.tsv", 'id\ttext\n1\tあ\n2\t"い\n' + "3\tう\n" * 1000, "from line 3 to the end of the file, line 1003"),
        ("a.tsv", 'id\ttext\n1\t"あ\n2\tい\n3\t"う"\n4\tえ\n', "from line 2 to line 4"),
        ("a.json", '["あ",\n"い" "う"]', "from item 3 to the end of the file"),
        ("a.jsonl.gz", gzip.compress(json_lines("あい").encode())[:-4], "from line 3 to the end of the file"),
    ],
    ids=["open to the end", "closed by a later quote", "JSON", "archive"],
)
def test_a_skip_says_from_where_to_where_the_file_was_lost(tmp_path, encoder, name, content, lost):
    manifest = encode_corpus(write(tmp_path / name, content), tmp_path / "a.bin", encoder, skip_bad=True)
    assert manifest["first_skipped"][0].endswith(f"The text is lost {lost}")


def test_one_column_keeps_its_bare_commas(tmp_path):
    assert read(tmp_path / "a.csv", "text\nyes, a text, no\nb\n") == ["yes, a text, no", "b"]


def test_a_cell_past_the_csv_modules_own_limit(tmp_path):
    assert read(tmp_path / "a.csv", table([["id", "text"], [1, "あ\n" * 100_000]])) == ["あ\n" * 100_000]


NESTED = [{"id": 1, "meta": {"text": text, "score": float("nan")}} for text in TEXTS]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "unnamed"])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("chunk", [3, 1 << 20])
def test_json_arrays(tmp_path, monkeypatch, name, indent, chunk):
    monkeypatch.setattr(streams, "CHUNK", chunk)
    assert read(tmp_path / name, json.dumps(TEXTS, indent=indent)) == TEXTS
    objects = json.dumps([{"text": text} for text in TEXTS], indent=indent, ensure_ascii=False)
    assert read(tmp_path / name, objects.encode("cp932")) == TEXTS
    assert read(tmp_path / name, json.dumps(NESTED, indent=indent).encode("utf-16"), field="meta.text") == TEXTS
    one_by_one = "\n".join(json.dumps(record, indent=indent) for record in NESTED)
    assert read(tmp_path / name, one_by_one, field="meta.text") == TEXTS


@given(st.lists(st.text('あa ,;"\\\n😀]', min_size=1, max_size=300).filter(str.strip), min_size=1, max_size=9))
def test_rows_survive_any_cut(tmp_path, small_blocks, monkeypatch, texts):
    monkeypatch.setattr("swe_tokenizer.corpus.read.kinds.SAMPLE", 32)
    assert read(tmp_path / "a.csv", table([["id", "text"], *enumerate(texts)])) == texts
    assert read(tmp_path / "a.json", json.dumps([{"n": -1.5e30, "ok": False, "text": text} for text in texts])) == texts


def test_a_key_with_a_dot_wins_over_a_nested_one(tmp_path):
    assert read(tmp_path / "a.jsonl", '{"a.b": "点", "a": {"b": "中"}}\n{"a": {"b": "中"}}', field="a.b") == [
        "点",
        "中",
    ]


def test_nested_parquet_and_arrow(tmp_path):
    pa, pq = require_module("pyarrow"), require_module("pyarrow.parquet")
    data = pa.Table.from_pylist(NESTED)
    pq.write_table(data, tmp_path / "a.parquet")
    for name, new in (("stream.arrow", pa.ipc.new_stream), ("file", pa.ipc.new_file)):
        with new(tmp_path / name, data.schema) as writer:
            writer.write_table(data, 2)
    for name in ("a.parquet", "stream.arrow", "file"):
        assert list(read_texts(tmp_path / name, field="meta.text")) == TEXTS
        with pytest.raises(ValueError, match=r"no column 'text'; choose one with --field: id, meta\.text, meta\.score"):
            list(read_texts(tmp_path / name))
    with pytest.raises(ValueError, match="row 3: this is not a whole Arrow file"):
        read(tmp_path / "cut.arrow", (tmp_path / "stream.arrow").read_bytes()[:-20], field="meta.text")


def test_a_folder_saved_by_datasets(tmp_path, caplog):
    datasets = require_module("datasets")
    splits = {
        "train": datasets.Dataset.from_dict({"text": TEXTS}),
        "valid": datasets.Dataset.from_dict({"text": ["別"]}),
    }
    datasets.DatasetDict(splits).save_to_disk(tmp_path, num_shards={"train": 2, "valid": 1})
    datasets.load_from_disk(tmp_path / "train").map(lambda row: {"text": "cached"})
    assert list((tmp_path / "train").glob("cache-*.arrow"))
    assert list(read_texts(tmp_path / "train")) == TEXTS
    assert not caplog.text
    with pytest.raises(ValueError, match=r"holds the splits train, valid; name .*train$"):
        list(read_texts(tmp_path))
    (tmp_path / "train" / "data-00001-of-00002.arrow").unlink()
    with pytest.raises(ValueError, match=r"data-00001-of-00002\.arrow: No such file"):
        list(read_texts(tmp_path / "train"))
    write(tmp_path / "train" / "state.json", "[" * 100_000)
    with pytest.raises(ValueError, match=r"state\.json: this does not list"):
        list(read_texts(tmp_path / "train"))


@pytest.mark.parametrize("format", ["ARROW1", "stream"])
def test_arrow_that_is_cut_or_joined_never_gives_a_part_in_silence(tmp_path, format):
    pa = require_module("pyarrow")

    def arrow_bytes(texts):
        data, file = pa.table({"text": pa.array(texts, pa.string_view())}), io.BytesIO()
        with (pa.ipc.new_stream if format == "stream" else pa.ipc.new_file)(file, data.schema) as writer:
            writer.write_table(data, 1)
        return file.getvalue()

    whole = arrow_bytes(TEXTS)
    assert read(tmp_path / "a.arrow", whole) == TEXTS
    for size in range(4, len(whole), 4):
        with pytest.raises(ValueError, match="not a whole Arrow file"):
            read(tmp_path / "a.arrow", whole[:size])
    if format == "stream":
        assert read(tmp_path / "a.arrow", whole + arrow_bytes(["続き"])) == [*TEXTS, "続き"]
    else:
        with pytest.raises(ValueError, match="name joined files one by one"):
            read(tmp_path / "a.arrow", whole + whole)


def test_arrow_as_polars_writes_it(tmp_path):
    """Its strings are views, and what follows its signature is not a stream."""
    pa = require_module("pyarrow")
    categories = pa.DictionaryArray.from_arrays(pa.array(range(3), pa.uint32()), pa.array(TEXTS, pa.string_view()))
    data, file = pa.table({"text": categories}), io.BytesIO()
    with pa.ipc.new_file(file, data.schema) as writer:
        writer.write_table(data)
    written = file.getvalue()
    assert read(tmp_path / "a.arrow", written[:8] + b"\4" + bytes(7) + written[16:]) == TEXTS


def test_the_folder_of_load_dataset_is_read_without_its_caches(tmp_path, caplog):
    datasets = require_module("datasets")
    for split in ("test", "train"):
        rows = datasets.Dataset.from_generator(
            lambda: ({"text": text} for text in TEXTS), split=split, cache_dir=tmp_path / split
        )
        rows.map(lambda row: {"text": "cached"})
    (cache,) = (tmp_path / "train").rglob("cache-*.arrow")
    assert list(read_texts(cache.parent)) == TEXTS
    assert not caplog.text
    assert list(read_texts(tmp_path / "train")) == TEXTS
    next((tmp_path / "test").rglob("*-test.arrow")).rename(cache.with_name("generator-test-00000-of-00001.arrow"))
    with pytest.raises(ValueError, match="holds the splits generator-test, generator-train"):
        list(read_texts(cache.parent))


def test_a_folders_tables_are_read_unless_they_stand_beside_a_corpus(tmp_path, caplog):
    write(tmp_path / "a.json", '["配列"]')
    assert list(read_texts(tmp_path)) == ["配列"]
    write(tmp_path / "b.csv.gz", gzip.compress(table(ROWS).encode()))
    assert list(read_texts(tmp_path)) == TEXTS
    write(tmp_path / "c.txt", "本文" * 100)
    assert list(read_texts(tmp_path)) == ["本文" * 100]
    assert "left out 2 other file(s)" in caplog.text
    assert list(read_texts(tmp_path, ignore=lambda path: path.endswith("c.txt"))) == TEXTS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "調査\n\nid;body\n1;あ\n2;い\n", "no column 'text'; choose one with --field: 'id', 'body'$"),
        ("a.csv", "body\nあ\nう\nえ\n", "no column 'text'; choose one with --field: 'body'$"),
        ("a.csv", ",kind,body\n0,text,あ\n1,image,い\n", "no column 'text'.*: 'kind', 'body'$"),
        ("a.csv", 'id,body\n1,"a\nText\nb"\n2,c\n', "no column 'text'.*: 'id', 'body'$"),
        ("a.csv", ",body\n0,text\n1,い\n", "no column 'text'.*: 'body'$"),
        ("a.json", '{"text":{"0":"あ","1":"い"}}', r'to_json\(orient="records"\)'),
        ("a.csv", "text,text\na,b\n", "2 columns named 'text'"),
        ("a.csv", "id,text\n1,\n", "column 'text' has no text"),
        ("a.csv", "\n\n", "it is empty"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,1,200円\n', "line 4: this row has 3 cells and the header 2"),
        ("a.csv", "id,text\n1,a\n合計\n", "line 3: this row ends after 1 of the header's 2 cells"),
        ("a.csv", 'id,text\n1,a\n2,"cut\nshort', "line 3: broken quoting"),
        ("a.tsv", 'id\ttext\n1\t"Go," she said\n', r"line 2: broken quoting \('\\t' expected"),
        ("a.csv", "id,text\n1,あ\n".encode() + b"2,\xff\n", "line 3: this is not valid.*--encoding"),
        ("a.csv", "id,text\n1,a\n".encode("utf-16-le"), "for UTF-16, give --encoding"),
        ("a.json", "[]", "it is empty"),
        ("a.json", '["a",\n1.5e3]', "line 2: item 2: this is not a JSON object"),
        ("a.json", '[{"meta": {"body": "a"}, "id": 1}]', r"item 1: no field 'text'.*: 'meta\.body', 'id'"),
        ("a.json", '["a",\n"\\ud83d"]', "line 2: item 2: .*lone surrogate"),
        ("a.json", '["a",\n"b"', "line 2: .*closing ] is missing"),
        ("a.json", '["a",\n\n"b', "line 3: broken JSON"),
        ("a.json", '["a",]', "line 1: broken JSON"),
        ("a.json", '["a"]\n["b"]', "line 2: something follows the JSON array"),
        ("a.json", '["あ",\n"'.encode() + b'\xff"]', "line 2: this is not valid.*--encoding"),
        ("a.json.gz", gzip.compress(b'["a"]')[:-4], "the gzip data is truncated"),
        ("a.json", "[" * 200_000, "line 1: the JSON is nested too deeply"),
        ("unnamed", '{"a":' * 200_000, "line 1: the JSON is nested too deeply"),
        *[(name, POINTER, "a Git LFS pointer") for name in ("a.txt.gz", "a.csv", "a.parquet", "a.arrow", "unnamed")],
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_faults_name_their_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(tmp_path / name, content)
    assert str(caught.value).startswith(str(tmp_path / name))


@pytest.mark.parametrize(("name", "content"), [("a.csv", "id,text\n1,あ\n"), ("a.json", '["あ"]'), ("a", POINTER)])
def test_any_file_can_be_read_as_text(tmp_path, name, content):
    assert read(tmp_path / name, content, input_format="text") == [content]


@pytest.mark.parametrize(
    "content", ["Read the text, please.\nYes, I will.\n", "int a;\ntext;\nb;\n", '["引用"]とある。']
)
def test_prose_and_code_are_not_taken_for_records(tmp_path, content, caplog):
    assert read(tmp_path / "unnamed", content) == [content]
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "| id | text |\n|---|---|\n| 1 | あ |\n| 2 | い |\n"),
        ("unnamed", "| id | text |\n|---|---|\n| 1 | あ |\n| 2 | い |\n"),
        ("a.txt", "x" * 256 + "Gustar is a verb, not the mark of a tar archive."),
    ],
    ids=["markdown", "unnamed markdown", "ustar"],
)
def test_text_that_resembles_another_format_stays_text(tmp_path, name, content):
    assert read(tmp_path / name, content) == [content]


def test_a_text_file_in_a_saved_dataset_does_not_hide_its_rows(tmp_path):
    datasets = require_module("datasets")
    datasets.DatasetDict(train=datasets.Dataset.from_dict({"text": TEXTS})).save_to_disk(tmp_path / "saved")
    write(tmp_path / "saved" / "train" / "LICENSE.txt", "許諾")
    assert list(read_texts(tmp_path / "saved")) == list(read_texts(tmp_path / "saved" / "train")) == TEXTS
    assert list(read_texts(tmp_path)) == TEXTS


@pytest.mark.parametrize("first", ["[]", '["配列"]'])
def test_an_array_on_the_first_line_costs_json_lines_only_that_line(tmp_path, encoder, first):
    source = write(tmp_path / "a.jsonl", f'{first}\n{{"text": "今日"}}\n')
    assert encode_corpus(source, tmp_path / "a.bin", encoder, skip_bad=True)["skipped"] == 1
    assert stored_ids(tmp_path / "a.bin") == expected_ids(encoder, ["今日"])


@pytest.mark.parametrize(("name", "field"), [("a.txt", "text"), ("a.txt", "body"), ("a.dat", "text")])
def test_a_table_under_another_name_needs_the_option(tmp_path, name, field):
    content = table(ROWS, delimiter="\t").encode("utf-16")
    with pytest.raises(ValueError, match="--input-format"):
        read(tmp_path / name, content, field=field)
    assert read(tmp_path / name, content, input_format="tsv") == TEXTS


def test_a_field_is_not_ignored_for_a_source_of_unknown_format(tmp_path):
    with pytest.raises(ValueError, match="no field or column 'body'"):
        read(tmp_path / "unnamed", "文章", field="body")


@pytest.mark.parametrize("workers", [1, 2])
def test_encode_shares_tables_among_workers_and_skips_bad_rows(tmp_path, encoder, small_blocks, workers):
    texts = [text for text in sample_texts(80) if text.strip()]
    rows = table([["id", "text"], *enumerate(texts)]) + '1,a,b\n2,"a"b\n3,今日\n'
    inputs = [write(tmp_path / "a.csv", rows), write(tmp_path / "b.json", json.dumps([*texts, None, "今日"]))]
    manifest = encode_corpus(inputs, tmp_path / "a.bin", encoder, skip_bad=True, workers=workers)
    assert stored_ids(tmp_path / "a.bin") == expected_ids(encoder, [*texts, "今日"] * 2)
    assert manifest["skipped"] == 3


@pytest.mark.parametrize("command", ["evaluate {} --json", "tokenize --file {} --ids"])
def test_other_commands_read_tables(tmp_path, vocab_file, command):
    def output(name, content, *options):
        arguments = [*command.format(write(tmp_path / name, content)).split(), "--vocab", str(vocab_file), *options]
        result = CliRunner().invoke(group, arguments, catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout.replace(name, "")

    assert output("a.txt", table(ROWS), "--input-format", "csv") == output("a.jsonl", json_lines(TEXTS))


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_memory_does_not_grow_with_the_input(tmp_path, small_blocks, name):
    def peak(count):
        texts = ["今日は晴れ。" * 100] * count
        write(tmp_path / name, json.dumps(texts) if name == "a.json" else table([["id", "text"], *enumerate(texts)]))
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_texts(tmp_path / name)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1000) < 1.5 * peak(100)
