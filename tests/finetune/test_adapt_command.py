"""`swe-tokenizer adapt`, on a tiny model."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from finetune_support import build
from graft_hosts import small_byte_level
from transformers import AutoModelForCausalLM, AutoTokenizer

from support import require_module
from swe_tokenizer.adapt.texts import HeldBack
from swe_tokenizer.cli import group
from swe_tokenizer.corpus.read import read_evenly

torch = require_module("torch")
require_module("accelerate")
safetensors = require_module("safetensors.torch")

PHRASES = ["リンゴです。", "すももは、", "ガイドあいます。", "今日ももか"]


@pytest.fixture
def run(tiny_files, tmp_path, monkeypatch):
    """Run a command in a folder that has the model `host` and the folder `texts`."""
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)
    host = small_byte_level()
    host.save_pretrained("host")
    model = build(AutoModelForCausalLM, "llama", host, max_position_embeddings=48)
    # As in a trained model, all states share one long vector. Without it, no token could be made rare everywhere.
    model.model.embed_tokens.weight.data[:, 0] = 3.0
    model.model.norm.weight.data.fill_(1.0)
    model.to(torch.bfloat16).save_pretrained("host")
    Path("host/NOTICE.md").write_text("the host's")
    shutil.copy(tiny_files["lossless"][0], "vocab.txt")
    os.mkdir("texts")
    generator = random.Random(0)
    for number in range(3):
        Path(f"texts/{number}.txt").write_text("".join(generator.choices(PHRASES, k=400)), "utf-8")
    return lambda arguments: CliRunner().invoke(group, arguments.split())


ADAPT = "adapt host --vocab vocab.txt --text texts"


def weights(folder):
    return safetensors.load_file(f"{folder}/model.safetensors")


def test_the_folder_is_a_patch_with_the_printed_scores_on_its_card(run):
    result = run(f"{ADAPT} --steps 30 -o out")
    assert result.exit_code == 0, result.output
    assert sorted(os.listdir()) == ["host", "out", "texts", "vocab.txt"]
    assert "predicts Japanese better than the host" in result.stdout and " left, step " in result.stderr
    card = Path("out/README.md").read_text("utf-8")
    table = [line.rsplit(maxsplit=2) for line in result.stdout.splitlines() if line.startswith(("Bits", "Tok", "Sam"))]
    assert len(table) == 4 and [row for row in table if f"| {' | '.join(row)} |" not in card] == []
    assert float(table[2][2]) <= 1.02 * float(table[2][1])
    assert "needs training" not in card and "未学習" not in card and "Adapted: " not in card
    assert "Adapted: " in result.stdout
    assert table[2][0] == "Bits per character, English" and "for 30 steps. These" in card

    run("graft host --vocab vocab.txt -o grafted")
    assert sorted(os.listdir("out")) == sorted(os.listdir("grafted"))
    for name in set(os.listdir("out")) - {"README.md", "model.safetensors", "config.json"}:
        assert Path("out", name).read_bytes() == Path("grafted", name).read_bytes(), name
    first, config = (json.loads(Path(folder, "config.json").read_bytes()) for folder in ("grafted", "out"))
    assert config == first | {"swe_adapted": {"version": 1, "first_id": first["swe_graft"]["first_id"], "steps": 30}}
    before, after = weights("grafted"), weights("out")
    assert {name: (each.dtype, each.shape) for name, each in after.items()} == {
        name: (each.dtype, each.shape) for name, each in before.items()
    }
    assert all(after[name].equal(before[name]) for name in before if "norm" in name)
    assert not any(after[name].equal(before[name]) for name in before if "mlp" in name or "lm_head" in name)
    english = AutoTokenizer.from_pretrained("out").encode("the cat")
    assert after["model.embed_tokens.weight"][english].equal(weights("host")["model.embed_tokens.weight"][english])


@pytest.mark.parametrize("kind", ["byte-level", "sentencepiece"])
def test_a_folder_that_release_0_3_0_grafted_is_adapted(run, kind):
    shutil.copytree(Path(__file__).parent.parent / "graft/fixtures/0.3.0" / kind, "old")
    result = run("adapt old/grafted --text texts --steps 2 -o out --other-text host/NOTICE.md")
    assert "--other-text is too short" in result.stderr
    result = run("adapt old/grafted --text texts --steps 3 -o out")
    assert result.exit_code == 0 and "name it with --host" in result.stdout, result.output
    assert "Fitting the new rows" in result.stderr
    result = run("adapt out --text texts --steps 2 -o again --host old/host")
    assert result.exit_code == 0 and "than the host" in result.stdout, result.output
    assert "Fitting the new rows" not in result.stderr and "than before this run" in result.stdout
    card = Path("again/README.md").read_text("utf-8")
    assert card.count("Bits per character, Japanese") == 1 and "for 5 steps." in card


def test_a_result_that_is_worse_than_its_host_or_than_before_is_called_so():
    judging = require_module("swe_tokenizer.adapt.judging")
    host = judging.Scores(1700, 5.0, 1.0, 0.0, [])

    def verdict(*, is_host=True, earlier_bits=None, **scores):
        baseline = judging.Baseline(host, is_host, is_english=False, earlier_bits=earlier_bits)
        return judging.Judgement(baseline, host._replace(**scores), steps=500, layer_strength=1).verdict()

    assert verdict(japanese_bits=4.5) == "The result predicts Japanese better than the host, by 10.0%."
    assert "worse than the host, by 4.0%. Train longer" in verdict(japanese_bits=5.2)
    assert "Keep the host" in verdict(japanese_bits=7.0)
    assert "worse than before, by 4.0%. Keep the folder" in verdict(japanese_bits=5.2, is_host=False)
    assert "worse than before this run, by 5.0%. Keep the folder" in verdict(japanese_bits=4.2, earlier_bits=4.0)
    assert verdict(japanese_bits=3.8, earlier_bits=4.0).endswith("better than before this run, by 5.0%.")
    assert "3.0% worse on other text" in verdict(other_bits=1.03)
    assert "invalid UTF-8" in verdict(broken_share=0.1) and "invalid UTF-8" not in verdict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{ADAPT} -o host", "never writes over anything"),
        (f"{ADAPT} -o out --minutes 0", "minutes must be a number above 0"),
        (f"{ADAPT} -o out --host host", "leave out --host"),
        ("adapt host --text host/NOTICE.md -o out", "--text is not Japanese"),
        ("adapt host --text missing -o out", "missing: No such file"),
        ("adapt host --text texts --vocab swe-8k -o out", "graft a lossless one"),
    ],
)
def test_a_refusal_leaves_nothing(run, arguments, message):
    result = run(arguments)
    assert result.exit_code and message in result.stderr, result.output
    assert ("Training for 70 minutes" in result.stderr) == (
        "--text host" in arguments or "swe-8k" in arguments or "-o host" in arguments
    )
    assert sorted(os.listdir()) == ["host", "texts", "vocab.txt"]


def test_a_killed_run_resumes_and_gives_the_same_model(run):
    command = f"{ADAPT} --steps 120 --quiet"
    with subprocess.Popen([sys.executable, "-m", "swe_tokenizer", *command.split(), "-o", "out"]) as process:
        while not list(Path(".out.partial").glob("checkpoint-*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not os.path.exists("out")
    assert "the option steps changed; repeat that run" in run(f"{ADAPT} --steps 9 -o out").stderr
    result = run(f"{ADAPT} --steps 120 -o out")
    assert "Resuming" in result.stderr and "Training:   0%" not in result.stderr, result.output
    unbroken = run(f"{command} -o unbroken")
    assert (unbroken.exit_code, unbroken.stderr) == (0, "")
    torch.testing.assert_close(weights("out"), weights("unbroken"))
    assert not os.path.exists(".out.partial")


@pytest.mark.parametrize(("stage", "is_kept"), [("prepare_lesson", False), ("teach", True)])
def test_ctrl_c_says_whether_the_run_can_be_resumed(run, monkeypatch, stage, is_kept):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(f"swe_tokenizer.adapt.folder.{stage}", interrupt)
    result = run(f"{ADAPT} --steps 2 -o out")
    assert result.exit_code == 130
    assert ("The same command resumes" in result.stderr) == os.path.exists(".out.partial") == is_kept


def test_two_processes_train_one_model(run):
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    command = [sys.executable, *launcher, "-m", "swe_tokenizer", *f"{ADAPT} --steps 10 -o out".split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count("Wrote out.") == done.stdout.count("ids added") == 1
    run(f"{ADAPT} --steps 10 -o alone")
    name = "model.layers.0.mlp.up_proj.weight"
    assert not weights("out")[name].equal(weights("alone")[name])  # the second process had windows of its own
    assert not weights("out")[name].equal(weights("host")[name])


def test_text_comes_from_all_the_files_and_what_is_held_back_is_not_trained_on(tmp_path):
    for name in "あいう":
        lines = (json.dumps({"text": f"{name}{number:05}" * 10}) for number in range(2000))
        (tmp_path / f"{ord(name)}.jsonl").write_text("\n".join(lines))
    assert {text[0] for text, _ in zip(read_evenly(tmp_path), range(600), strict=False)} == set("あいう")
    texts = HeldBack(read_evenly(tmp_path), "texts")
    trained = set(texts)
    held = {line for passage in texts.passages() for line in passage.split("\n")[:-1]}
    assert len(trained) > 5500 and {line[0] for line in held} == set("あいう") and held.isdisjoint(trained)
