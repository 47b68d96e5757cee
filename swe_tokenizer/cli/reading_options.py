"""The options of every command that reads text files."""

import click

from .common import Function


def _as_typed(context: click.Context, parameter: click.Parameter, value: str) -> str:
    # Under an ASCII locale, Python hands over a Japanese argument as escaped bytes.
    return value.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def reading_options(command: Function) -> Function:
    """Add --field and --encoding, as the parameters `field` and `encoding`."""
    command = click.option(
        "--encoding",
        metavar="NAME",
        help="Encoding of files that cannot be recognised, such as cp932 or euc-jp.",
    )(command)
    return click.option(
        "--field",
        default="text",
        show_default=True,
        metavar="NAME",
        callback=_as_typed,
        help="The JSON Lines field or Parquet column that holds the text.",
    )(command)
