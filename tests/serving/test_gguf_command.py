"""What `swe-tokenizer gguf` writes, says and refuses. Nothing here needs llama.cpp's programs."""

import importlib.util
import json

import pytest
from click.testing import CliRunner
from llama_tools import converter_folder
from tiny_models import tiny_model
from tokenizers import AddedToken

from support import make_encoder, require_module, tiny_rows
from swe_tokenizer import SWETokenizer, rules
from swe_tokenizer.cli import group
from swe_tokenizer.export import ExportError
from swe_tokenizer.gguf.metadata import TokenizerSettings, tokenizer_metadata

gguf_package = require_module("gguf")

GPT2 = {"architectures": ["GPT2LMHeadModel"], "n_positions": 64, "n_embd": 32}
NEOX = {"architectures": ["GPTNeoXForCausalLM"]}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
PLAIN = TokenizerSettings([], bos_id=1, eos_id=2, pad_id=0, unk_id=0)


def gguf(*arguments):
    return CliRunner().invoke(group, ["gguf", *map(str, arguments)], env={"SWE_GGUF_CONVERTER": None})


def llama_with_yarn(key="rope_parameters", **change):
    return {"architectures": ["LlamaForCausalLM"], key: YARN | change}


def stored(file):
    fields = gguf_package.GGUFReader(file).fields
    return {name.removeprefix("tokenizer.").removeprefix("ggml."): field.contents() for name, field in fields.items()}


@pytest.fixture
def folder(tiny_files, tmp_path):
    """A lossless tokenizer beside what looks like a GPT-2 model."""
    tokenizer = SWETokenizer(*tiny_files["lossless"])
    tokenizer.save_pretrained(tmp_path / "model")
    (tmp_path / "model" / "config.json").write_text(json.dumps(GPT2 | {"vocab_size": len(tokenizer)}))
    (tmp_path / "model" / "model.safetensors").write_bytes(b"no weights")
    return tmp_path / "model"


@pytest.fixture
def failing_converter(tmp_path_factory):
    require_module("torch")
    script = tmp_path_factory.mktemp("llama.cpp") / "convert_hf_to_gguf.py"
    script.write_text(
        "import sys\n"
        "class Model:\n    set_gguf_parameters = None\n"
        "def get_model_class(name):\n    return Model\n"
        "def main():\n    open(sys.argv[3], 'w').write('half')\n    raise OSError('the disk is full')\n"
    )
    return script


def assert_refused(result, folder, *parts):
    assert result.exit_code == 1
    assert result.output.startswith("Error: ")
    assert result.output.count("\n") <= 2
    assert all(part in result.output for part in parts), result.output
    assert [path.name for path in folder.parent.iterdir()] == [folder.name]


def test_a_vocabulary_with_tags_is_written_as_text_and_the_command_says_that_it_cannot_fold(tiny_files, tmp_path):
    tokenizer = SWETokenizer(*tiny_files["v2"], add_bos_token=True, do_clean_text=True, do_lower_case=True)
    tokenizer.fold_width = True
    tokenizer.add_tokens([AddedToken("語", lstrip=True)])
    tokenizer.chat_template = "{{ messages[0].content }}"
    tokenizer.save_pretrained(tmp_path / "saved")
    with pytest.warns(UserWarning) as warned:
        assert gguf("--vocab", tmp_path / "saved", "-o", tmp_path / "new" / "v.gguf").exit_code == 0
    said = [str(warning.message) for warning in warned]
    for part in ("cannot fold", "cannot clean", "cannot lowercase", "special tokens", "ignores lstrip", "U+FEFF"):
        assert any(part in each for each in said), part
    assert any("cannot apply fold_width" in each for each in said)

    found = stored(tmp_path / "new" / "v.gguf")
    assert [found["tokens"][id_] for id_ in tokenizer.encode("慶應 \n😁")[1:]] == ["慶応", " ", "\n", "😀"]
    assert (found["bos_token_id"], found["eos_token_id"]) == (tokenizer.bos_token_id, tokenizer.eos_token_id)
    assert (found["add_bos_token"], found["add_eos_token"]) == (True, False)
    assert found["chat_template"] == tokenizer.chat_template


