"""`swe-tokenizer tokenize`."""

import json
import os
import sys
from collections.abc import Iterable

import click

from ..added.encoding import TextEncoder, TextOptions
from ..basics.checks import check_dropout
from ..saved import load_source
from .common import clean_option, printable, vocab_options
from .reading_options import reading_options

_COLOURS = ("cyan", "yellow", "green", "magenta")


@click.command()
@click.argument("texts", nargs=-1)
@vocab_options
@click.option("--ids", "ids_only", is_flag=True, help="Print only the ids, a line for each text.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each text: text, tokens, ids and offsets.")
@clean_option
@click.option("--dropout", type=float, metavar="RATE", default=0.0, help="Subword dropout, from 0 to 1.")
@click.option("--seed", type=int, help="Make the dropout repeatable.")
@click.option("--split-special-tokens", is_flag=True, help="Read a typed control token as ordinary text.")
@click.option("--file", "-f", "files", multiple=True, metavar="PATH", help="Tokenize the lines of this file or folder.")
@reading_options
def command(
    *,
    texts: tuple[str, ...],
    vocab: str,
    emoji: str | None,
    ids_only: bool,
    as_json: bool,
    clean: bool | None,
    dropout: float,
    seed: int | None,
    split_special_tokens: bool,
    files: tuple[str, ...],
    field: str,
    encoding: str | None,
    input_format: str | None,
) -> None:
    """Show the pieces and ids of some text.

    Each of TEXTS is one text. With none, each line of standard input is.

    \b
    swe-tokenizer tokenize 今日は日曜焼き肉定食をたべる
    swe-tokenizer tokenize --ids < sentences.txt
    """
    if ids_only and as_json:
        raise click.UsageError("choose one of --ids and --json")
    if texts and files:
        raise click.UsageError("give texts or --file, not both")
    check_dropout(dropout)
    saved = load_source(vocab, emoji)
    tokenizer = saved.added_tokens()
    clean = saved.cleans if clean is None else clean
    options = TextOptions(
        clean=clean,
        lowercase=saved.lowercases,
        dropout=dropout,
        seed=seed,
        split_special_tokens=split_special_tokens,
        with_places=as_json,
    )
    splitter = TextEncoder(tokenizer, options)
    lines: Iterable[str] = map(_argument_text, texts)
    if not texts:
        from ..corpus.read import read_lines  # only here, because it takes a tenth of the command's time to import

        lines = read_lines(files or ["-"], field=field, encoding=encoding, input_format=input_format)
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for text in lines:
        ids, spans = splitter.encode(text)
        if ids_only:
            click.echo(" ".join(map(str, ids)))
            continue
        tokens = list(map(tokenizer.token, ids))
        if as_json:
            line = json.dumps({"text": text, "tokens": tokens, "ids": ids, "offsets": spans}, ensure_ascii=False)
            click.echo(printable(line, escape=lambda char: f"\\u{ord(char):04x}"))
        else:
            click.echo(_row(map(printable, tokens), coloured=coloured), color=coloured)
            click.echo(_row(map(str, ids), coloured=coloured), color=coloured)


def _argument_text(argument: str) -> str:
    """An argument that the locale could not decode is taken as UTF-8."""
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise ValueError(
            f"the argument {argument!r:.60} is not UTF-8; pass the text on standard input, with --encoding"
        ) from None


def _row(cells: Iterable[str], *, coloured: bool) -> str:
    """Join cells with spaces. A piece and its id have the same colour."""
    return " ".join(
        click.style(cell, fg=_COLOURS[index % len(_COLOURS)]) if coloured else cell for index, cell in enumerate(cells)
    )
