"""GGUF files in llama.cpp itself: those of `swe-tokenizer gguf`, and those of the unmodified converter."""

import json
import warnings

import pytest
from click.testing import CliRunner
from heldout import all_heldout_texts
from llama_tools import assert_same_ids, convert_unmodified, converter_folder, server, tokenize
from tiny_models import tiny_model
from transformers import AutoTokenizer

from support import published_encoder, published_files, require_module
from swe_tokenizer import SWEEncoder, SWETokenizer
from swe_tokenizer.cli import group

require_module("gguf")
pytestmark = pytest.mark.filterwarnings("ignore:.*llama.cpp")

LOSSLESS = "swe-lossless-32k"
PROMPT = "今日は ガイドです。\n\tすもも😀 é"


def gguf(*arguments):
    result = CliRunner().invoke(group, ["gguf", *map(str, arguments)])
    assert result.exit_code == 0, result.output


def folded(encoder, texts):
    return [encoder.decode(ids) for ids in encoder.encode_batch(texts)]


def test_a_lossless_vocabulary_on_held_out_text(tmp_path):
    gguf("--vocab", LOSSLESS, "-o", tmp_path / "vocab.gguf")
    encoder = SWEEncoder.bundled(LOSSLESS)
    odd = ["\ufeffa", "  a\r\n\tb  ", "𩸽안\U0010ffff\x01", "<0x41><|byte65|>[PAD]"]
    assert_same_ids(tmp_path / "vocab.gguf", encoder, odd + all_heldout_texts())
    assert tokenize(tmp_path / "vocab.gguf", "a▁b") == encoder.encode("a b")  # the one limit


def test_swe_32k_on_folded_held_out_text(tmp_path):
    gguf("--vocab", "swe-32k", "-o", tmp_path / "vocab.gguf")
    encoder, texts = SWEEncoder.bundled("swe-32k"), all_heldout_texts()
    assert encoder.encode_batch(folded(encoder, texts)) == encoder.encode_batch(texts)
    assert_same_ids(tmp_path / "vocab.gguf", encoder, folded(encoder, texts))
    assert tokenize(tmp_path / "vocab.gguf", "慶應") != encoder.encode("慶應")


# One has pieces that never win and pieces whose characters have no entry; the other has no entry for byte 255.
@pytest.mark.parametrize("name", ["ja-swe36k", "ja-bpe"])
def test_a_published_vocabulary_on_folded_text(name, tmp_path):
    gguf("--vocab", published_files(name)[0], "-o", tmp_path / "vocab.gguf")
    encoder = published_encoder(name)
    texts = ["いいなぁ、あれぇ。(^_^)", *all_heldout_texts()[::20]]
    assert_same_ids(tmp_path / "vocab.gguf", encoder, folded(encoder, texts))


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled", "extended", "lossless"])
def test_a_folders_added_tokens_and_roles(rule_set, tiny_files, tmp_path):
    tokenizer = SWETokenizer(*tiny_files[rule_set])
    tokenizer.add_tokens(["New York", "東京大学"])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|im_end|>"]})
    tokenizer.save_pretrained(tmp_path / "saved")
    gguf("--vocab", tmp_path / "saved", "-o", tmp_path / "vocab.gguf")
    text = PROMPT + "天気です New Yorkと東京大学<|im_end|>[PAD]<|endoftext|>"
    assert tokenize(tmp_path / "vocab.gguf", text) == tokenizer.encode(text)
    split = tokenize(tmp_path / "vocab.gguf", text, "--no-parse-special")
    assert not set(split) & set(tokenizer.all_special_ids)


@pytest.mark.parametrize(
    ("rule_set", "added", "text", "differs"),
    [
        ("lossless", ["東京", "京都府"], "東京都府", True),
        ("lossless", ["ab", "b円"], "ab円", True),  # it counts bytes
        ("lossless", ["東京都", "都府", "東京", "京", "ももも"], "東京都府と東京府、京都府ももももも", False),
        ("bundled", ["^_"], "(^_^)", True),
        ("bundled", ["(^_^)です"], "(^_^)(^_^)です", False),
    ],
)
def test_overlapping_added_tokens_get_a_warning_when_the_ids_differ(
    rule_set, added, text, differs, tiny_files, tmp_path
):
    tokenizer = SWETokenizer(*tiny_files[rule_set])
    tokenizer.add_tokens(added)
    tokenizer.save_pretrained(tmp_path / "saved")
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        gguf("--vocab", tmp_path / "saved", "-o", tmp_path / "vocab.gguf")
    assert any("can overlap" in str(warning.message) for warning in warned) == differs
    assert (tokenize(tmp_path / "vocab.gguf", text) != tokenizer.encode(text)) == differs


