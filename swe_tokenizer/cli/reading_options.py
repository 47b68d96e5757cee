"""The options of every command that reads text files."""

import click

from ..corpus.input_formats import INPUT_FORMATS
from .common import Function


def _as_typed(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    # Under an ASCII locale, Python hands over a Japanese argument as escaped bytes.
    return tuple(value.encode("utf-8", "surrogateescape").decode("utf-8", "replace") for value in values)


def reading_options(command: Function) -> Function:
    """Add the options that `read_texts` takes as `field`, `encoding` and `input_format`."""
    command = click.option(
        "--input-format",
        type=click.Choice(INPUT_FORMATS),
        help="text: a document a file. lines: a document a line.  [default: by name, else by content]",
    )(command)
    command = click.option(
        "--encoding",
        metavar="NAME",
        help="Encoding of files that are not UTF-8 and have no BOM, such as cp932 or cp1252.  [default: by the kana]",
    )(command)
    return click.option(
        "--field",
        default=["text"],
        multiple=True,
        show_default=True,
        metavar="NAME",
        callback=_as_typed,
        help="The JSON field or the column that holds the text; messages.content is a nested one, or one in a list. "
        "Repeat it to read several.",
    )(command)
