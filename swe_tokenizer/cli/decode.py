"""`swe-tokenizer decode`."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from .common import printable, vocab_options

if TYPE_CHECKING:
    from ..corpus.stock import StockTokenizer
    from ..corpus.tokenizer import CorpusTokenizer

_IDS = re.compile(r"[-+\d\s,\[\]]*")
_CORPUS_SUFFIXES = (".bin", ".idx", ".parquet", ".npz")


@click.command(
    short_help="Turn ids or an encoded corpus back into text.", context_settings={"ignore_unknown_options": True}
)
@click.argument("arguments", nargs=-1, metavar="[ID... | CORPUS...]")
@vocab_options
@click.option("--json", "as_json", is_flag=True, help='Print JSON Lines: {"text": ...} for each line or document.')
def command(*, arguments: tuple[str, ...], vocab: str, emoji: str | None, as_json: bool) -> None:
    """Print the text of the IDs, of each line of ids on standard input, or of each document in a CORPUS.

    A CORPUS is a .bin, .parquet or .npz file made by `encode`; --vocab must be the one that made it, which may be a
    grafted model's folder.
    """
    from ..corpus.tokenizer import load_corpus_tokenizer

    context = click.get_current_context()
    piped = arguments in ((), ("-",))
    names = [] if piped else [argument for argument in arguments if not _IDS.fullmatch(argument)]
    for name in names:
        if name.startswith("-"):
            raise click.NoSuchOption(printable(name), ctx=context)
        if not name.lower().endswith(_CORPUS_SUFFIXES):
            raise click.UsageError(
                f"{name!r:.80} is neither an id nor a .bin, .parquet or .npz corpus; for a file of ids, use < FILE"
            )
    if names and len(names) < len(arguments):
        raise click.UsageError("give ids or corpus files, not both")

    tokenizer = load_corpus_tokenizer(vocab, emoji, {})
    if names:
        vocab_given = context.get_parameter_source("vocab") is not ParameterSource.DEFAULT
        texts = (text for name in names for text in _documents(Path(name), tokenizer, vocab_given=vocab_given))
    elif piped:
        from ..corpus.read import read_lines

        texts = (
            _decode(line, tokenizer, f"standard input, line {number}: ")
            for number, line in enumerate(read_lines("-"), 1)
        )
    else:
        texts = (text for text in [_decode(" ".join(arguments), tokenizer, "")])

    on_terminal = sys.stdout.isatty()
    for text in texts:
        if as_json:
            text = json.dumps({"text": text}, ensure_ascii=on_terminal and not text.isprintable())
        elif on_terminal:
            text = re.sub(r"[^\n\t]+", lambda match: printable(match[0]), text)
        print(text, flush=piped)


def _decode(line: str, tokenizer: "CorpusTokenizer | StockTokenizer", place: str) -> str:
    """Decode ids separated by spaces, or written as a list."""
    words = re.findall(r"[^\s,\[\]]+", line)
    for word in words:
        if not (word.isdecimal() and len(word) < 20 and int(word) < tokenizer.size):
            raise ValueError(
                f"{place}{word!r:.40} is not an id of this vocabulary (0 to {tokenizer.size - 1}); check it and --vocab"
            )
    return tokenizer.decode(list(map(int, words)))


def _documents(path: Path, tokenizer: "CorpusTokenizer | StockTokenizer", *, vocab_given: bool) -> Iterator[str]:
    from ..corpus import read_corpus
    from ..corpus.formats.manifest import read_manifest
    from ..corpus.formats.stored import tokenizer_that_counts

    if path.suffix == ".idx":
        path = path.with_suffix(".bin")
    documents = read_corpus(path, tokenizer)
    manifest = read_manifest(path)
    if manifest:
        tokenizer = tokenizer_that_counts(tokenizer, manifest)
    else:
        if not vocab_given:
            raise ValueError(f"{path} has no manifest to tell its vocabulary; name that with --vocab")
        click.echo(f"Warning: {printable(str(path))} has no manifest, so its vocabulary is not checked", err=True)
    end = [manifest["end_id"] if manifest else tokenizer.end_id]
    for document in documents:
        ids = document.tolist()
        yield tokenizer.decode(ids[:-1] if ids[-1:] == end else ids)
