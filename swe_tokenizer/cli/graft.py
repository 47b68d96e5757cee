"""`swe-tokenizer graft`, and the options that `adapt` shares with it."""

from typing import TYPE_CHECKING, Any

import click

from ..vocabulary import catalog
from .common import Function, printable
from .reading_options import reading_options

if TYPE_CHECKING:
    from ..hub.graft_card import GraftSummary

_WORTHWHILE_SAVING = 0.2  # of the tokens


def graft_options(command: Function) -> Function:
    """Add --vocab, --max-new-ids, --words and --keep-chinese."""
    options = [
        click.option(
            "--vocab",
            metavar="NAME|PATH",
            default="swe-lossless-32k",
            show_default=True,
            help=f"A lossless vocabulary: {', '.join(catalog.LOSSLESS)}, a vocabulary file or a saved folder.",
        ),
        click.option(
            "--max-new-ids",
            type=click.IntRange(min=1),
            metavar="N",
            help="Add only the pieces that save most tokens on --text, or in general Japanese.  [default: all]",
        ),
        click.option("--words", metavar="FILE", help="Your own Japanese words, one a line, to be one token each."),
        click.option(
            "--keep-chinese/--no-keep-chinese",
            default=None,
            help="Add only pieces that cannot be Chinese.  [default: if the host has tokens for Chinese words]",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def read_words(file: str | None, encoding: str | None) -> list[str]:
    from ..corpus.read import read_texts

    return [line.strip() for line in read_texts(file, encoding=encoding, input_format="lines")] if file else []


def report_step(step: str) -> None:
    click.echo(f"{printable(step)}...", err=True)


def print_graft(done: "GraftSummary") -> None:
    from ..graft.tokenizer import refusal_of

    click.echo(f"{done.new_size - done.old_size:,} ids added, from {done.old_size:,} to {done.new_size:,}")
    measured_on = "a few sample sentences" if done.is_sample else "your text"
    saving = 1 - done.before / done.after
    click.echo(
        f"Characters per token on {measured_on}: {done.before:.2f} before, {done.after:.2f} after, "
        f"which is {saving:.0%} fewer tokens"
    )
    if done.keeps_chinese:
        click.echo("Chinese keeps its ids. --no-keep-chinese saves more Japanese tokens, and changes them.")
    if saving < _WORTHWHILE_SAVING:
        click.echo(
            "That saving is too small to be worth the training that a graft needs. Keep the host's tokenizer, or "
            "raise --max-new-ids if you gave it."
        )
    if done.refused_words:
        click.echo(printable(f"Words left out: {refusal_of(done.refused_words)}"))
    if done.left_out:
        names = ", ".join(dict.fromkeys(name.partition("/")[0] + "/" * ("/" in name) for name in done.left_out))
        click.echo(printable(f"Left out, for holding the old vocabulary or another copy of the weights: {names}"))


@click.command(short_help="Add Japanese pieces to another model's tokenizer, and keep its other languages.")
@click.argument("host")
@click.option("--output", "-o", required=True, metavar="FOLDER", help="A new or empty folder to write.")
@graft_options
@click.option("--tokenizer-only", is_flag=True, help="Leave out the model. This needs no torch.")
@click.option(
    "--text",
    "inputs",
    multiple=True,
    metavar="INPUT",
    help="Choose the pieces by, and measure on, a million characters of this file or folder. Repeatable.",
)
@reading_options
def command(
    *,
    host: str,
    output: str,
    vocab: str,
    max_new_ids: int | None,
    words: str | None,
    keep_chinese: bool | None,
    tokenizer_only: bool,
    inputs: tuple[str, ...],
    **reading: Any,
) -> None:
    """Copy HOST, a model's Hub name or folder, with Japanese pieces added to its tokenizer and its embeddings.

    Nothing else changes: no id of the host moves, and text without Japanese characters is cut as before. The folder
    loads without this package. The model then needs training on Japanese; `adapt` does both. The host must use
    byte-level BPE, as GPT-2, Llama 3 and Qwen2 do, or BPE with byte fallback, as Llama 2 does.

    \b
    swe-tokenizer graft HuggingFaceTB/SmolLM2-135M-Instruct -o smollm2-ja
    swe-tokenizer graft my-model --max-new-ids 2000 --text laws/ --words terms.txt -o my-model-ja
    """
    from ..basics.checks import first_characters
    from ..corpus.read import read_evenly
    from ..graft.construction import GraftOptions
    from ..graft.folder import write_graft
    from ..graft.tokenizer import MOST_CHARACTERS

    texts = first_characters(read_evenly(inputs, **reading), MOST_CHARACTERS) if inputs else []
    if inputs and not any(texts):
        raise ValueError("--text holds no text to measure on; give another file, or leave the option out")
    options = GraftOptions(
        max_new_ids=max_new_ids, texts=texts, words=read_words(words, reading["encoding"]), keep_chinese=keep_chinese
    )
    print_graft(
        write_graft(host, output, vocab=vocab, options=options, tokenizer_only=tokenizer_only, report=report_step)
    )
    if tokenizer_only:
        click.echo(f"Wrote {printable(output)}. Give its model the new ids with adapt_embeddings before you use it.")
    else:
        click.echo(f"Wrote {printable(output)}. Teach it Japanese with `swe-tokenizer adapt` before you use it.")
