"""`swe-tokenizer tokenize`."""

import json
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from ..added.encoding import TextEncoder, TextOptions
from ..basics.checks import check_dropout
from ..basics.files import check_not_an_input, write_atomically
from ..saved import SavedFolder, load_source
from ..saved.layout import EMOJI_FILE
from ..saved.lookup import locate
from ..vocabulary import catalog
from .common import clean_option, fold_options, printable
from .reading_options import reading_options

if TYPE_CHECKING:
    from ..training.measured import Measurable

_COLOURS = ("cyan", "yellow", "green", "magenta")

_Form = Literal["pieces", "ids", "json"]


@click.command()
@click.argument("texts", nargs=-1)
@click.option(
    "--vocab",
    "vocabs",
    multiple=True,
    default=[catalog.DEFAULT],
    show_default=True,
    metavar="NAME|PATH",
    help=f"A bundled vocabulary ({', '.join(catalog.BUNDLED)}), a published one such as ja-swe32kfix, a vocabulary "
    "file, a saved folder, or any other tokenizer that `evaluate` takes. Repeat it to compare several.",
)
@click.option("--emoji", metavar="FILE", help="The emoji file of a vocabulary file.  [default: emoji.json beside it]")
@click.option("--ids", "ids_only", is_flag=True, help="Print only the ids, a line for each text.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each text: text, tokens, ids and offsets.")
@click.option(
    "--html",
    "html_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a web page instead of printing. Several texts become the lines of one.",
)
@clean_option
@fold_options
@click.option("--dropout", type=float, metavar="RATE", default=0.0, help="Subword dropout, from 0 to 1.")
@click.option("--seed", type=int, help="Make the dropout repeatable.")
@click.option("--split-special-tokens", is_flag=True, help="Read a typed control token as ordinary text.")
@click.option("--file", "-f", "files", multiple=True, metavar="PATH", help="Tokenize the lines of this file or folder.")
@reading_options
def command(
    *,
    texts: tuple[str, ...],
    vocabs: tuple[str, ...],
    emoji: str | None,
    ids_only: bool,
    as_json: bool,
    html_file: Path | None,
    clean: bool | None,
    folds: dict[str, bool],
    dropout: float,
    seed: int | None,
    split_special_tokens: bool,
    files: tuple[str, ...],
    field: tuple[str, ...],
    encoding: str | None,
    input_format: str | None,
) -> None:
    """Show the pieces and ids of some text.

    Each of TEXTS is one text. With none, each line of standard input is.

    \b
    swe-tokenizer tokenize 今日は日曜焼き肉定食をたべる
    swe-tokenizer tokenize --ids < sentences.txt
    swe-tokenizer tokenize --vocab swe-32k --vocab openai-community/gpt2 --html tokens.html 髙橋です
    """
    if ids_only + as_json + bool(html_file) > 1:
        raise click.UsageError("choose one of --ids, --json and --html")
    if texts and files:
        raise click.UsageError("give texts or --file, not both")
    if html_file and not html_file.parent.is_dir():
        raise click.UsageError(f"there is no folder {printable(str(html_file.parent))} for --html; create it first")
    check_dropout(dropout)
    tokenizers = {vocab: _load(vocab, emoji, folds) for vocab in vocabs}
    sources = () if texts else files or ("-",)
    if html_file:
        check_not_an_input(html_file, _input_files(sources, vocabs, emoji))
    lines: Iterable[str] = map(_argument_text, texts)
    if sources:
        from ..corpus.read import read_lines  # only here, because it takes a tenth of the command's time to import

        lines = read_lines(sources, field=field, encoding=encoding, input_format=input_format)
    form: _Form = "ids" if ids_only else "json" if as_json else "pieces"
    options = {"clean": clean, "dropout": dropout, "seed": seed, "split_special_tokens": split_special_tokens}
    first = tokenizers[vocabs[0]]
    if len(tokenizers) == 1 and isinstance(first, SavedFolder) and not html_file:
        _print_tokens(lines, first, options, form)
    else:
        _compare(lines, tokenizers, options, form, html_file)


