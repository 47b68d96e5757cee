"""The one reader of text, behind encode, train, evaluate, convert and tokenize.

`inputs` finds the files, `streams` unpacks each and `charsets` makes it UTF-8. `kinds` tells its format, and cuts
it into `blocks` that workers can share, with the help of `records`, `spreadsheets` and `columns`. `documents`
parses those.
"""

from collections.abc import Callable, Iterator, Sequence

from ..faults import BadInputError, refuse
from .blocks import Block, Reading, as_fields
from .documents import lines, parse
from .inputs import Inputs, as_paths, find_sources
from .kinds import cut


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
        for part in cut(source, reading):
            if isinstance(part, BadInputError):
                raise part
            if part.data:
                yield part
