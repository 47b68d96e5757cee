"""The five grafted hosts in llama.cpp, after its unmodified converter, and in the grammar engines."""

import json
import os
import unicodedata

import pytest
from graft_hosts import REAL, grafted, ids_of
from grammar_engines import ENGINES, SCHEMA
from heldout import all_heldout_texts
from llama_tools import convert_vocabularies, tokenize
from transformers import AutoConfig, AutoTokenizer

from support import require_module
from swe_tokenizer.hf import save_graft

require_module("gguf")

MODELS = {
    "GPT-2": ("gpt2", {"architectures": ["GPT2LMHeadModel"], "n_ctx": 1024}),
    "Qwen2": ("qwen2", {"architectures": ["Qwen2ForCausalLM"]}),
}
LLAMA = ("llama", {"architectures": ["LlamaForCausalLM"]})


def test_the_unmodified_converter_gives_the_same_ids_after_a_checkpoint(tmp_path):
    for name in REAL:
        _, tokenizer, folder, _ = grafted(name)
        AutoTokenizer.from_pretrained(folder).save_pretrained(tmp_path / "checkpoints" / name)
        save_graft(AutoTokenizer.from_pretrained(tmp_path / "checkpoints" / name), tmp_path / name)
        kind, settings = MODELS.get(name, LLAMA)
        roles = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
        AutoConfig.for_model(kind, vocab_size=len(tokenizer), **roles, **settings).save_pretrained(tmp_path / name)
    convert_vocabularies([tmp_path / name for name in REAL])

    step = 1 if os.environ.get("SWE_TEST_EXHAUSTIVE") else 40
    text = "\n".join(["今日は　　１０時。現在、我想在𩸽とｶﾞｲﾄﾞ～ の😀", *all_heldout_texts()[::step]])
    text = unicodedata.normalize("NFC", text)  # Qwen2 does this, and llama.cpp does not
    for name in REAL:
        tokenizer = grafted(name).tokenizer
        found, wanted = tokenize(tmp_path / name / "vocab.gguf", text), tokenizer.encode(text, verbose=False)
        at = next((at for at, (one, other) in enumerate(zip(found, wanted, strict=False)) if one != other), None)
        assert at is None, (name, found[at : at + 5], wanted[at : at + 5], tokenizer.decode(wanted[at : at + 5]))
        assert len(found) == len(wanted), name


@ENGINES
@pytest.mark.parametrize("name", REAL)
def test_a_grammar_engine_reads_the_new_tokens_and_holds_them_to_a_schema(engine, name):
    host, tokenizer, *_ = grafted(name)
    running = engine(tokenizer)
    new_ids = range(len(host), len(tokenizer))
    read = [token.decode(errors="replace") for token in running.token_bytes()[len(host) :]]
    assert read == tokenizer.backend_tokenizer.decode_batch([[id_] for id_ in new_ids])

    def accepts(city):
        value = {"都市 名": city, "説明": "今日は天気がいい。𩸽をいただきたいとのことです", "数": 20}
        text = json.dumps(value, ensure_ascii=False, indent=2)
        if engine.__name__ == "LLGuidance":
            text = text.replace("{\n  ", "{").replace("\n}", "}")
        ids = ids_of(tokenizer, "\n" + text)[len(ids_of(tokenizer, "\n")) :]  # Llama 2 starts any text with a space
        assert set(ids) & set(new_ids)
        running.start(SCHEMA)
        return all(running.accept(id_) for id_ in [*ids, tokenizer.eos_token_id])

    assert accepts("東京 都") and accepts("一行目\n二行目")
    assert not accepts("東京都") and not accepts("大阪 都")
