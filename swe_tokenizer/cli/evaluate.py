"""`swe-tokenizer evaluate`: compare vocabularies and other tokenizers on text files."""

import json
import unicodedata
from typing import TYPE_CHECKING, Any

import click

from ..vocabulary import catalog
from .common import fold_options, printable
from .reading_options import reading_options

if TYPE_CHECKING:
    from ..training import Evaluation


def _record(source: str, vocab: str, result: "Evaluation", losses: int) -> dict[str, Any]:
    commonest = result.losses.most_common(losses)
    return {
        "input": source,
        "vocabulary": vocab,
        "characters": result.characters,
        "tokens": result.tokens,
        "lines": result.lines,
        "characters_per_token": result.characters_per_token,
        "byte_fallback_rate": result.byte_fallback_rate,
        "round_trip_rate": result.round_trip_rate,
        "losses": [{"original": old, "decoded": new, "count": count} for (old, new), count in commonest],
    }


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _print_table(records: list[dict[str, Any]]) -> None:
    names = [printable(record["vocabulary"]) for record in records]
    width = max(map(_width, ["vocabulary", *names]))
    click.echo(
        f"{printable(records[0]['input'])}: {records[0]['characters']:,} characters, {records[0]['lines']:,} lines"
    )
    click.echo(f"  {'vocabulary':{width}}  characters/token  byte tokens  lines unchanged  commonest losses")
    for name, record in zip(names, records, strict=True):
        losses = ", ".join(f"{loss['original']!r}→{loss['decoded']!r} {loss['count']:,}" for loss in record["losses"])
        row = (
            f"  {name}{' ' * (width - _width(name))}  {record['characters_per_token']:16.3f}"
            f"  {record['byte_fallback_rate']:11.2%}  {record['round_trip_rate']:15.2%}  {losses}"
        )
        click.echo(row.rstrip())


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--vocab",
    "vocabs",
    multiple=True,
    default=[catalog.DEFAULT],
    show_default=True,
    metavar="NAME|PATH",
    help="A bundled or published name, a vocabulary file or a saved folder; or any Hugging Face tokenizer (a folder, "
    "a repository or a tokenizer.json) or sentencepiece .model file. Repeat it to compare several.",
)
@click.option(
    "--emoji", metavar="FILE", help="The emoji file of the vocabulary files.  [default: emoji.json beside each]"
)
@click.option(
    "--losses", type=click.IntRange(0), metavar="N", default=5, show_default=True, help="How many losses to list."
)
@fold_options
@reading_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line, for each input and vocabulary.")
def command(
    *,
    inputs: tuple[str, ...],
    vocabs: tuple[str, ...],
    emoji: str | None,
    losses: int,
    folds: dict[str, bool],
    field: tuple[str, ...],
    encoding: str | None,
    input_format: str | None,
    as_json: bool,
) -> None:
    """Measure vocabularies, and other tokenizers, on your own text.

    For each INPUT (a file, a folder, or - for standard input), prints characters per token, the share of tokens
    that are bytes, the share of lines that decode unchanged, and the commonest changes.
    """
    from tqdm import tqdm

    from ..corpus.read import read_texts
    from ..corpus.read.inputs import find_sources
    from ..training.evaluation import evaluate_each
    from ..training.loading import load_any_tokenizer

    # A mistyped path should fail now, not after the other inputs have been read.
    find_sources(inputs, input_format=input_format)
    named = catalog.BUNDLED + catalog.PUBLISHED
    if emoji is not None and all(vocab in named for vocab in vocabs):
        raise click.UsageError("--emoji is for a vocabulary file; a named vocabulary has its own")
    encoders = [load_any_tokenizer(vocab, emoji, folds) for vocab in vocabs]
    for source in inputs:
        texts = read_texts(source, field=field, encoding=encoding, input_format=input_format)
        with tqdm(texts, unit=" texts", delay=2, leave=False, disable=None) as shown:
            results = evaluate_each(encoders, shown, source)
        records = [_record(source, vocab, result, losses) for vocab, result in zip(vocabs, results, strict=True)]
        if as_json:
            click.echo("\n".join(map(json.dumps, records)))
        else:
            _print_table(records)