def _load(vocab: str, emoji: str | None, folds: dict[str, bool]) -> "Measurable":
    """Ours are tried first, because the loader of all the other kinds is slow to import."""
    try:
        return load_source(vocab, emoji).with_settings(folds)
    except (OSError, ValueError):
        from ..training.loading import load_any_tokenizer

        return load_any_tokenizer(vocab, emoji, folds)


def _input_files(sources: Iterable[str], vocabs: Iterable[str], emoji: str | None) -> Iterator[Path]:
    """Every file that the command may read. In a folder, that is any but a web page."""
    paths = [Path("/dev/stdin" if source == "-" else source) for source in sources]
    for vocab in vocabs:
        if vocab in catalog.BUNDLED + catalog.PUBLISHED:
            paths += locate(vocab)
        else:
            paths += [Path(vocab), Path(vocab).parent / EMOJI_FILE]
    if emoji:
        paths.append(Path(emoji))
    for path in paths:
        yield path
        yield from (file for file in path.rglob("*") if file.suffix != ".html")


def _print_tokens(lines: Iterable[str], saved: SavedFolder, options: dict[str, Any], form: _Form) -> None:
    """Show one tokenizer of ours by its token strings, which its tags and bytes make readable."""
    tokenizer = saved.added_tokens()
    if options["clean"] is None:
        options = options | {"clean": saved.cleans}
    splitter = TextEncoder(tokenizer, TextOptions(**options, lowercase=saved.lowercases, with_places=form == "json"))
    for text in lines:
        ids, spans = splitter.encode(text)
        if form == "ids":
            click.echo(" ".join(map(str, ids)))
            continue
        tokens = list(map(tokenizer.token, ids))
        if form == "json":
            _print_json({"text": text, "tokens": tokens, "ids": ids, "offsets": spans})
        else:
            click.echo(_line(map(printable, tokens)))
            click.echo(_line(map(str, ids)))


def _compare(
    lines: Iterable[str], loaded: dict[str, "Measurable"], given: dict[str, Any], form: _Form, html_file: Path | None
) -> None:
    """Show any tokenizers by the text of their pieces. If there are several, each line of data names its own."""
    from ..training.measured import Options, measured
    from ..view import Comparison, terminal

    options = Options(**given)
    tokenizers = {printable(name): measured(tokenizer) for name, tokenizer in loaded.items()}
    others = [name for name, tokenizer in tokenizers.items() if not tokenizer.is_ours]
    if others and (options.clean or options.dropout or options.split_special_tokens):
        warnings.warn(
            f"--clean, --dropout and --split-special-tokens do not apply to {', '.join(others)}", stacklevel=1
        )
    if html_file:
        write_atomically(html_file, Comparison("\n".join(lines), tokenizers, options).to_html())
        return
    are_several = len(tokenizers) > 1
    for text in lines:
        results = Comparison(text, tokenizers, options).results
        if form == "pieces":
            click.echo(terminal.show(text, results, _line))
            continue
        for result in results:
            if form == "ids":
                click.echo((f"{result.name}\t" if are_several else "") + " ".join(map(str, result.ids)))
                continue
            tokens = list(map(tokenizers[result.name].token, result.ids))
            offsets = [(piece.start, piece.end) for piece in result.pieces for _ in piece.ids]
            name = {"vocabulary": result.name} if are_several else {}
            _print_json(name | {"text": text, "tokens": tokens, "ids": result.ids, "offsets": offsets})


def _print_json(record: dict[str, Any]) -> None:
    click.echo(printable(json.dumps(record, ensure_ascii=False), escape=lambda char: f"\\u{ord(char):04x}"))


def _argument_text(argument: str) -> str:
    """An argument that the locale could not decode is taken as UTF-8."""
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise ValueError(
            f"the argument {argument!r:.60} is not UTF-8; pass the text on standard input, with --encoding"
        ) from None


def _line(cells: Iterable[str]) -> str:
    """Join cells with spaces. On a terminal, a piece and its id have the same colour."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return " ".join(cells)
    return " ".join(click.style(cell, fg=_COLOURS[index % len(_COLOURS)]) for index, cell in enumerate(cells))
