"""`swe-tokenizer adapt`."""

import importlib.util
import os
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from .. import __version__
from .common import printable
from .graft import graft_options, print_graft, read_words, report_step
from .reading_options import reading_options

_DEFAULT_MINUTES = 70


@click.command(short_help="Graft Japanese on to a model, train it on your text, and score the result.")
@click.argument("model")
@click.option("--output", "-o", required=True, metavar="FOLDER", help="A new or empty folder to write.")
@click.option("--text", "inputs", multiple=True, required=True, metavar="INPUT", help="Japanese text. Repeatable.")
@click.option(
    "--other-text",
    "other_inputs",
    multiple=True,
    metavar="INPUT",
    help="Text in the languages to keep. Repeatable.  [default: the model writes its own, and English is scored]",
)
@click.option("--minutes", type=float, help=f"How long to train.  [default: {_DEFAULT_MINUTES}]")
@click.option("--steps", type=click.IntRange(min=1), metavar="N", help="Or for how many steps.")
@click.option(
    "--batch-size",
    type=click.IntRange(min=1),
    metavar="N",
    help="Windows of 128 Japanese tokens in a step of each process.  [default: what suits the device]",
)
@click.option("--bf16/--no-bf16", default=None, help="Compute in bfloat16.  [default: on a GPU that has it]")
@click.option("--host", metavar="NAME", help="If MODEL is grafted, its host, to compare with.  [default: its card's]")
@graft_options
@reading_options
@click.option("--restart", is_flag=True, help="Discard an interrupted run instead of resuming it.")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
def command(
    *,
    model: str,
    output: str,
    inputs: tuple[str, ...],
    other_inputs: tuple[str, ...],
    minutes: float | None,
    steps: int | None,
    batch_size: int | None,
    bf16: bool | None,
    host: str | None,
    vocab: str,
    max_new_ids: int | None,
    words: str | None,
    keep_chinese: bool | None,
    restart: bool,
    quiet: bool,
    **reading: Any,
) -> None:
    """Teach MODEL to write Japanese in fewer tokens, and keep its other languages.

    MODEL is the Hub name or the folder of a model that writes text. Unless it is grafted already, it is grafted first.
    Some of the text is held back, to score the result beside the host. Repeat the command to resume an interrupted
    run. For several GPUs, start it with `accelerate launch -m swe_tokenizer adapt`.

    \b
    swe-tokenizer adapt HuggingFaceTB/SmolLM2-135M --text japanese/ --minutes 30 -o smollm2-ja
    """
    if not all(map(importlib.util.find_spec, ("torch", "accelerate"))):
        raise ImportError("adapting needs torch and accelerate: pip install 'swe-tokenizer[finetune]'")
    # With huge pages, Linux gives torch its large tensors several times as fast. It reads this when it is imported.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    import transformers

    from ..adapt.budget import Budget
    from ..adapt.folder import Request, adapt_folder
    from ..adapt.texts import some_texts
    from ..basics.checks import check_local, first_characters
    from ..corpus.read import read_evenly
    from ..corpus.read.inputs import find_sources
    from ..graft.construction import GraftOptions
    from ..graft.folder import write_graft
    from ..graft.source import Source
    from ..graft.tokenizer import MOST_CHARACTERS
    from ..saved.model import GRAFT_KEY

    if quiet:
        transformers.logging.disable_progress_bar()  # for downloading and loading
    check_local(output)
    context = click.get_current_context()
    given = [name for name in context.params if context.get_parameter_source(name) is not ParameterSource.DEFAULT]
    is_grafted = GRAFT_KEY in Source(model).config()
    unused = {"vocab", "max_new_ids", "words", "keep_chinese"} if is_grafted else {"host"}
    if names := unused.intersection(given):
        state = "grafted already" if is_grafted else "not grafted, so it is the host"
        raise click.UsageError(f"{model} is {state}; leave out --{min(names).replace('_', '-')}")
    sources = find_sources([*inputs, *other_inputs], input_format=reading["input_format"])
    if any(source.size is None for source in sources):
        raise click.UsageError("a pipe cannot be read again to resume; save the text in a file")
    if minutes is None and steps is None:
        minutes = _DEFAULT_MINUTES
        click.echo(f"Training for {minutes} minutes, as neither --minutes nor --steps is given.", err=True)
    budget, word_list = Budget(steps, minutes), read_words(words, reading["encoding"])
    report = (lambda _: None) if quiet else report_step

    def graft(folder: Path) -> None:
        texts = first_characters(read_evenly(inputs, **reading), MOST_CHARACTERS)
        options = GraftOptions(max_new_ids=max_new_ids, texts=texts, words=word_list, keep_chinese=keep_chinese)
        print_graft(write_graft(model, folder, vocab=vocab, options=options, report=report))

    free = ("output", "inputs", "other_inputs", "batch_size", "bf16", "restart", "quiet")
    plan = {f"the option {name}": value for name, value in context.params.items() if name not in free}
    plan["the text"] = [[os.path.abspath(source.path), source.size, source.modified] for source in sources]
    plan["the release of swe-tokenizer"] = __version__
    other_texts = read_evenly(other_inputs, **reading) if other_inputs else None
    request = Request(
        model=model,
        host=host,
        output=Path(output),
        texts=some_texts(read_evenly(inputs, **reading), "--text", must_be_japanese=True),
        other_texts=other_texts and some_texts(other_texts, "--other-text", must_be_japanese=False),
        budget=budget,
        batch_size=batch_size,
        bf16=bf16,
        plan=plan,
        restart=restart,
    )
    if judgement := adapt_folder(request, graft, report, visible=not quiet):
        for name, before, after in judgement.table():
            click.echo(f"{name:<42}{before:>8}{after:>9}")
        for name, text in judgement.shown_samples():
            click.echo(f"{name + ':':<9}{printable(text)}")
        click.echo(f"{judgement.verdict()}\nWrote {printable(output)}.")
