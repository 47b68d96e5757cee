"""A comparison as lines of text."""

from collections.abc import Callable, Iterable

from .labels import ENGLISH
from .pieces import Piece, Tokenized
from .visible import NOTHING, shown_pieces, shown_text, visible, visible_name


def show(text: str, results: list[Tokenized], join: Callable[[Iterable[str]], str] = " ".join) -> str:
    """For each tokenizer: its figures, pieces, ids and changes. `join` joins a line's cells, and may colour them."""
    lines = []
    for result in results:
        lines.append(f"{visible_name(result.name)}: {ENGLISH.figures(result)}")
        if pieces := list(shown_pieces(result)):
            lines.append("  " + join(map(_text_cell, pieces)))
            lines.append("  " + join(map(_ids_cell, pieces)))
        if changes := ENGLISH.changes(result):
            lines.append(f"  {ENGLISH.changed} {', '.join(changes)}")
    if notice := ENGLISH.cut_notice(text):
        lines.append(notice)
    return "\n".join(lines)


def _text_cell(piece: Piece) -> str:
    text = visible(shown_text(piece)) or NOTHING
    return text if len(piece.ids) == 1 else f"{text}×{len(piece.ids)}"


def _ids_cell(piece: Piece) -> str:
    return ",".join(map(str, piece.ids)) or NOTHING  # `swe-tokenizer decode` takes commas
