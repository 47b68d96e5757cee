"""`swe-tokenizer convert`."""

from pathlib import Path

import click

from ..basics.files import check_not_an_input
from ..saved.layout import CONFIG_FILE, EMOJI_FILE, TOKENIZER_FILE, VOCAB_FILE
from .common import clean_option, fold_options, printable, style_option, token_strings_option, vocab_options
from .reading_options import reading_options


@click.command(short_help="Write a tokenizer folder that loads without this package.")
@vocab_options
@click.option("--output", "-o", required=True, metavar="FOLDER", help="Where to write the tokenizer's files.")
@style_option
@clean_option
@fold_options
@token_strings_option
@click.option(
    "--target",
    type=click.Choice(["rust", "js"]),
    default="rust",
    show_default=True,
    help="rust is for the tokenizers library. js is slower, and also runs in JavaScript. A lossless vocabulary "
    "has one file for both, unless it has --fold-width or --fold-variants.",
)
@click.option(
    "--check", "inputs", multiple=True, metavar="INPUT", help="Also check on this file or folder. Repeatable."
)
@reading_options
@click.option("--force", is_flag=True, help="Replace a tokenizer that the output folder already has.")
def command(
    *,
    vocab: str,
    emoji: str | None,
    output: str,
    style: str | None,
    clean: bool | None,
    folds: dict[str, bool],
    token_strings: str | None,
    target: str,
    inputs: tuple[str, ...],
    field: tuple[str, ...],
    encoding: str | None,
    input_format: str | None,
    force: bool,
) -> None:
    """Write a folder whose tokenizer.json gives the encoder's ids with stock transformers or tokenizers.

    --vocab may also be the folder or Hub id of a GPTNeoXJapanese or GPTSAN model, whose ids and special tokens are
    kept. The file is first run beside the encoder, on the whole vocabulary and on any --check text. If they differ,
    nothing is written. The source is never changed.

    \b
    swe-tokenizer convert --vocab swe-32k --style bert -o my-tokenizer
    swe-tokenizer convert --vocab abeja/gpt-neox-japanese-2.7b --check corpus.jsonl -o converted
    """
    from tqdm import tqdm

    from ..corpus.read import read_texts
    from ..graft.record import holds_graft
    from ..hf.convert import convert_tokenizer

    if holds_graft(vocab):
        raise ValueError(f"{vocab} holds a graft, which already loads without this package; use it as it is")
    for name in (VOCAB_FILE, EMOJI_FILE, TOKENIZER_FILE, CONFIG_FILE):
        check_not_an_input(Path(output, name), inputs)
    texts = read_texts(inputs, field=field, encoding=encoding, input_format=input_format) if inputs else ()
    with tqdm(texts, desc="Checking", unit=" texts", delay=2, leave=False, disable=None) as shown:
        done = convert_tokenizer(
            vocab,
            output,
            emoji=emoji,
            style=style,
            clean=clean,
            target=target,
            token_strings=token_strings,
            texts=shown,
            force=force,
            **folds,
        )
    checked = f" and on {done.checked_characters:,} characters of text" if inputs else ""
    click.echo(f"{printable(output)}: {done.size:,} ids, exact on the whole vocabulary{checked}", err=True)