@pytest.mark.filterwarnings("error::UserWarning")
def test_vocab_only_leaves_out_the_model_and_a_lossless_one_needs_no_warning(folder, tmp_path):
    result = gguf(folder, "--vocab-only", "-o", tmp_path / "v.gguf")
    assert "a vocabulary alone" in result.output
    assert stored(tmp_path / "v.gguf")["tokens"] == SWETokenizer.from_pretrained(folder).swe_encoder.vocabulary.tokens


def test_an_existing_file_is_replaced_only_by_force(tiny_files, tmp_path):
    output = tmp_path / "v.gguf"
    output.write_bytes(b"mine")
    assert "--force" in gguf("--vocab", tiny_files["lossless"][0], "-o", output).output
    assert output.read_bytes() == b"mine"
    assert gguf("--vocab", tiny_files["lossless"][0], "-o", output, "--force").exit_code == 0
    assert output.read_bytes().startswith(b"GGUF")


@pytest.mark.parametrize(
    ("output", "message"),
    [("model", "this is a folder"), ("model/vocab.txt", "must end in .gguf"), ("s3://bucket/m.gguf", "s3://")],
)
def test_a_wrong_output(output, message, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert_refused(gguf(folder, "-o", output, "--force"), folder, message)


@pytest.mark.parametrize(
    ("change", "parts"),
    [
        ({"architectures": ["GPTNeoXJapaneseForCausalLM"]}, ["GPTNeoXJapanese", "LlamaForCausalLM", "--vocab-only"]),
        ({"architectures": None, "model_type": "bert"}, ["'bert'", "GPT2LMHeadModel"]),
        ({"activation_function": "relu"}, ["activation_function is 'relu'", "'gelu'"]),
        ({"scale_attn_by_inverse_layer_idx": True}, ["scale_attn_by_inverse_layer_idx is True"]),
        (NEOX | {"rope_scaling": {"type": "linear", "factor": 2}}, ["rope_type is 'linear'"]),
        (NEOX | {"tie_word_embeddings": True}, ["tie_word_embeddings is True"]),
        (llama_with_yarn(attention_factor=2.0), ["attention_factor is 2.0"]),
        (llama_with_yarn("rope_scaling", beta_fast=8), ["beta_fast is 8"]),
        (llama_with_yarn(beta_slow=2), ["beta_slow is 2"]),
        (llama_with_yarn(truncate=False), ["truncate is False"]),
        (llama_with_yarn(mscale=1.0, mscale_all_dim=1.0), ["mscale_all_dim is 1.0"]),
        (llama_with_yarn(factor=None), ["needs factor"]),
        (llama_with_yarn(original_max_position_embeddings=None), ["needs original_max_position_embeddings"]),
        ({"n_positions": "many"}, ["config.json", "missing or wrong"]),
        ({"vocab_size": 300}, ["has 300 embeddings", "transfer_embeddings"]),
        ({"vocab_size": 50257}, ["has 50,257 embeddings", "--vocab"]),
        ({"swe_checksum": "0" * 64}, ["another vocabulary"]),
    ],
)
def test_a_model_that_llama_cpp_would_run_wrongly(change, parts, folder, failing_converter):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | change))
    assert_refused(gguf(folder, "--converter", failing_converter, "-o", folder.parent / "m.gguf"), folder, *parts)


def test_another_vocabulary_of_the_same_size_is_refused(folder, failing_converter, tmp_path_factory):
    other = tmp_path_factory.mktemp("other") / "vocab.txt"
    *rows, last, very_last = tiny_rows("lossless")
    other.write_bytes("\n".join([*rows, very_last, last]).encode())
    arguments = (folder, "--vocab", other, "--converter", failing_converter, "-o", folder.parent / "m.gguf")
    assert_refused(gguf(*arguments), folder, "saved with a tokenizer of another vocabulary")

    # A model that was transferred since, and saved without its new tokenizer, gets as far as the converter.
    config = json.loads((folder / "config.json").read_text())
    config["swe_checksum"] = SWETokenizer(other).swe_encoder.checksum
    (folder / "config.json").write_text(json.dumps(config))
    assert_refused(gguf(*arguments), folder, "the disk is full")


