"""A plain install has no torch, and transformers announces that when it is imported. No command needs torch."""

import os
import subprocess
import sys

import pytest

from swe_tokenizer import SWETokenizer

HIDE_TORCH = "import sys; sys.modules['torch'] = None"


def run_without_torch(code, *arguments, folder=None):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TRANSFORMERS_")}
    return subprocess.run(
        [sys.executable, "-c", f"{HIDE_TORCH}; {code}", *arguments],
        cwd=folder,
        env=environment | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        encoding="utf-8",
    )


def test_transformers_alone_announces_it():
    assert "PyTorch" in run_without_torch("import transformers").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("convert --vocab saved -o converted", "converted: "),
        ("push me/a --vocab saved --dry-run", "Nothing was sent."),
        ("gguf --vocab missing.txt -o a.gguf", "Error: "),
        ("evaluate a.txt --vocab broken", "Error: broken is not one of our vocabularies"),
    ],
)
def test_a_command_says_only_its_own_message(arguments, message, tiny_files, tmp_path):
    SWETokenizer(*tiny_files["bundled"]).save_pretrained(tmp_path / "saved")
    (tmp_path / "a.txt").write_text("今日は", encoding="utf-8")
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "tokenizer_config.json").write_text("{}")
    result = run_without_torch("from swe_tokenizer.cli import main; main()", *arguments.split(), folder=tmp_path)
    assert result.stderr.startswith(message), result.stderr
