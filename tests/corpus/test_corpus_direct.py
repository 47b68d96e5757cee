"""Large blocks of JSON Lines skip Python's strings. Nothing but the time may show it."""

import json

import pytest
from corpus_support import contents, json_lines, sample_texts, write

from swe_tokenizer.corpus import direct, encode_corpus, jobs

TEXTS = sample_texts(60)
ODD_LINES = [
    b"",
    b'{"text": null}',
    b'{"text": 1}',
    b'{"text": ["a", "b"]}',
    b'{"text": "\\ud83d"}',
    b'{"text": "\xff"}',
    b'{"text": "a\tb"}',
    b'{"text": "a", "score": NaN}',
    b'{"text": "a"} {"text": "b"}',
    b'{"text":\n"a"}',
    b'{"text": 1, "text" :  "a" }',
    b'{"te\\u0078t": "a"}',
    b'{"body": "a"}',
    b'"a"',
]


def both_ways(monkeypatch, folder, encoder, name, **options):
    """Assert that the files are the same without the direct way, and return whether each block took it."""
    taken = []

    def watched(*arguments):
        batch = direct.encode_directly(*arguments)
        taken.append(batch is not None)
        return batch

    for way, replacement in {"direct": watched, "ordinary": lambda *arguments: None}.items():
        monkeypatch.setattr(jobs, "encode_directly", replacement)
        encode_corpus(folder / "in", folder / way / name, encoder, workers=1, **options)
    assert contents(folder / "direct") == contents(folder / "ordinary")
    return taken


@pytest.mark.parametrize("name", ["a.bin", "a.npz"])
@pytest.mark.parametrize("split_special_tokens", [True, False])
def test_good_records_go_directly(tmp_path, monkeypatch, small_blocks, encoder, name, split_special_tokens):
    write(tmp_path / "in" / "a.txt", "今日")  # held back, and so to be written first
    write(tmp_path / "in" / "b.jsonl", json_lines(TEXTS))
    write(tmp_path / "in" / "c.jsonl", "\r\n".join(json.dumps({"text": text}) for text in TEXTS))
    taken = both_ways(monkeypatch, tmp_path, encoder, name, split_special_tokens=split_special_tokens, combine=99)
    assert set(taken) == {True}


@pytest.mark.parametrize("line", ODD_LINES)
def test_an_odd_line_is_read_or_reported_as_ever(tmp_path, monkeypatch, small_blocks, encoder, line):
    good = json_lines(TEXTS).encode()
    write(tmp_path / "in" / "a.jsonl", good + line + b"\n" + good)
    assert True in both_ways(monkeypatch, tmp_path, encoder, "a.bin", skip_bad=True)


@pytest.mark.parametrize("options", [{"clean": True}, {"dropout": 0.5}, {"field": 'a"b'}])
def test_some_options_need_strings(tmp_path, monkeypatch, small_blocks, encoder, options):
    write(tmp_path / "in" / "a.jsonl", json_lines(TEXTS, options.get("field", "text")))
    assert set(both_ways(monkeypatch, tmp_path, encoder, "a.bin", **options)) == {False}
