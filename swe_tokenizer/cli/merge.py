"""`swe-tokenizer merge`."""

import click

from .output_options import output_options, print_summary


@click.command(short_help="Join the shards of a datatrove run into one corpus.")
@click.argument("folders", nargs=-1, required=True, metavar="FOLDER...")
@click.option("--output", "-o", required=True, metavar="PATH", help="NAME.bin, NAME.parquet or NAME.npz.")
@output_options
def command(*, folders: tuple[str, ...], output: str, combine: int, force: bool, quiet: bool) -> None:
    """Join the shards that the datatrove step wrote in each FOLDER. Every task must have finished."""
    from ..corpus import merge_shards

    manifest = merge_shards(folders, output, combine=combine, force=force)
    if not quiet:
        print_summary(output, manifest)
