"""What a release puts on PyPI."""

import re
import shutil
import subprocess
import sys
import tomllib

from support import ROOT, require, require_module

SCRIPT = ROOT / ".ci/link-to-github"


def link_to_github(folder, readme):
    """Return the README as a release has it."""
    require(SCRIPT.exists(), "needs a clone rather than the sdist")
    (folder / "README.md").write_text(readme, "utf-8")
    shutil.copy(ROOT / "pyproject.toml", folder)
    for path in ROOT.iterdir():
        if path.is_dir():
            (folder / path.name).mkdir()
    subprocess.run([sys.executable, SCRIPT, "owner/name", "abc"], cwd=folder, check=True)
    return (folder / "README.md").read_text("utf-8")


def test_only_relative_links_change(tmp_path):
    kept = "[a](https://example.com/a.png) [b](#limits) `x[0](y)`\n```python\nmodels[0](text)\n```\n"
    assert link_to_github(tmp_path, kept + "[`c`](docs/c.md#d) ![e](docs/e.svg) [f](vocab)") == kept + (
        "[`c`](https://github.com/owner/name/blob/abc/docs/c.md#d) "
        "![e](https://raw.githubusercontent.com/owner/name/abc/docs/e.svg) "
        "[f](https://github.com/owner/name/tree/abc/vocab)"
    )
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["urls"]["Source"] == "https://github.com/owner/name"


def test_every_link_and_picture_of_the_readme_works_on_pypi(tmp_path):
    render = require_module("readme_renderer.markdown").render  # the library that PyPI uses
    page = render(link_to_github(tmp_path, (ROOT / "README.md").read_text("utf-8")))
    targets = re.findall(r'<(?:a|img) [^>]*?\b(href|src)="([^"]*)"', page)
    assert len(targets) > 10
    for attribute, target in targets:
        if target.startswith("#"):
            assert f'id="{target[1:]}"' in page
            continue
        assert target.startswith("https://"), target
        if in_repository := re.fullmatch(r".*/owner/name/(blob/|tree/|)abc/([^#]*).*", target):
            kind, path = in_repository.groups()
            assert (ROOT / path).is_dir() if kind == "tree/" else (ROOT / path).is_file(), target
            assert attribute == "href" or not kind, f"{target} is a page, not a picture"
