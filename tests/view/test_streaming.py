"""Decoding as a model writes: the encoder's stream, and SWEStreamer."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import PreTrainedTokenizerFast
from view_support import byte_fallback, byte_level

from support import make_encoder, require_module, tiny_rows
from swe_tokenizer import SWETokenizer, SWETokenizerFast
from swe_tokenizer.hf import SWEStreamer, graft_tokenizer

ENCODERS = {name: make_encoder(tiny_rows(name)) for name in ("v1", "v2", "bundled", "extended", "lossless")}
ENCODERS |= {
    compat: make_encoder(tiny_rows("v2"), compat=compat) for compat in ("gpt_neox_japanese", "gptsan_japanese")
}
# Where UTF-8's rules change: overlong forms, surrogates and the end of Unicode.
EDGE_BYTES = [0x41, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xC2, 0xE0, 0xE3, 0xED, 0xF0, 0xF4, 0xF5]


def any_ids(encoder):
    edges = [encoder.vocabulary.byte_ids[value] for value in EDGE_BYTES]
    return st.lists(st.sampled_from(edges) | st.integers(0, len(encoder) - 1), max_size=12)


@pytest.mark.parametrize("name", ENCODERS)
@given(data=st.data())
def test_a_stream_of_any_ids_joins_to_their_decoding(name, data):
    encoder = ENCODERS[name]
    ids = data.draw(any_ids(encoder))
    stream, text = encoder.decode_stream(), ""
    for count, id_ in enumerate(ids, 1):
        text += stream.step(id_)
        assert encoder.decode(ids[:count]).removeprefix(text).strip("\ufffd") == ""  # nothing certain is held back
    assert text + stream.finish() == encoder.decode(ids)


@pytest.mark.parametrize("name", ENCODERS)
def test_every_ids_bytes(name):
    encoder = ENCODERS[name]
    ids = range(len(encoder))
    assert [encoder.token_bytes(id_).decode(errors="replace") for id_ in ids] == [encoder.decode([id_]) for id_ in ids]
    assert b"".join(map(encoder.token_bytes, np.array(encoder.encode("今日 안")))) == "今日 안".encode()


@pytest.mark.parametrize("bad", [-1, 10**6, 1.0, "1", None])
def test_a_bad_id_is_refused_and_leaves_the_stream_whole(bad):
    encoder = ENCODERS["lossless"]
    first, *rest = encoder.encode("안")
    stream = encoder.decode_stream()
    stream.step(first)
    for call in (stream.step, encoder.token_bytes):
        with pytest.raises((TypeError, ValueError)):
            call(bad)
    assert list(map(stream.step, rest)) == ["", "안"]


def test_a_finished_stream_starts_afresh():
    encoder = ENCODERS["lossless"]
    stream = encoder.decode_stream()
    assert [stream.step(encoder.encode("안")[0]), stream.finish(), stream.finish()] == ["", "\ufffd", ""]
    assert stream.step(*encoder.encode("あ")) == "あ"


@pytest.fixture(scope="module")
def tokenizers(tiny_files):
    host = PreTrainedTokenizerFast(tokenizer_object=byte_level(), eos_token="<|endoftext|>")
    return {
        "folding": SWETokenizer(*tiny_files["bundled"]),
        "lossless": SWETokenizerFast(*tiny_files["lossless"]),
        "byte level": host,
        "grafted": graft_tokenizer(host, vocab="swe-lossless-16k"),
        "byte fallback": PreTrainedTokenizerFast(tokenizer_object=byte_fallback(), eos_token="</s>"),
    }


KINDS = ["folding", "lossless", "byte level", "grafted", "byte fallback"]


def streamed(streamer, *puts):
    for ids in puts:
        streamer.put(np.array(ids))
    streamer.end()
    return list(streamer)


@pytest.mark.parametrize("kind", KINDS)
def test_each_character_comes_with_its_last_token(tokenizers, kind):
    tokenizer, text = tokenizers[kind], "すもももです、「안녕」 the  cat\n\n 慶慶😀!"
    encoded = tokenizer(text, return_offsets_mapping=True)
    parts = streamed(SWEStreamer(tokenizer), *([id_] for id_ in encoded["input_ids"]))
    certain = [start for start, _ in encoded["offset_mapping"][1:]] + [len(text)] * 2
    assert ["".join(parts[:count]) for count in range(1, len(parts) + 1)] == [text[:end] for end in certain]


@pytest.mark.parametrize("kind", ["folding", "lossless", "byte level"])
@given(data=st.data())
def test_the_streamer_joins_to_the_decoding_of_any_ids(tokenizers, kind, data):
    tokenizer = tokenizers[kind]
    likely = st.sampled_from([*tokenizer.encode("안も\ufffd "), tokenizer.eos_token_id])
    puts = data.draw(st.lists(st.lists(likely | st.integers(0, len(tokenizer) - 1), min_size=1, max_size=3)))
    skip = data.draw(st.booleans())
    whole = tokenizer.decode([id_ for ids in puts for id_ in ids], skip_special_tokens=skip)
    assert "".join(streamed(SWEStreamer(tokenizer, skip_special_tokens=skip), *puts)) == whole


def test_a_cut_character_after_a_whole_one(tokenizers):
    """This is where the stream of the tokenizers library raises."""
    tokenizer = tokenizers["byte fallback"]
    ids = tokenizer.encode("안녕")[:-1] + tokenizer.encode("です")[1:]
    assert "".join(streamed(SWEStreamer(tokenizer), *([id_] for id_ in ids))) == "안\ufffd\ufffdです"


def test_one_streamer_serves_one_text_after_another(tokenizers):
    tokenizer = tokenizers["lossless"]
    streamer = SWEStreamer(tokenizer, skip_prompt=True, timeout=1)
    for answer in ("あ", "い"):
        assert streamed(streamer, [tokenizer.encode("今日は")], tokenizer.encode(answer)) == [answer, ""]
    with pytest.raises(ValueError, match="batch of 2"):
        streamer.put(np.zeros((2, 3), int))


def test_with_generate(tokenizers):
    torch = require_module("torch")
    from transformers import GPT2Config, GPT2LMHeadModel

    tokenizer = tokenizers["lossless"]
    torch.manual_seed(0)
    model = GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), n_layer=1, n_embd=8, n_head=1))
    inputs = tokenizer("今日は", return_tensors="pt")
    streamer = SWEStreamer(tokenizer, skip_prompt=True, timeout=60)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(model.generate, **inputs, streamer=streamer, do_sample=True, max_new_tokens=30)
        parts = list(streamer)
    assert len(parts) == 31
    assert "".join(parts) == tokenizer.decode(writing.result()[0, inputs["input_ids"].shape[1] :])
