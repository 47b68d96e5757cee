"""`swe-tokenizer gguf`."""

from pathlib import Path

import click
from click.core import ParameterSource

from .common import printable, vocab_options


@click.command(short_help="Write a model or a vocabulary as a GGUF file for llama.cpp.")
@click.argument("model", required=False)
@vocab_options
@click.option("--output", "-o", required=True, metavar="FILE.gguf", help="The file to write.")
@click.option("--vocab-only", is_flag=True, help="Leave out the model, even if the folder holds one.")
@click.option(
    "--converter",
    metavar="PATH",
    envvar="SWE_GGUF_CONVERTER",
    show_envvar=True,
    help="A clone of llama.cpp, or its convert_hf_to_gguf.py. A model needs it.  [default: that script on the PATH]",
)
@click.option(
    "--outtype",
    type=click.Choice(["f32", "f16", "bf16", "q8_0"]),
    default="f16",
    show_default=True,
    help="The number format of the model's tensors.",
)
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
def command(
    *,
    model: str | None,
    vocab: str,
    emoji: str | None,
    output: str,
    vocab_only: bool,
    converter: str | None,
    outtype: str,
    force: bool,
) -> None:
    """Write MODEL, the folder of a GPT-2, GPT-NeoX or Llama model, with its tokenizer, or a vocabulary alone.

    The tokenizer is the one saved in MODEL, unless --vocab names another. A model's folder may also be given as
    --vocab. This command needs the gguf extra.

    \b
    swe-tokenizer gguf my-model --converter llama.cpp -o my-model.gguf
    swe-tokenizer gguf --vocab swe-lossless-32k -o vocab.gguf
    """
    from ..gguf import holds_model, write_gguf
    from ..saved.lookup import is_folder

    names_vocab = click.get_current_context().get_parameter_source("vocab") is not ParameterSource.DEFAULT
    if model is None and is_folder(vocab) and holds_model(vocab):
        model = vocab
    done = write_gguf(
        vocab if names_vocab or model is None else Path(model),
        output,
        model_folder=None if vocab_only else model,
        emoji=emoji,
        converter=converter,
        outtype=outtype,
        force=force,
    )
    content = f"{done.architecture} with" if done.architecture else "a vocabulary alone, of"
    click.echo(f"{printable(output)}: {content} {done.size:,} ids", err=True)
