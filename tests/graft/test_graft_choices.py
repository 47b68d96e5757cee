"""The size of a graft, the user's words, and a host's Chinese."""

import hashlib
import json
import random

import pytest
from graft_hosts import SMALL, grafted, ids_of, tiny_lossless

from swe_tokenizer.hf import graft_tokenizer


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize(("text", "other"), [("プロトタイプ", "すもも"), ("すもも", "プロトタイプ")])
def test_a_small_graft_takes_the_pieces_that_the_texts_use(name, text, other):
    host = grafted(name).host
    size = 12 if text == "プロトタイプ" else 6
    tokenizer = graft_tokenizer(host, tiny_lossless(), max_new_ids=size, texts=[f"{text}\n" * 5000])
    assert size - 2 <= len(tokenizer) - len(host) <= size
    assert tokenizer.decode(ids_of(tokenizer, "\n" + text)[-1:]) == text
    assert tokenizer.decode(ids_of(tokenizer, "\n" + other)[-1:]) != other


def test_a_size_that_is_not_reached_changes_nothing():
    host, whole, *_ = grafted("byte-level")
    assert graft_tokenizer(host, tiny_lossless(), max_new_ids=10_000).get_vocab() == whole.get_vocab()


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("keep_chinese", [False, True])
def test_words_become_tokens_and_those_that_cannot_are_named(name, keep_chinese):
    words = ["心筋梗塞", "ドリンゴ", "iPS細胞", "二 語"]
    with pytest.warns(UserWarning, match="as one token: 'iPS細胞', '二 語'\\."):
        tokenizer = graft_tokenizer(grafted(name).host, tiny_lossless(), words=words, keep_chinese=keep_chinese)
    assert [tokenizer.decode(ids_of(tokenizer, "\n" + word)[-1:]) for word in words[:2]] == words[:2]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_new_ids": 0}, ValueError, "whole number"),
        ({"max_new_ids": 2, "words": ["心筋梗塞"]}, ValueError, "needs at least .* give fewer words"),
        ({"words": "心筋梗塞"}, TypeError, "put a text in a list"),
        ({"keep_chinese": "no"}, TypeError, "True, False or None"),
    ],
)
def test_bad_choices(options, error, message):
    with pytest.raises(error, match=message):
        graft_tokenizer(grafted("byte-level").host, tiny_lossless(), **options)


@pytest.mark.parametrize("name", SMALL)
def test_keep_chinese_adds_only_what_cannot_be_chinese(name):
    host, whole, *_ = grafted(name)
    tokenizer = graft_tokenizer(host, tiny_lossless(), keep_chinese=True)
    assert ids_of(tokenizer, "今日中文。") == ids_of(host, "今日中文。") != ids_of(whole, "今日中文。")
    assert tokenizer.decode(ids_of(tokenizer, "\nリンゴ")[-1:]) == "リンゴ"


@pytest.mark.parametrize("name", ["Llama 3", "Qwen2"])
@pytest.mark.parametrize("encoding", ["gb2312", "big5"])
def test_a_host_that_knows_chinese_keeps_its_ids_by_default(name, encoding):
    host, tokenizer, *_ = grafted(name)
    characters = [char for char in map(chr, range(0x4E00, 0xA000)) if char.encode(encoding, "ignore")]
    text = "".join(random.Random(0).choices([*characters, *"，。「」" * 100], k=100_000))
    assert ids_of(tokenizer, text) == ids_of(host, text)


@pytest.mark.parametrize(
    ("name", "options", "digest"),
    [
        ("GPT-2", {}, "8d3e142aa73325a8"),
        ("SmolLM2", {}, "ea7f38b10d536723"),
        ("Llama 3", {"keep_chinese": False}, "9c18afe928e973d4"),
        ("Qwen2", {"keep_chinese": False}, "9349367e72d69582"),
        ("Llama 2", {}, "87a6e260bb62f50c"),
    ],
)
def test_the_vocabulary_and_merges_of_release_0_3_0(name, options, digest):
    """People graft the same host twice, as for a model and its draft model, and need the same ids both times."""
    tokenizer = graft_tokenizer(grafted(name).host, **options) if options else grafted(name).tokenizer
    model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    assert (
        hashlib.sha256(json.dumps([sorted(model["vocab"].items()), model["merges"]]).encode()).hexdigest()[:16]
        == digest
    )
