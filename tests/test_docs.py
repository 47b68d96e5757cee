"""The manual's code runs and its links lead somewhere."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
import sysconfig

import pytest

from support import ROOT, require

PAGES = sorted(path.relative_to(ROOT).as_posix() for pattern in ("*.md", "[!.]*/*.md") for path in ROOT.glob(pattern))
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n+)?^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Model cards load from a repository, so their code is run by the tests of the Hub.
RUNNABLE = {
    page: blocks
    for page in PAGES
    if not page.startswith("model_cards/")
    and (blocks := [block[1:] for block in BLOCK.findall((ROOT / page).read_text("utf-8")) if not block[0]])
}


@pytest.mark.skipif(sys.platform == "win32", reason="the manual's commands are for a POSIX shell")
@pytest.mark.parametrize("page", RUNNABLE)
def test_code_runs(page, tmp_path):
    """A page is one program, run in an empty folder."""
    for module in re.findall(r"<!-- needs: (\w+) -->", (ROOT / page).read_text("utf-8")):
        require(importlib.util.find_spec(module), f"needs the package {module}")
    shell = ["bash", "-euo", "pipefail", "-c"]
    program = "import subprocess as _shell\n" + "\n".join(
        code if language == "python" else f"_shell.run({[*shell, code]!r}, check=True)"
        for language, code in RUNNABLE[page]
    )
    (tmp_path / "page.py").write_text(program, "utf-8")
    environment = os.environ | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "HF_HUB_OFFLINE": "1",
    }
    result = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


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