def test_the_special_tokens_at_which_the_model_stops_go_into_the_file(folder):
    tokenizer = SWETokenizer.from_pretrained(folder)
    turns = tokenizer.convert_tokens_to_ids(["[CLS]", "[SEP]", "[MASK]"])
    model = tiny_model("gpt2", tokenizer)
    model.generation_config.eos_token_id = [tokenizer.eos_token_id, *tokenizer.encode("す"), *turns]
    model.save_pretrained(folder)
    with pytest.warns(UserWarning, match=rf"may not stop at the ids \[{turns[2]}\]"):
        assert gguf(folder, "--converter", converter_folder(), "-o", folder.parent / "m.gguf").exit_code == 0
    found = stored(folder.parent / "m.gguf")
    assert [found[f"{role}_token_id"] for role in ("eos", "eot", "eom")] == [tokenizer.eos_token_id, *turns[:2]]


def test_a_folder_with_no_model(folder):
    (folder / "model.safetensors").unlink()
    assert_refused(gguf(folder, "-o", folder.parent / "m.gguf"), folder, "config.json and weights", "--vocab")


@pytest.mark.parametrize("missing", ["gguf", "torch"])
def test_a_missing_extra(missing, folder, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *more: None if name == missing else find(name, *more))
    assert_refused(gguf(folder, "-o", folder.parent / "m.gguf"), folder, f"the package {missing}", "[gguf]")


def test_a_missing_converter(folder, monkeypatch):
    require_module("torch")
    monkeypatch.setenv("PATH", str(folder))
    output = folder.parent / "m.gguf"
    assert_refused(gguf("--vocab", folder, "-o", output), folder, "not on the PATH", "--converter")
    assert_refused(gguf(folder, "--converter", folder, "-o", output), folder, f"not at {folder}", "--converter")


def test_a_converter_that_fails_leaves_no_partial_file(folder, failing_converter):
    result = gguf(folder, "--converter", failing_converter.parent, "-o", folder.parent / "m.gguf")
    assert_refused(result, folder, "nothing was written", "the disk is full")


def test_a_full_disk_is_named_though_the_converter_shows_progress(folder, failing_converter, tmp_path_factory):
    script = tmp_path_factory.mktemp("llama.cpp") / failing_converter.name
    failure = "bar = __import__('tqdm').tqdm(total=2)\n    raise OSError(28, 'No space left on device')"
    script.write_text(failing_converter.read_text().replace("raise OSError('the disk is full')", failure))
    result = gguf(folder, "--converter", script, "-o", folder.parent / "m.gguf")
    assert_refused(result, folder, "nothing was written", "No space left on device")


def test_weights_that_contradict_the_configuration(folder):
    tokenizer = SWETokenizer.from_pretrained(folder)
    model = tiny_model("gpt2", tokenizer, spare_rows=7)
    model.config.vocab_size = len(tokenizer)
    model.save_pretrained(folder)
    result = gguf(folder, "--converter", converter_folder(), "-o", folder.parent / "m.gguf")
    assert_refused(result, folder, f"the weights have {len(tokenizer) + 7} embeddings")


def test_byte_255_takes_an_id_that_is_never_produced():
    rows = tiny_rows("v1")
    with pytest.raises(ExportError, match=rf"resize_token_embeddings\({len(rows) + 1}\)"):
        tokenizer_metadata(make_encoder(rows), PLAIN, embeddings=len(rows))
    with_a_key = make_encoder([*rows, "😁"])
    assert tokenizer_metadata(with_a_key, PLAIN, embeddings=len(with_a_key))["add_token_list"][-1] == "<0xFF>"


def test_a_first_row_that_llama_cpp_cannot_load():
    rows = [rules.BYTE_TAGS[0], *(row for row in tiny_rows("bundled") if row != rules.BYTE_TAGS[0])]
    with pytest.raises(ExportError, match="first entry is a byte"):
        tokenizer_metadata(make_encoder(rows), PLAIN)