@pytest.mark.parametrize(("rule_set", "is_dropped"), [("lossless", False), ("bundled", True), ("v2", True)])
def test_a_byte_order_mark_at_the_start_or_after_an_added_token(rule_set, is_dropped, tiny_files, tmp_path):
    tokenizer = SWETokenizer(*tiny_files[rule_set])
    gguf("--vocab", tiny_files[rule_set][0], "-o", tmp_path / "vocab.gguf")
    text = "\ufeffあ\ufeffい<|endoftext|>\ufeffう"
    read_as = "あ\ufeffい<|endoftext|>う" if is_dropped else text
    assert tokenize(tmp_path / "vocab.gguf", text) == tokenizer.encode(read_as)


def assert_greedy_tokens(file, model, tokenizer):
    """The server refuses output that is not UTF-8, and stops at a control token, so both sides leave those out."""
    import torch

    spare = range(len(tokenizer), model.config.vocab_size)
    banned = [*tokenizer.byte_token_ids.values(), *tokenizer.all_special_ids, *spare]
    prompt = tokenizer.encode(PROMPT)
    wanted = model.generate(torch.tensor([prompt]), max_new_tokens=20, do_sample=False, suppress_tokens=banned)
    wanted = wanted[0, len(prompt) :].tolist()
    assert len(set(wanted)) > 3
    with server(file) as post:
        request = {"n_predict": 20, "temperature": 0, "return_tokens": True, "cache_prompt": False}
        request["logit_bias"] = [[id_, False] for id_ in banned]
        for sent in (PROMPT, prompt):
            answer = post("/completion", request | {"prompt": sent})
            assert (answer["tokens"], answer["content"]) == (wanted, tokenizer.decode(wanted))
        schema = {"const": {"都市 名": "東京 😀"}}
        answer = post("/completion", {"prompt": PROMPT, "n_predict": 150, "seed": 0, "json_schema": schema})
        assert json.loads(answer["content"]) == schema["const"]


@pytest.mark.parametrize(
    ("kind", "rule_set", "spare_rows", "options"),
    [
        ("gpt2", "bundled", 0, {}),
        ("gpt_neox", "v1", 5, {}),
        ("llama", "lossless", 3, {"add_bos_token": True}),
    ],
)
def test_a_model_gives_the_greedy_tokens_of_transformers(kind, rule_set, spare_rows, options, tiny_files, tmp_path):
    tokenizer = SWETokenizer(*tiny_files[rule_set], **options)
    model = tiny_model(kind, tokenizer, spare_rows)
    model.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    before = {file: file.read_bytes() for file in (tmp_path / "model").iterdir()}
    gguf(tmp_path / "model", "--converter", converter_folder(), "--outtype", "f32", "-o", tmp_path / "model.gguf")
    assert {file: file.read_bytes() for file in (tmp_path / "model").iterdir()} == before
    assert_greedy_tokens(tmp_path / "model.gguf", model, tokenizer)


def test_yarn_with_the_settings_that_are_let_through(tiny_files, tmp_path):
    tokenizer = SWETokenizer(*tiny_files["lossless"])
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64, "beta_fast": 32, "mscale": 2}
    model = tiny_model("llama", tokenizer, rope_scaling=yarn)
    model.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    gguf(tmp_path / "model", "--converter", converter_folder(), "--outtype", "f32", "-o", tmp_path / "model.gguf")
    assert_greedy_tokens(tmp_path / "model.gguf", model, tokenizer)


def test_the_unmodified_converter_on_a_lossless_llama_folder(tmp_path):
    tokenizer = SWETokenizer.from_bundled(LOSSLESS)
    model = tiny_model("llama", tokenizer)
    for folder in ("saved", "saved again"):
        model.save_pretrained(tmp_path / folder)
    tokenizer.save_pretrained(tmp_path / "saved", portable=True)
    AutoTokenizer.from_pretrained(tmp_path / "saved").save_pretrained(tmp_path / "saved again")

    texts = [" " + PROMPT, *all_heldout_texts()[::10], "[MASK]<|startoftext|>"]
    for folder in ("saved", "saved again"):
        convert_unmodified(tmp_path / folder, tmp_path / f"{folder}.gguf")
        assert_same_ids(tmp_path / f"{folder}.gguf", tokenizer.swe_encoder, texts)
    assert_greedy_tokens(tmp_path / "saved again.gguf", model, tokenizer)
