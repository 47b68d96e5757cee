"""MkDocs hooks that bring the README, and each file outside docs/ that the manual links to, into the site."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parent.parent
# Code, which only looks like a link, or the target of a relative link.
LINK = re.compile(r"```.*?```|`[^`\n]*`|\]\((?![a-z]+:|#)(?P<target>[^)#\s]+)", re.DOTALL)

sources = {}  # each page's place in the site -> its file


def place_of(path):
    """Where a file or a folder of the repository lies in the site."""
    name = path.relative_to(ROOT).as_posix()
    if name == "README.md":
        return "index.md"
    if name.startswith("docs/"):
        return name.removeprefix("docs/")
    return f"repository/{name}" if path.suffix == ".md" else f"repository/{name}.md"


def linked_from(path, target):
    found = (path.parent / target).resolve()
    return found / "README.md" if (found / "README.md").is_file() else found


def markdown_of(path):
    if path.is_dir():
        files = sorted(file.name for file in path.iterdir() if file.suffix in (".md", ".py"))
        return f"# `{path.name}/`\n\n" + "".join(f"- [`{name}`]({path.name}/{name})\n" for name in files)
    text = path.read_text("utf-8")
    if path.suffix == ".md":
        return text
    language = "python" if path.suffix == ".py" else "text"
    return f"---\nsearch:\n  exclude: true\n---\n# `{path.name}`\n\n````{language}\n{text}\n````\n"


def on_files(files, config):
    sources.clear()
    waiting = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    while waiting:
        path = waiting.pop()
        place = place_of(path)
        if place in sources or not path.exists() or not place.endswith(".md"):
            continue
        sources[place] = path
        markdown = markdown_of(path)
        if not files.get_file_from_path(place):
            files.append(File.generated(config, place, content=markdown))
        if path.is_dir() or path.suffix == ".md":
            waiting += [linked_from(path, link["target"]) for link in LINK.finditer(markdown) if link["target"]]
    return files


def on_page_markdown(markdown, page, config, files):
    place = page.file.src_uri
    path = sources[place]

    def relinked(link):
        if not link["target"]:
            return link[0]
        return "](" + posixpath.relpath(place_of(linked_from(path, link["target"])), posixpath.dirname(place) or ".")

    return LINK.sub(relinked, markdown) if path.is_dir() or path.suffix == ".md" else markdown
