"""examples/graft.py, from a tiny chat model to an answer from llama-server."""

import importlib.util
import json

import pytest
from graft_hosts import small_byte_fallback
from llama_tools import converter_folder, server
from tiny_models import tiny_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from support import ROOT, require_module

torch = require_module("torch")
require_module("accelerate")

ANSWERS = {"今日は？": "天気です", "すももは？": "リンゴです", "the cat?": "a cat"}


@pytest.fixture
def run(tiny_files, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)
    template = "{% for m in messages %}{{ m.role[0] + ':' + m.content + '。' }}"
    template += "{% if m.role == 'assistant' %}</s>{% endif %}{% endfor %}{% if add_generation_prompt %}a:{% endif %}"
    host = small_byte_fallback(tmp_path / "host", chat_template="<s>" + template, legacy=True)
    model = tiny_model("llama", host)
    for weights in model.model.layers.parameters():
        weights.data *= 0.1 if weights.ndim > 1 else 1
    model.save_pretrained("host")
    chats = [[{"role": "user", "content": q}, {"role": "assistant", "content": a}] for q, a in ANSWERS.items()]
    (tmp_path / "chats.jsonl").write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    (tmp_path / "japanese.txt").write_text("今日は天気です。すももとリンゴのガイド。" * 5, "utf-8")
    (tmp_path / "english.txt").write_text("the cat ate the hat " * 5)
    common = "--model host --train chats.jsonl --texts japanese.txt --other-texts english.txt --output out"
    common += " --adapt-steps 2 --steps 80 --learning-rate 0.01 --prompt すももは？"
    spec = importlib.util.spec_from_file_location(
        "graft_example", ROOT / "examples/graft.py"
    )  # a benchmark has its name
    spec.loader.exec_module(example := importlib.util.module_from_spec(spec))
    return lambda *more: example.main([*common.split(), "--vocab", str(tiny_files["lossless"][0]), *map(str, more)])


def test_the_model_learns_its_chats_and_answers_alike_in_llama_server(run, tmp_path):
    require_module("gguf")
    assert run("--converter", converter_folder())["answer"] == "リンゴです。"
    with server(tmp_path / "out/model.gguf") as post:
        for question, answer in ANSWERS.items():
            request = {"messages": [{"role": "user", "content": question}], "temperature": 0, "max_tokens": 20}
            assert post("/v1/chat/completions", request)["choices"][0]["message"]["content"] == answer + "。"


def test_the_lora_adapter_reloads_as_the_merged_model(run, tmp_path, monkeypatch):
    peft = require_module("peft")
    assert run("--lora")["answer"] == "リンゴです。"
    monkeypatch.chdir(tmp_path / "host")  # the adapter must find its base from any folder
    inputs = AutoTokenizer.from_pretrained(tmp_path / "out/adapter")("今日は the cat", return_tensors="pt")
    adapted, merged = (AutoModelForCausalLM.from_pretrained(tmp_path / "out" / name) for name in ("adapted", "model"))
    reloaded = peft.AutoPeftModelForCausalLM.from_pretrained(tmp_path / "out/adapter")
    assert torch.allclose(reloaded(**inputs).logits, merged(**inputs).logits, atol=1e-3)
    assert not torch.allclose(adapted(**inputs).logits, merged(**inputs).logits, atol=0.1)


def test_bad_input_is_refused_before_any_training(run, tmp_path):
    with pytest.raises(ValueError, match="raise --max-length"):
        run("--max-length", 3)
    with pytest.raises(ValueError, match="control token </s>"):
        run("--prompt", "a</s>")
    assert not (tmp_path / "out").exists()
    with pytest.raises(SystemExit):
        run("--output", "host")
