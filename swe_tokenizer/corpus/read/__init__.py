"""The one reader of text, behind encode, train, evaluate, convert and tokenize.

`inputs` finds the files, `streams` unpacks each, `charsets` makes it UTF-8, `blocks` cuts it into parts that
workers can share, and `documents` parses those.
"""

from collections.abc import Iterator

from ..faults import BadInputError, refuse
from .blocks import Block, Reading, cut
from .documents import lines, parse
from .inputs import Inputs, as_paths, find_sources


def read_texts(inputs: Inputs, *, field: str = "text", encoding: str | None = None) -> Iterator[str]:
    """Yield the documents of files, folders or "-" (standard input).

    A text file is one document, with its line ends turned into LF; past 4 MiB it comes in parts
    that end at line ends. JSON Lines and Parquet give `field` of each record. Compression and
    encoding are recognised from the content; `encoding` settles the files where that fails.

    Raises ValueError, naming the file and the line, for input that cannot be read. An empty file is
    that only if it was named: in a folder it is passed over.
    """
    for block in _blocks(inputs, Reading(field, encoding)):
        yield from parse(block, field, refuse)


def read_lines(inputs: Inputs, *, field: str = "text", encoding: str | None = None) -> Iterator[str]:
    """Yield each line of text without its end, empty ones too, as soon as it has arrived.

    A record of JSON Lines or Parquet counts as one line, whatever its text holds. An empty pipe
    has no lines. Otherwise as `read_texts`.
    """
    for block in _blocks(inputs, Reading(field, encoding, prompt=True)):
        yield from lines(block, refuse) if block.format == "text" else parse(block, field, refuse)


def _blocks(inputs: Inputs, reading: Reading) -> Iterator[Block]:
    paths = as_paths(inputs)
    named = set(paths)
    for source in find_sources(paths):
        reading.allow_empty = source.path not in named or (reading.prompt and source.size is None)
        for part in cut(source, reading):
            if isinstance(part, BadInputError):
                raise part
            if part.data:
                yield part
