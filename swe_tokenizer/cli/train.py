"""`swe-tokenizer train`: make a vocabulary from text files."""

import os
import warnings
from functools import partial

import click

from ..basics.files import check_not_an_input
from .common import fold_options, printable
from .reading_options import reading_options


def _parse_weights(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, float]:
    weights = {}
    for value in values:
        name, _, number = value.rpartition("=")
        problem = click.BadParameter(f"{value!r} is not an input and a number, such as news.jsonl=2")
        if not name:
            raise problem
        try:
            weights[os.path.normpath(name)] = float(number)
        except ValueError:
            raise problem from None
    return weights


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="PATH",
    help="A folder for vocab.txt, or a .txt file. Unless it is lossless, emoji.json goes beside it.",
)
@click.option("--size", type=int, default=32000, show_default=True, help="Entries in all, control tokens included.")
@click.option("--lossless", is_flag=True, help="Fold nothing, so that every text decodes to itself.")
@click.option(
    "--extend",
    metavar="NAME|PATH",
    help="Keep this vocabulary's entries and ids, and add pieces after them until there are --size entries. "
    "A saved tokenizer also keeps its style, special tokens and chat template.",
)
@click.option(
    "--control-token",
    "control_tokens",
    multiple=True,
    metavar="NAME",
    help="Give a control token, such as '<|im_start|>', an entry. May be repeated.",
)
@click.option(
    "--weight",
    "weights",
    multiple=True,
    metavar="INPUT=NUMBER",
    callback=_parse_weights,
    help="Multiply one input's share. May be repeated.",
)
@click.option("--single-characters", is_flag=True, help="Make no piece longer than one character.")
@fold_options
@reading_options
@click.option("--force", is_flag=True, help="Replace an existing vocabulary.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def command(
    *,
    inputs: tuple[str, ...],
    output: str,
    size: int,
    lossless: bool,
    extend: str | None,
    control_tokens: tuple[str, ...],
    weights: dict[str, float],
    single_characters: bool,
    folds: dict[str, bool],
    field: tuple[str, ...],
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
    from ..training.bases import Base
    from ..training.output import is_trainers_file, names_a_file, output_files

    # A mistyped path should fail now, not after the other inputs have been read.
    sources = find_sources(inputs, input_format=input_format, ignore=is_trainers_file)
    for file in output_files(output):
        check_not_an_input(file, [source.path for source in sources])
    read = partial(read_texts, field=field, encoding=encoding, input_format=input_format, ignore=is_trainers_file)
    corpus = {os.path.normpath(path): read(path) for path in inputs}
    train = partial(
        train_vocabulary,
        size=size,
        lossless=lossless,
        weights=weights,
        single_characters=single_characters,
        progress=not quiet,
        fold_width=folds.get("fold_width"),
        fold_variants=folds.get("fold_variants"),
    )
    base = None if extend is None else Base(extend)
    if base:
        train = partial(train, extend=base.encoder)
        control_tokens = (*base.control_tokens, *control_tokens)
        corpus = {name: base.as_matched(texts) for name, texts in corpus.items()}

    if base and base.is_tokenizer and not names_a_file(output):
        from ..training.extending import save_extended

        base.check_output(output, force=force)
        encoder = train(corpus, control_tokens=control_tokens)
        base.check_output(output, force=force)  # again, because training takes minutes
        save_extended(base.source, base.saved, encoder, output)
    else:
        if base and base.is_tokenizer:
            warnings.warn(
                f"{output} gets only the entries; to keep the tokenizer's settings, name a folder", stacklevel=1
            )
        encoder = train(corpus, control_tokens=control_tokens, output=output, force=force)
    click.echo(f"Wrote {len(encoder)} entries to {printable(output)}, with the checksum {encoder.vocabulary_checksum}")
    if encoder.normalization.settings and not (base and base.is_tokenizer):
        flags = " ".join("--" + name.replace("_", "-") for name in encoder.normalization.settings)
        click.echo(f"A vocabulary file holds no settings, so pass {flags} wherever you use it, as to convert.")
