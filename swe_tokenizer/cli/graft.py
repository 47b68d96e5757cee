"""`swe-tokenizer graft`."""

import click

from ..vocabulary import catalog
from .common import printable
from .reading_options import reading_options

_MOST_CHARACTERS = 1_000_000  # to measure on


@click.command(short_help="Add Japanese pieces to another model's tokenizer, and keep its other languages.")
@click.argument("host")
@click.option("--output", "-o", required=True, metavar="FOLDER", help="A new or empty folder to write.")
@click.option(
    "--vocab",
    metavar="NAME|PATH",
    default="swe-lossless-32k",
    show_default=True,
    help=f"A lossless vocabulary: {', '.join(catalog.LOSSLESS)}, a vocabulary file or a saved folder.",
)
@click.option("--tokenizer-only", is_flag=True, help="Leave out the model. This needs no torch.")
@click.option(
    "--text",
    "inputs",
    multiple=True,
    metavar="INPUT",
    help="Measure on the first million characters of this file or folder. Repeatable.  [default: a few sentences]",
)
@reading_options
def command(
    *,
    host: str,
    output: str,
    vocab: str,
    tokenizer_only: bool,
    inputs: tuple[str, ...],
    field: tuple[str, ...],
    encoding: str | None,
    input_format: str | None,
) -> None:
    """Write HOST, a model's Hub name or folder, with Japanese pieces added to its tokenizer and its embeddings.

    No id of the host changes, and text without Japanese characters is cut as before. The folder loads without this
    package. The model then needs training on Japanese. The host must use byte-level BPE, as GPT-2, Llama 3 and Qwen2
    do, or BPE with byte fallback, as Llama 2 does.

    \b
    swe-tokenizer graft HuggingFaceTB/SmolLM2-135M-Instruct -o smollm2-ja
    swe-tokenizer graft my-model --vocab my-vocabulary --tokenizer-only -o my-tokenizer
    """
    from ..adapt.graft_folder import write_graft
    from ..corpus.read import read_texts

    texts, room = [], _MOST_CHARACTERS
    for text in read_texts(inputs, field=field, encoding=encoding, input_format=input_format) if inputs else ():
        texts.append(text[:room])
        room -= len(texts[-1])
        if not room:
            break
    if inputs and not any(texts):
        raise ValueError("--text holds no text to measure on; give another file, or leave the option out")

    done = write_graft(
        host,
        output,
        vocab=vocab,
        tokenizer_only=tokenizer_only,
        texts=texts,
        report=lambda step: click.echo(f"{step}...", err=True),
    )
    added = done.new_size - done.old_size
    click.echo(f"{printable(output)}: {added:,} ids added, from {done.old_size:,} to {done.new_size:,}")
    measured_on = "your text" if texts else "a few sample sentences"
    click.echo(f"Characters per token on {measured_on}: {done.before:.2f} before, {done.after:.2f} after")
    first = (
        "Give the model embeddings for them with transfer_embeddings, then train it"
        if tokenizer_only
        else "Train the model"
    )
    click.echo(f"{first} on Japanese before you use it.")
