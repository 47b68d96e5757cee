"""What the commands that write an encoded corpus share."""

from typing import Any

import click

from .common import Function


def output_options(function: Function) -> Function:
    """Add --combine, --force and --quiet."""
    function = click.option("--quiet", "-q", is_flag=True, help="Show no progress or summary.")(function)
    function = click.option("--force", is_flag=True, help="Replace an output that is not an encoded corpus.")(function)
    return click.option(
        "--combine",
        type=click.IntRange(min=0),
        default=50_000,
        show_default=True,
        metavar="N",
        help="For .npz: join documents into arrays of at least N characters.",
    )(function)


def print_summary(output: str, manifest: dict[str, Any]) -> None:
    from ..corpus.faults import shown
    from ..corpus.formats.output import output_path

    skipped = (
        f"; {manifest['skipped']:,} fault(s) skipped; what each lost is listed above" if manifest["skipped"] else ""
    )
    counts = f"{manifest['documents']:,} document(s), {manifest['tokens']:,} tokens"
    click.echo(f"{shown(output_path(output))}: {counts}{skipped}", err=True)
