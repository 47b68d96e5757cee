"""A comparison as HTML. The template escapes all that it is given."""

from functools import cache
from typing import Any, NamedTuple

from . import visible
from .labels import ENGLISH, Labels
from .pieces import Piece, Tokenized


class _Span(NamedTuple):
    """A piece, cut around the part that decoding changes."""

    ids: tuple[int, ...]
    before: list[visible.Glyph]
    lost: list[visible.Glyph]
    after: list[visible.Glyph]
    becomes: str
    starts_line: bool
    ends_line: bool


def fragment(text: str, results: list[Tokenized], *, open_legend: bool = False) -> str:
    """The three parts together, for a notebook or a page. They take its colours, light or dark."""
    first = summary(results, ENGLISH) if len(results) > 1 else ""
    return first + cuts(text, results, ENGLISH) + legend(ENGLISH, is_open=open_legend)


def page(text: str, results: list[Tokenized]) -> str:
    return str(_macros().page(fragment(text, results, open_legend=True)))


def summary(results: list[Tokenized], labels: Labels, *, copy_label: str = "") -> str:
    """A table of the counts. With `copy_label`, each row has a button whose value is the ids, for a script to copy."""
    shortest = min(result.count for result in results)
    rows = [
        {
            "name": visible.visible_name(result.name),
            "count": f"{result.count:,}",
            "characters_per_token": f"{result.characters_per_token:.2f}",
            "difference": labels.difference(result.count, shortest),
            "is_shortest": result.count == shortest,
            "ids": result.ids,
        }
        for result in results
    ]
    return str(_macros().summary(rows, labels, copy_label))


def cuts(text: str, results: list[Tokenized], labels: Labels) -> str:
    """Each tokenizer's pieces, changes and ids."""
    sections = [
        {
            "name": visible.visible_name(result.name),
            "figures": labels.figures(result),
            "spans": list(map(_span, visible.shown_pieces(result))),
            "changes": labels.changes(result),
            "ids": result.ids,
        }
        for result in results
    ]
    return str(_macros().cuts(sections, labels, labels.cut_notice(text)))


def legend(labels: Labels, *, is_open: bool) -> str:
    return str(_macros().legend(labels, is_open))


def _span(piece: Piece) -> _Span:
    text = visible.shown_text(piece)
    glyphs = list(visible.glyphs(text))
    start = end = len(glyphs)
    becomes = ""
    if change := piece.change:
        start = change.start - piece.start
        end = start + len(change.original)
        becomes = visible.brief(change.decoded)
    starts_line = "\n" in text.rstrip()  # as where a tokenizer reads a line end as the space before a word
    ends_line = "\n" in text and not starts_line
    return _Span(piece.ids, glyphs[:start], glyphs[start:end], glyphs[end:], becomes, starts_line, ends_line)


@cache
def _macros() -> Any:
    import jinja2  # only here, because the terminal has no need of it

    environment = jinja2.Environment(loader=jinja2.PackageLoader(__name__, "."), autoescape=True, trim_blocks=True)
    return environment.get_template("comparison.html").module
