"""The one reader of text files, behind encode, train, evaluate and tokenize."""

from collections.abc import Iterator

from .blocks import Reading, cut
from .documents import lines, parse
from .sources import Inputs, as_paths, find_sources, refuse


def read_texts(inputs: Inputs, *, field: str = "text", encoding: str | None = None) -> Iterator[str]:
    """Yield the documents of files, folders or "-" (standard input).

    A text file is one document, with its line ends turned into LF; past 4 MiB it comes in parts
    that end at line ends. JSON Lines and Parquet give `field` of each record. Compression and
    encoding are recognised from the content; `encoding` settles the files where that fails.

    Raises ValueError, naming the file and the line, for input that cannot be read. An empty file is
    that only if it was named: in a folder it is passed over.
    """
    paths = as_paths(inputs)
    named = set(paths)
    for source in find_sources(paths):
        reading = Reading(field, encoding, allow_empty=source.path not in named)
        for block in cut(source, reading, refuse):
            if block.data:
                yield from parse(block, field, refuse)


def read_lines(inputs: Inputs, *, field: str = "text", encoding: str | None = None) -> Iterator[str]:
    """Yield each line of text without its end, empty ones too, as soon as it has arrived.

    A record of JSON Lines or Parquet counts as one line, whatever its text holds. An empty pipe
    has no lines. Otherwise as `read_texts`.
    """
    paths = as_paths(inputs)
    named = set(paths)
    for source in find_sources(paths):
        reading = Reading(field, encoding, allow_empty=source.size is None or source.path not in named, prompt=True)
        for block in cut(source, reading, refuse):
            yield from (lines(block, refuse) if block.format == "text" else parse(block, field, refuse))
