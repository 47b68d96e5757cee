"""`swe-tokenizer graft`."""

import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner
from graft_hosts import grafted, ids_of, small_byte_level
from huggingface_hub import metadata_load
from transformers import AutoTokenizer

from support import require_module
from swe_tokenizer.cli import group

TEXT = "今日は天気です。"


@pytest.fixture
def run(tiny_files, tmp_path, monkeypatch):
    """Run a command in a folder that has a host with no model, as `host`."""
    monkeypatch.chdir(tmp_path)
    small_byte_level().save_pretrained("host")

    def run(arguments):
        vocab = ["--vocab", str(tiny_files["lossless"][0])] if arguments.startswith("graft") else []
        command, *rest = arguments.split()
        return CliRunner().invoke(group, [command, *vocab, *rest])

    return run


@pytest.fixture
def model(run):
    torch = require_module("torch")
    from transformers import LlamaConfig, LlamaForCausalLM

    host = small_byte_level()
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(host), bos_token_id=None, eos_token_id=host.eos_token_id, **sizes)
    model = LlamaForCausalLM(config).to(torch.bfloat16)
    model.save_pretrained("host")
    return model


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_model_with_its_tokenizer_card_and_licence(run, model, tmp_path):
    (tmp_path / "host/README.md").write_text("---\r\nlicense: apache-2.0\r\nlanguage: en\r\n---\r\n", "utf-8-sig")
    (tmp_path / "host/LICENSE").write_text("the host's")
    before = contents(tmp_path / "host")
    result = run("graft host -o new/grafted")
    assert result.exit_code == 0, result.output
    assert contents(tmp_path / "host") == before
    assert os.listdir("new") == ["grafted"]

    host, wanted, *_ = grafted("byte-level")
    assert AutoTokenizer.from_pretrained("new/grafted").encode(TEXT) == wanted.encode(TEXT)
    assert f"{len(wanted) - len(host)} ids added" in result.stdout
    assert "Writing the weights..." in result.stderr
    weights = type(model).from_pretrained("new/grafted", dtype="auto").state_dict()
    for name, old in model.state_dict().items():
        assert weights[name].dtype == old.dtype and weights[name][: len(old)].equal(old), name
    assert len(weights["lm_head.weight"]) >= len(wanted)

    card = (tmp_path / "new/grafted/README.md").read_text("utf-8")
    assert "needs training on Japanese" in card and f"{len(wanted) - len(host)} ids added" in card
    assert str(tmp_path) not in card
    metadata = metadata_load("new/grafted/README.md")
    assert (metadata["license"], metadata["language"]) == ("apache-2.0", ["en", "ja"])
    assert (tmp_path / "new/grafted/LICENSE").read_text() == "the host's"


def test_the_tokenizer_alone_measured_on_the_users_text(run, tmp_path):
    (tmp_path / "text.txt").write_text(TEXT, "cp932")
    (tmp_path / "empty").mkdir()
    result = run("graft host -o empty --tokenizer-only --text text.txt --encoding cp932")
    host, wanted, *_ = grafted("byte-level")
    before, after = (len(TEXT) / len(ids_of(tokenizer, TEXT)) for tokenizer in (host, wanted))
    assert f"on your text: {before:.2f} before, {after:.2f} after" in result.stdout
    assert "There is no model here" in (tmp_path / "empty/README.md").read_text("utf-8")
    assert not (tmp_path / "empty/config.json").exists()


def test_the_size_the_words_and_a_saving_that_is_too_small(run, tmp_path):
    (tmp_path / "words.txt").write_text("\ufeff心筋\r\n\r\n iPS細胞 \r\n", "utf-8", newline="")
    result = run("graft host -o out --tokenizer-only --max-new-ids 6 --words words.txt")
    tokenizer = AutoTokenizer.from_pretrained("out")
    assert len(tokenizer) - len(small_byte_level()) <= 6 and len(tokenizer.encode("心筋")) == 1
    assert "as one token: 'iPS細胞'." in result.stdout and "too small to be worth the training" in result.stdout
    (tmp_path / "text.txt").write_text(TEXT, "utf-8")
    assert "too small" not in run("graft host -o whole --tokenizer-only --text text.txt").stdout


@pytest.mark.parametrize(
    ("licence", "said"),
    [("llama3.2", ['a name that starts with "Llama"', "Built with Llama."]), ("gemma", ["demands a name or a notice"])],
)
def test_the_card_says_what_a_licence_demands(run, tmp_path, licence, said):
    (tmp_path / "host/README.md").write_text(f"---\nlicense: {licence}\n---\n")
    run("graft host -o out --tokenizer-only")
    card = (tmp_path / "out/README.md").read_text("utf-8")
    assert [words for words in [f"license: {licence}", *said] if words not in card] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("host -o host", "never writes over anything"),
        ("host -o host/tokenizer.json", "never writes over anything"),
        ("host -o .", "never writes over anything"),
        ("./missing -o out", "no folder or Hub repository"),
        ("host -o out --vocab swe-8k", "graft a lossless one"),
        ("host -o out --vocab missing", "no such vocabulary"),
        ("host -o s3://bucket/out", "local"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(run, arguments, message, tmp_path):
    before = contents(tmp_path)
    result = run(f"graft {arguments} --tokenizer-only")
    assert result.exit_code == 1 and message in result.stderr.splitlines()[-1], result.output
    assert (contents(tmp_path), os.listdir()) == (before, ["host"])


def test_a_folder_with_no_model(run):
    assert "--tokenizer-only" in run("graft host -o out").stderr.splitlines()[-1]
    assert os.listdir() == ["host"]


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "model.safetensors"])
def test_a_host_with_a_file_that_is_cut_short(run, model, name):
    os.truncate(f"host/{name}", 50)
    assert (
        run("graft host -o out")
        .stderr.splitlines()[-1]
        .startswith(("Error: transformers cannot load the", "Error: host"))
    )
    assert os.listdir() == ["host"]


def test_a_model_that_was_saved_without_its_tokenizer(run, model):
    model.save_pretrained("alone")
    assert "cannot load the tokenizer of alone" in run("graft alone -o out").stderr


def test_a_failure_near_the_end_leaves_nothing(run, model, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("swe_tokenizer.graft.weights.patch_weights", interrupt)
    assert run("graft host -o out").exit_code == 130
    assert os.listdir() == ["host"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_a_kill_leaves_no_output_and_a_tokenizer_alone_needs_no_torch(run, tiny_files):
    program = """
import os, signal, sys
sys.modules["torch"] = None
from swe_tokenizer.graft import folder
folder.write_graft("host", "whole", vocab=sys.argv[1], options=folder.GraftOptions(), tokenizer_only=True)
folder.make_graft_card = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
folder.write_graft("host", "killed", vocab=sys.argv[1], options=folder.GraftOptions(), tokenizer_only=True)
"""
    done = subprocess.run([sys.executable, "-c", program, tiny_files["lossless"][0]], capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    assert os.path.exists("whole/tokenizer.json") and not os.path.exists("killed")
    assert run("graft host -o killed --tokenizer-only").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "way_on"),
    [
        ("gguf out -o out.gguf", "convert_hf_to_gguf.py"),
        ("push me/out --vocab out --dry-run", "hf upload"),
        ("convert --vocab out -o again", "use it as it is"),
    ],
)
def test_commands_for_our_own_tokenizers_name_the_way_for_a_graft(run, arguments, way_on):
    run("graft host -o out --tokenizer-only")
    result = run(arguments)
    assert result.exit_code == 1 and way_on in result.stderr
