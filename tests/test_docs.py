"""The manual's code runs and its links lead somewhere."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import threading

import pytest
from hub.loopback_hub import TOKEN, Hub
from stand_ins import write_models_named_in, write_texts

from support import ROOT, require

TUTORIAL = "docs/tutorial.md"
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "[!.]*/*.md", "docs/*/*.md")
    for path in ROOT.glob(pattern)
)
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n+)?^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Model cards load from a repository, so their code is run by the tests of the Hub.
RUNNABLE = {
    page: blocks
    for page in PAGES
    if not page.startswith("model_cards/")
    and (blocks := [block[1:] for block in BLOCK.findall((ROOT / page).read_text("utf-8")) if not block[0]])
}


@pytest.fixture
def hub():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run_page(page, folder, hub):
    """Run a page as one program, with the loopback Hub as its only one, and return what it prints."""
    if sys.platform == "win32":
        pytest.skip("the manual's commands are for a POSIX shell")
    for module in re.findall(r"<!-- needs: (\w+) -->", (ROOT / page).read_text("utf-8")):
        require(importlib.util.find_spec(module), f"needs the package {module}")
    shell = ["bash", "-euo", "pipefail", "-c"]
    program = "import subprocess as _shell\n" + "\n".join(
        code if language == "python" else f"_shell.run({[*shell, code]!r}, check=True)"
        for language, code in RUNNABLE[page]
    )
    (folder / "page.py").write_text(program, "utf-8")
    write_models_named_in(program, folder)
    if "texts/" in program and "mkdir texts" not in program:
        write_texts(folder / "texts")
    environment = {
        name: value for name, value in os.environ.items() if not re.match("(?i)HF_|HUGGING|TRANSFORMERS|.*_proxy", name)
    }
    environment |= {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(folder / ".huggingface"),
        "HF_TOKEN": TOKEN,
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
        "HF_HUB_DISABLE_XET": "1",
        "HF_DATASETS_OFFLINE": "1",
    }
    result = subprocess.run([sys.executable, "page.py"], cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("page", [page for page in RUNNABLE if page != TUTORIAL])
def test_code_runs(page, tmp_path, hub):
    run_page(page, tmp_path, hub)


def test_the_tutorial_goes_as_it_says(tmp_path, hub):
    printed = run_page(TUTORIAL, tmp_path, hub)
    assert "'👍'→'🤚'" in printed and "'👎'→'🤚'" in printed
    assert "1.0" in printed.splitlines()  # the accuracy
    repo = hub.repos["me/review-bert"]
    assert repo.private and {"config.json", "model.safetensors", "tokenizer.json"} <= repo.files.keys()
    assert "swe-lossless-16k" in repo.files["README.md"].decode()


@pytest.mark.parametrize("page", ["README.md", "README.ja.md"])
def test_readme_shows_what_the_command_prints(page):
    text = (ROOT / page).read_text("utf-8")
    arguments, shown = re.search(r"bin/swe-tokenizer (.+)\n```\n+```text\n([^`]+)```", text).groups()
    assert subprocess.check_output([sys.executable, "-m", "swe_tokenizer", *shlex.split(arguments)]).decode() == shown


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", (ROOT / page).read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", prose):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
