"""A grafted folder beside its host's: file by file, key by key and tensor by tensor."""

import json
import os
import shutil

import pytest
from click.testing import CliRunner
from graft_hosts import grafted, hosts, small_byte_fallback, small_byte_level
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from support import require_module
from swe_tokenizer.cli import group
from swe_tokenizer.graft.source import Source
from swe_tokenizer.hf import save_graft

torch = require_module("torch")
safetensors = require_module("safetensors.torch")

ENGLISH = "the cat sat on the mat,  10 times"
PAPERS = ["NOTICE.md", "LICENSE-MODEL", "LICENCE", "USAGE_POLICY", "modules.json", "1_Pooling/config.json"]
STALE = ["tekken.json", "consolidated.safetensors", "params.json", "onnx/config.json", "onnx/model.onnx", "a.gguf"]


def edit(file, **changes):
    content = json.loads(file.read_bytes()) | changes
    file.write_text(json.dumps({key: value for key, value in content.items() if value is not None}))


def make_host(folder, kind="llama", tokenizer=None, rows=None, shard_size="1GB", **settings):
    """Its files have the keys that publishers wrote before transformers 5."""
    tokenizer = tokenizer or small_byte_level()
    if not (folder / "tokenizer.json").exists():
        tokenizer.save_pretrained(folder)
        edit(folder / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast", extra_special_tokens=None)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"num_key_value_heads": 2, "head_dim": 8, "pad_token_id": 0, "bos_token_id": None}
    config = AutoConfig.for_model(kind, vocab_size=rows or len(tokenizer), eos_token_id=2, **sizes | settings)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config).to(torch.bfloat16)
    model.save_pretrained(folder, max_shard_size=shard_size)
    edit(folder / "config.json", rope_parameters=None, rope_theta=100_000.0)
    return model


def with_sentencepiece(kind, **tokenizer_settings):
    return lambda folder: make_host(folder, kind, small_byte_fallback(folder, **tokenizer_settings))


def with_more_files(folder):
    make_host(folder, "mistral", small_byte_fallback(folder))
    for name in PAPERS + STALE:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    edit(folder / "generation_config.json", temperature=0.6)


def with_fp8_and_unknown_weights(folder):
    make_host(folder)
    tensors = safetensors.load_file(folder / "model.safetensors")
    name = "model.layers.0.mlp.up_proj.weight"
    tensors |= {name: tensors[name].to(torch.float8_e4m3fn), "mtp.fc.weight": torch.ones(3, 3)}
    tensors["mtp.embed_tokens.weight"] = tensors["lm_head.weight"] * 2
    safetensors.save_file({name: each.clone() for name, each in tensors.items()}, folder / "model.safetensors")
    edit(folder / "config.json", quantization_config={"quant_method": "fp8"})


def with_bin_weights(folder):
    torch.save(make_host(folder, tie_word_embeddings=True).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


KINDS = {
    "Llama, in shards": lambda folder: make_host(folder, shard_size="5KB"),
    "Qwen3, with spare rows": lambda folder: make_host(folder, "qwen3", rows=320, tie_word_embeddings=True),
    "Phi, with a bias": lambda folder: make_host(folder, "phi", rows=320),
    "as many positions as ids": lambda folder: make_host(folder, "gpt2", rows=320, n_positions=320),
    "Gemma": with_sentencepiece("gemma", tokenizer_class="GemmaTokenizer", pad_token="<unk>", mask_token="<unk>"),
    "Phi-3": with_sentencepiece("phi3", padding_side="left"),
    "DeepSeek's distillation": with_sentencepiece(
        "qwen2", tokenizer_class="LlamaTokenizerFast", add_bos_token=True, pad_token="</s>"
    ),
    "Mistral, with more files": with_more_files,
    "FP8": with_fp8_and_unknown_weights,
    ".bin weights": with_bin_weights,
}


def graft(host, output, *options):
    return CliRunner().invoke(group, ["graft", str(host), "-o", str(output), *map(str, options)])


def tensors_of(file):
    return torch.load(file, weights_only=True) if file.suffix == ".bin" else safetensors.load_file(file)


def assert_is_a_patch(host, folder, said):
    host, new = Source(str(host)), Source(str(folder))
    record, old_rows, rows = new.config()["swe_graft"], host.config()["vocab_size"], new.config()["vocab_size"]
    assert set(new.files) - set(host.files) <= {"README.md"}
    assert [name for name in host.files if name not in new.files and name.partition("/")[0] not in said] == []
    assert rows >= record["first_id"] + record["new_ids"] and (rows % 64 == 0 or old_rows % 64)

    for name in set(new.files) - {"README.md"}:
        before, after = host.path(name), new.path(name)
        if name in ("config.json", "tokenizer_config.json"):
            ours = {"swe_graft": 0, "swe_graft_files": 0, "vocab_size": 0}
            assert new.config(name) | ours == host.config(name) | ours
        elif name == "tokenizer.json":
            old, now = json.loads(before.read_bytes()), json.loads(after.read_bytes())
            assert old["model"].pop("vocab").items() < now["model"].pop("vocab").items()
            assert type(old["model"].pop("merges")[0]) is type(now["model"].pop("merges")[0])
            assert old == now
        elif name.endswith(".index.json"):
            assert new.config(name)["weight_map"] == host.config(name)["weight_map"]
            sizes = [each.nbytes for shard in new.weights()[:-1] for each in tensors_of(new.path(shard)).values()]
            assert new.config(name)["metadata"]["total_size"] == sum(sizes)
        elif name in new.weights():
            old, now = tensors_of(before), tensors_of(after)
            assert old.keys() == now.keys() and after.stat().st_mode == new.path("config.json").stat().st_mode
            for key, tensor in old.items():
                is_table = any(word in key for word in ("embed_tokens", "wte", "lm_head"))
                assert (now[key].dtype, now[key].shape[1:]) == (tensor.dtype, tensor.shape[1:])
                assert now[key].shape[:1] == ((rows,) if is_table else tensor.shape[:1]), key
                kept = slice(record["first_id"] if is_table else None)
                assert now[key][kept].float().equal(tensor[kept].float()), key
        elif name == "tokenizer.model":
            assert after.read_bytes().startswith(before.read_bytes())
        elif name not in ("vocab.json", "merges.txt"):
            assert after.read_bytes() == before.read_bytes(), name


def assert_same_logits(host, folder):
    found = []
    for name in map(str, (host, folder)):
        inputs = torch.tensor([AutoTokenizer.from_pretrained(name).encode(ENGLISH)])
        with torch.no_grad():
            found.append(AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)(inputs).logits)
    size = Source(str(folder)).config()["swe_graft"]["first_id"]
    torch.testing.assert_close(found[1][..., :size], found[0][..., :size], rtol=1e-5, atol=1e-5)
    return found[1]


