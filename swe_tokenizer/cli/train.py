"""`swe-tokenizer train`: make a vocabulary from text files."""

import os

import click

from .common import printable
from .reading_options import reading_options


def _parse_weights(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, float]:
    weights = {}
    for value in values:
        name, _, number = value.rpartition("=")
        try:
            weight = float(number if name else "")
        except ValueError:
            raise click.BadParameter(f"{value!r} is not an input and a number, such as news.jsonl=2") from None
        weights[os.path.normpath(name)] = weight
    return weights


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="PATH",
    help="A folder for vocab.txt and emoji.json, or a .txt file with emoji.json beside it.",
)
@click.option("--size", type=int, default=32000, show_default=True, help="Rows, with control tokens and tags.")
@click.option(
    "--weight",
    "weights",
    multiple=True,
    metavar="INPUT=NUMBER",
    callback=_parse_weights,
    help="Multiply one input's share. May be repeated.",
)
@click.option("--single-characters", is_flag=True, help="Make no piece longer than one character.")
@reading_options
@click.option("--force", is_flag=True, help="Replace an existing output.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def command(
    inputs: tuple[str, ...],
    output: str,
    size: int,
    weights: dict[str, float],
    single_characters: bool,
    field: str,
    encoding: str | None,
    input_format: str | None,
    force: bool,
    quiet: bool,
) -> None:
    """Train a vocabulary on your own text.

    Each INPUT is one source: a file, a folder, or - for standard input. A source's share of the vocabulary follows
    the square root of its size, so that a large one does not drown the others.
    """
    from ..corpus.read import read_texts
    from ..corpus.read.inputs import find_sources
    from ..training import train_vocabulary

    find_sources(inputs)  # a mistyped path should fail now, not after the other inputs have been read
    encoder = train_vocabulary(
        {
            os.path.normpath(path): read_texts(path, field=field, encoding=encoding, input_format=input_format)
            for path in inputs
        },
        size,
        weights=weights,
        single_characters=single_characters,
        output=output,
        force=force,
        progress=not quiet,
    )
    click.echo(f"Wrote {len(encoder)} rows to {printable(output)}, with the checksum {encoder.checksum}")
