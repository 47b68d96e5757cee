"""A field may lead through lists, as that of chat data does."""

import json

import pytest
from corpus_support import expected_ids, stored_ids, write

from support import require_module
from swe_tokenizer.corpus import encode_corpus, read_texts

TEXTS = ["天気は？", "晴れです。\n明日も。", "どうも"]
MESSAGES = [{"role": "user", "content": text} for text in TEXTS]
TOOL_CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": 1}]}
PARTS = [{"type": "image"}, {"type": "text", "text": TEXTS[1]}]
CHATS = {
    "plain": ("messages.content", [{"messages": MESSAGES[:2]}, {"messages": []}, {"messages": MESSAGES[2:]}]),
    "tool calls": ("messages.content", [{"messages": [MESSAGES[0], TOOL_CALL, *MESSAGES[1:]]}]),
    "lists in lists": ("a.b.content", [{"a": [{"b": [MESSAGES[:1], MESSAGES[1:2]]}, {"b": [MESSAGES[2:]]}]}]),
    "strings": ("text", [{"text": TEXTS[:2]}, {"text": TEXTS[2:]}]),
    "parts": ("messages.content.text", [{"messages": [MESSAGES[0], {"content": PARTS}, MESSAGES[2]]}]),
    "bare lists": ("content", [MESSAGES[:2], MESSAGES[2:]]),
}


def write_lines(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize("chat", CHATS)
def test_each_string_is_a_document(tmp_path, chat):
    field, records = CHATS[chat]
    assert list(read_texts(write_lines(tmp_path / "a.jsonl", records), field=field)) == TEXTS
    assert list(read_texts(write(tmp_path / "a.json", json.dumps(records, indent=1)), field=field)) == TEXTS


@pytest.mark.parametrize("chat", ["plain", "tool calls", "lists in lists", "strings"])
def test_so_it_is_in_parquet_and_arrow(tmp_path, chat):
    pa, pq = require_module("pyarrow"), require_module("pyarrow.parquet")
    field, records = CHATS[chat]
    table = pa.Table.from_pylist(records)
    pq.write_table(table, tmp_path / "a.parquet")
    with pa.ipc.new_stream(tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table, 1)
    for name in ("a.parquet", "a.arrow"):
        assert list(read_texts(tmp_path / name, field=field)) == TEXTS
        with pytest.raises(ValueError, match=f"no column 'body'; choose one with --field: .*{field}"):
            list(read_texts(tmp_path / name, field="body"))


def test_messages_that_datasets_has_stored_as_json(tmp_path):
    pa, pq = require_module("pyarrow"), require_module("pyarrow.parquet")
    if not hasattr(pa, "json_"):
        pytest.skip("this pyarrow has no JSON type")
    messages = pa.array(map(json.dumps, [TOOL_CALL, *MESSAGES]), pa.string()).cast(pa.json_())
    pq.write_table(pa.table({"messages": pa.ListArray.from_arrays([0, 2, 4], messages)}), tmp_path / "a.parquet")
    assert list(read_texts(tmp_path / "a.parquet", field="messages.content")) == TEXTS


@pytest.mark.parametrize(
    ("messages", "field", "message"),
    [
        (MESSAGES, "text", r"no field 'text'; choose one with --field: 'messages\.role', 'messages\.content'$"),
        (MESSAGES, "messages", r"is an object, .* --field: 'messages\.role', 'messages\.content'$"),
        (MESSAGES, "messages.contents", r"no field .* --field: 'messages\.role', 'messages\.content'$"),
        (MESSAGES, "messages.content.body", "no field"),
        ([{"content": PARTS[::-1]}], "messages.content", r"--field: 'messages\.content\.type', '.*\.content\.text'$"),
        ([TOOL_CALL], "messages.content", "is null"),
        ([*MESSAGES, {"content": 1}], "messages.content", "is a number"),
        ([*MESSAGES, "a message"], "messages.content", "no field"),
    ],
)
def test_an_error_leads_to_the_right_field(tmp_path, messages, field, message):
    with pytest.raises(ValueError, match=f"a.jsonl, line 1: .*{message}"):
        list(read_texts(write_lines(tmp_path / "a.jsonl", [{"messages": messages}]), field=field))


def test_a_bad_message_costs_its_whole_record(tmp_path, encoder):
    records = [{"messages": MESSAGES}, {"messages": [*MESSAGES, {"content": "\ud83d"}]}, {"messages": MESSAGES}]
    source = write_lines(tmp_path / "a.jsonl", records)
    manifest = encode_corpus(source, tmp_path / "a.bin", encoder, field="messages.content", skip_bad=True)
    assert "line 2" in manifest["first_skipped"][0]
    assert stored_ids(tmp_path / "a.bin") == expected_ids(encoder, TEXTS * 2)