@pytest.mark.parametrize("kind", KINDS)
def test_small_hosts_of_each_kind(kind, tiny_files, tmp_path):
    host, folder = tmp_path / "host", tmp_path / "grafted"
    host.mkdir()
    KINDS[kind](host)
    result = graft(host, folder, "--vocab", tiny_files["lossless"][0])
    assert result.exit_code == 0, result.output
    assert_is_a_patch(host, folder, result.stdout)
    if kind == "Mistral, with more files":
        assert [(folder / name).exists() for name in PAPERS + STALE] == [True] * 6 + [False] * 6
        (host / "tekken.json").unlink()
    if kind != "FP8":  # which only a GPU runs
        assert_same_logits(host, folder)


@pytest.mark.parametrize("name", hosts.ON_THE_HUB)
def test_real_hosts(name, tmp_path):
    host = grafted(name).host_source
    result = graft(host, tmp_path / "grafted")
    assert result.exit_code == 0, result.output
    assert_is_a_patch(host, tmp_path / "grafted", result.stdout)
    logits = assert_same_logits(host, tmp_path / "grafted")
    spare = logits.softmax(2)[..., len(grafted(name).tokenizer) :]
    assert spare.numel() == 0 or spare.sum(2).max() < 1e-4
    assert logits.topk(1000).indices.max() < len(grafted(name).tokenizer)
    assert (spare.numel() > 0) == (name == "SmolLM2")
    before = {file.name: file.read_bytes() for file in (tmp_path / "grafted").glob("*.json")}
    save_graft(grafted(name).tokenizer, tmp_path / "grafted")
    assert {file.name: file.read_bytes() for file in (tmp_path / "grafted").glob("*.json")} == before
    shutil.rmtree(tmp_path / "grafted")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"text_config": {"vocab_size": 300}}, "several models"),
        ({"is_encoder_decoder": True}, "several models"),
        ({"vocab_size": 9000}, "has 9,000 embeddings"),
        ({"ngram_vocab_size_base": 5}, "ngram_vocab_size_base"),
    ],
)
def test_a_host_is_refused_by_its_config_before_its_weights_are_read(changes, message, tmp_path):
    make_host(tmp_path / "host")
    edit(tmp_path / "host/config.json", **changes)
    os.truncate(tmp_path / "host/model.safetensors", 0)
    assert message in graft(tmp_path / "host", tmp_path / "out").stderr


def test_quantized_embeddings_are_refused(tiny_files, tmp_path):
    make_host(tmp_path / "host")
    file = tmp_path / "host/model.safetensors"
    tensors = {name: each.clone() for name, each in safetensors.load_file(file).items()}
    safetensors.save_file(tensors | {"lm_head.weight": tensors["lm_head.weight"].to(torch.int8)}, file)
    result = graft(tmp_path / "host", tmp_path / "out", "--vocab", tiny_files["lossless"][0])
    assert "'lm_head.weight' has an entry for each id, but is quantized" in result.stderr
    assert os.listdir(tmp_path) == ["host"]
