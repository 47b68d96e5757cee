"""The original encoders' recorded outputs, for every published vocabulary, on both back ends."""

import hashlib
import json

import pytest

from support import conformance_cases, heldout_texts, published_files, shared_path
from swe_tokenizer import SWEEncoder, SWEEncoder_ja
from swe_tokenizer.vocabulary.catalog import PUBLISHED


@pytest.mark.parametrize("name", PUBLISHED)
def test_recorded_outputs(backend, name):
    encoder = SWEEncoder.from_files(*published_files(name))
    for case in conformance_cases(name):
        assert encoder.encode(case["text"], clean=case["clean"]) == case["ids"], case
        assert encoder.decode(case["ids"]) == case["decoded"], case
    digests = json.loads(shared_path("conformance/heldout_digests.json").read_bytes())[name]
    for file_name, expected in digests.items():
        encoded = encoder.encode_batch(heldout_texts(file_name)[: expected["documents"]])
        joined = "\n".join(" ".join(map(str, ids)) for ids in encoded)
        assert hashlib.sha256(joined.encode()).hexdigest() == expected["sha256"], file_name


def test_the_authors_examples(backend):
    vocab_file, emoji_file = published_files("ja-swe32kfix")
    old = SWEEncoder_ja(vocab_file.read_bytes().decode().split("\n"), json.loads(emoji_file.read_bytes()))
    ids = old.encode("今日は日曜焼き肉定食をたべる")
    assert ids == [669, 26639, 4282, 28351, 26620, 27448, 12781, 26683, 18161, 26651]
    assert [old.decode([id_]) for id_ in ids] == ["今日", "は", "日曜", "焼", "き", "肉", "定食", "を", "たべ", "る"]
    assert old.encode("慶応𢙎応慶應") == [17764] * 3
    assert len(old) == 32000
