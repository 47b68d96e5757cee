"""The one reader of text, behind encode, train, evaluate, convert and tokenize.

`inputs` finds the files, `streams` unpacks each and `charsets` makes it UTF-8. `kinds` tells its format, and cuts
it into `blocks` that workers can share, with the help of `records`, `spreadsheets` and `columns`. `documents`
parses those.
"""

import itertools
import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..faults import BadInputError, refuse
from .blocks import Block, Reading, as_fields
from .documents import lines, parse
from .inputs import Inputs, Source, as_paths, find_sources
from .kinds import cut

_TURN = 10_000  # characters
_MOST_OPEN = 64


def read_texts(
    inputs: Inputs,
    *,
    field: str | Sequence[str] = "text",
    encoding: str | None = None,
    input_format: str | None = None,
    keep_line_ends: bool = False,
    ignore: Callable[[str], bool] = lambda path: False,
) -> Iterator[str]:
    """Yield the documents of files, folders or "-" (standard input).

    A text file is one document, with LF line ends and no BOM; past 4 MiB it comes in parts that end at line ends. JSON,
    tables and `datasets` folders give a document for each text of a record. Bad input raises ValueError with its line.
    Compression and encoding are recognised from the content. An empty file is bad only if it was named.

    >>> from pathlib import Path
    >>> _ = Path("chat.jsonl").write_text('{"messages": [{"content": "元気？"}, {"content": "はい"}]}', "utf-8")
    >>> list(read_texts("chat.jsonl", field="messages.content"))
    ['元気？', 'はい']

    Args:
        field: the key or column that holds the text. A dot leads into an object, or into each item of a list.
            Several are read from each record in the order given, and an empty one is then passed over.
        encoding: that of the files, unless they are UTF-8, have a BOM, or are Japanese with kana.
        input_format: "text", "lines", "json", "jsonl", "csv", "tsv", "parquet" or "arrow", whatever the files' names.
        keep_line_ends: leave a text file's CR and CRLF as they are.
        ignore: is given the path of each entry in a folder, and returns True to leave it out.
    """
    reading = Reading(
        fields=as_fields(field), encoding=encoding, input_format=input_format, keep_line_ends=keep_line_ends
    )
    for block in _blocks(inputs, reading, ignore):
        yield from parse(block, reading.fields, refuse)


def read_evenly(
    inputs: Inputs, *, field: str | Sequence[str] = "text", encoding: str | None = None, input_format: str | None = None
) -> Iterator[str]:
    """Like `read_texts`, but from the files in turn, so that a caller who stops early has text from all over them.

    The files take turns of about 10,000 characters, and a long document comes in parts of that size. Of very many
    files, 64 are open at a time, in an order that is random but always the same.
    """
    paths = as_paths(inputs)
    reading = Reading(fields=as_fields(field), encoding=encoding, input_format=input_format)
    sources = find_sources(paths, input_format=input_format)
    random.Random(0).shuffle(sources)

    def parts_of(source: Source) -> Iterator[str]:
        for block in _blocks_of(source, replace(reading, allow_empty=source.path not in paths)):
            for text in parse(block, reading.fields, refuse):
                yield from (text[start : start + _TURN] for start in range(0, len(text), _TURN))

    waiting = map(parts_of, sources)
    turns = deque(itertools.islice(waiting, _MOST_OPEN))
    while turns:
        parts, size = turns.popleft(), 0
        for part in parts:
            yield part
            if (size := size + len(part)) >= _TURN:
                turns.append(parts)
                break
        else:
            turns.extend(itertools.islice(waiting, 1))


def read_lines(
    inputs: Inputs, *, field: str | Sequence[str] = "text", encoding: str | None = None, input_format: str | None = None
) -> Iterator[str]:
    """Yield each line of text without its end, empty ones too, as soon as it has arrived.

    A record counts as one line, whatever its text holds. An empty pipe has no lines. Otherwise as `read_texts`.
    """
    reading = Reading(fields=as_fields(field), encoding=encoding, input_format=input_format, prompt=True)
    for block in _blocks(inputs, reading, ignore=lambda path: False):
        yield from lines(block, refuse) if block.format == "text" else parse(block, reading.fields, refuse)


def _blocks(inputs: Inputs, reading: Reading, ignore: Callable[[str], bool]) -> Iterator[Block]:
    paths = as_paths(inputs)
    named = set(paths)
    for source in find_sources(paths, input_format=reading.input_format, ignore=ignore):
        reading.allow_empty = source.path not in named or (reading.prompt and source.size is None)
        yield from _blocks_of(source, reading)


def _blocks_of(source: Source, reading: Reading) -> Iterator[Block]:
    for part in cut(source, reading):
        if isinstance(part, BadInputError):
            raise part
        if part.data:
            yield part
