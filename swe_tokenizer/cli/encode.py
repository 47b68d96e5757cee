"""`swe-tokenizer encode`."""

import os
from typing import Any

import click
from click.core import ParameterSource

from .common import fold_options, vocab_options
from .output_options import output_options, print_summary
from .reading_options import reading_options

_ORIGINAL_VOCABULARY = "./ja-swe32k.txt"
_ORIGINAL_EMOJI = "./emoji.json"


@click.command(short_help="Encode a corpus into token files for pretraining.")
@click.argument("inputs", nargs=-1, metavar="INPUT...")
@click.option("--output", "-o", metavar="PATH", help="NAME.bin (with NAME.idx), NAME.parquet or NAME.npz.")
@vocab_options
@fold_options
@reading_options
@click.option("--keep-line-ends", is_flag=True, help="Leave CR and CRLF in text files, instead of reading them as LF.")
@click.option(
    "--clean/--no-clean",
    "--clean_text",
    default=None,
    help="Replace URLs, dates, prices and the like by tags.  [default: as in a saved folder, else no]",
)
@click.option("--dropout", type=float, default=0.0, metavar="RATE", help="Subword dropout, from 0 to 1.")
@click.option("--seed", type=int, default=0, show_default=True, help="The seed of --dropout.")
@click.option(
    "--control-tokens/--no-control-tokens",
    default=None,
    help="Give a typed special token, such as <|endoftext|>, its id.  [default: it stays text, except with --src_dir]",
)
@click.option("--skip-bad", is_flag=True, help="Leave out what cannot be read, list it, and go on.")
@click.option(
    "--workers", "--num_process", type=click.IntRange(min=1), metavar="N", help="Processes.  [default: one a core]"
)
@output_options
@click.option("--restart", is_flag=True, help="Discard an interrupted run instead of resuming it.")
@click.option("--src_dir", metavar="DIR", help="As in the original script: encode every .txt file under DIR.")
@click.option("--dst_file", metavar="PATH", help="As in the original script: write PATH, with .npz added if missing.")
@click.option(
    "--vocabulary",
    metavar="FILE",
    help=f"As in the original script: a vocabulary file, used with {_ORIGINAL_EMOJI}.  "
    f"[default with --src_dir: {_ORIGINAL_VOCABULARY}]",
)
@click.option("--tmp_dir", metavar="DIR", expose_value=False, help="Accepted for old scripts, and not used.")
@click.option("--tmpsilze", metavar="N", expose_value=False, help="Accepted for old scripts, and not used.")
def command(
    *,
    inputs: tuple[str, ...],
    output: str | None,
    vocab: str,
    emoji: str | None,
    folds: dict[str, bool],
    control_tokens: bool | None,
    force: bool,
    quiet: bool,
    src_dir: str | None,
    dst_file: str | None,
    vocabulary: str | None,
    **options: Any,
) -> None:
    """Encode each INPUT (a file, a folder, or - for standard input), with an end token after each document.

    Text, JSON, CSV, TSV, Parquet and folders saved by `datasets` are read, compressed or not. If --vocab is a saved
    folder, its added tokens and its settings are followed; it may be a grafted model's too. The output appears
    when it is complete; repeat the command to resume an interrupted run.
    """
    from ..corpus import encode_corpus
    from ..corpus.tokenizer import load_corpus_tokenizer

    as_original = src_dir is not None
    vocab_given = click.get_current_context().get_parameter_source("vocab") is not ParameterSource.DEFAULT
    if bool(inputs) == as_original:
        raise click.UsageError("give INPUT (a file, a folder, or - for standard input) or --src_dir, and not both")
    if vocab_given and vocabulary is not None:
        raise click.UsageError("give --vocab or --vocabulary, not both")
    if dst_file and output is None:
        output, force = dst_file if dst_file.endswith(".npz") else f"{dst_file}.npz", True
    elif output is None or dst_file is not None:
        raise click.UsageError("give --output, such as --output corpus.bin, or --dst_file, and not both")
    if src_dir is not None:
        if not os.path.isdir(src_dir):
            raise NotADirectoryError(f"{src_dir}: no such folder; check --src_dir")
        inputs = (os.path.join(src_dir, ""),)

    if vocabulary is not None or (as_original and not vocab_given):
        vocab = _original_vocabulary(_ORIGINAL_VOCABULARY if vocabulary is None else vocabulary)
        if emoji is None and os.path.exists(_ORIGINAL_EMOJI):
            emoji = _ORIGINAL_EMOJI
    manifest = encode_corpus(
        inputs,
        output,
        load_corpus_tokenizer(vocab, emoji, folds),
        txt_only=as_original,
        split_special_tokens=not (as_original if control_tokens is None else control_tokens),
        force=force,
        progress=not quiet,
        **options,
    )
    if not quiet:
        print_summary(output, manifest)


def _original_vocabulary(path: str) -> str:
    """`path` in a form that cannot be taken for the name of a bundled vocabulary."""
    if not os.path.isfile(path):
        raise FileNotFoundError(
            f"{path}: no such vocabulary file. Any other would give an old script other ids, so put the file "
            "there, name it with --vocabulary, or fetch the original author's with --vocab ja-swe32k"
        )
    return path if os.path.dirname(path) else os.path.join(os.curdir, path)
