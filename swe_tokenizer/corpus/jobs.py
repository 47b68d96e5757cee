"""Divide sources into jobs, and encode one job into one shard."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from . import blocks
from .batches import BatchEncoder
from .blocks import Block, Reading, cut
from .documents import parse
from .shards import ShardWriter, shard_name
from .sources import COMPRESSED_SUFFIXES, BadInputError, Source, named_format, refuse
from .workers import Advance

_MAX_TEXTS = 1 << 14


class Excerpt(NamedTuple):
    """A block that stands as it is in its file. Reading it there is quicker than sending it."""

    block: Block
    offset: int
    size: int

    def load(self) -> Block:
        with open(self.block.path, "rb") as file:
            file.seek(self.offset)
            return self.block._replace(data=file.read(self.size))


Item = Source | Block | Excerpt | BadInputError


class Job(NamedTuple):
    number: int
    items: list[Item]
    """Files for the worker to read, blocks cut from a file too big for one, and faults met."""
    size: int
    """The stored bytes of its blocks, for showing progress."""
    digest: str
    """Of what came through pipes, which no file date can vouch for."""


def job_size() -> int:
    return 4 * blocks.BLOCK_SIZE


def plan_jobs(sources: list[Source | BadInputError], reading: Reading, by_reference: bool) -> Iterator[Job]:
    """The jobs, which do not depend on the number of workers. `by_reference` turns blocks into excerpts."""
    items: list[Item] = []
    number, weight, size, digest = 0, 0, 0, hashlib.sha256()
    total = sum(source.size or 0 for source in sources if isinstance(source, Source))

    def advance(count: int) -> None:
        nonlocal size
        size += count

    for source in sources:
        parts: Iterable[Item] = [source]
        piped = isinstance(source, Source) and source.size is None
        if isinstance(source, Source) and not _is_one_job(source, total):
            parts = _parts(source, reading, advance)
            if by_reference and not piped:
                parts = _as_excerpts(parts)
        for item in parts:
            items.append(item)
            weight += _weight(item) + job_size() // 2048
            if piped and isinstance(item, Block):
                for value in _values(item):
                    digest.update(b"%d %d:" % (item.last, -1 if value is None else len(value)))
                    digest.update(value or b"")
            if weight >= job_size():
                yield Job(number, items, size, digest.hexdigest())
                number, items, weight, size, digest = number + 1, [], 0, 0, hashlib.sha256()
    if items:
        yield Job(number, items, size, digest.hexdigest())


def _is_one_job(source: Source, total: int) -> bool:
    if source.size is None:
        return False
    # One process can cut plain files for many workers, but it can unpack for only a few.
    if source.path.lower().endswith(COMPRESSED_SUFFIXES) or named_format(source.path) == "parquet":
        return source.size <= total // 8
    return source.size <= job_size()


def _parts(source: Source, reading: Reading, advance: Advance) -> Iterator[Item]:
    faults: list[Item] = []
    for block in cut(source, reading, faults.append, advance):
        yield from [*faults, block]
        faults.clear()
    yield from faults


def _as_excerpts(parts: Iterable[Item]) -> Iterator[Item]:
    offset: int | None = 0
    for item in parts:
        if offset is not None and isinstance(item, Block) and isinstance(item.data, bytes):
            excerpt = Excerpt(item._replace(data=b""), offset, len(item.data))
            if excerpt.load().data == item.data:
                offset += excerpt.size
                yield excerpt
                continue
            offset = None
        yield item


def _values(block: Block) -> list[bytes | None]:
    return block.data if isinstance(block.data, list) else [block.data]


def _weight(item: Item) -> int:
    if isinstance(item, Block):
        return sum(len(value or b"") + 1 for value in _values(item)) - 1
    return 0 if isinstance(item, BadInputError) else item.size or 0


@dataclass
class JobEncoder:
    """What a worker needs to turn any job into its shard."""

    encode: BatchEncoder
    reading: Reading
    skip_bad: bool
    folder: str
    scratch: str

    def __call__(self, job: Job, advance: Advance) -> None:
        name = shard_name(job.number)
        temporary = os.path.join(self.scratch, f"{name}.{os.getpid()}")
        with open(temporary, "wb") as file:
            shard = ShardWriter(file, self.encode.settings, job.number, input_digest=job.digest)
            self._write(job, shard, advance)
            shard.finish()
        os.replace(temporary, os.path.join(self.folder, name))

    def _write(self, job: Job, shard: ShardWriter, advance: Advance) -> None:
        report = (lambda error: shard.skip(str(error))) if self.skip_bad else refuse
        texts: list[str] = []
        held = read = 0

        def count(size: int) -> None:
            nonlocal read
            read += size

        def flush(finished: bool = True) -> None:
            nonlocal held, read
            for start in range(0, len(texts), _MAX_TEXTS):
                end = start + _MAX_TEXTS
                shard.add(self.encode(texts[start:end], finished=finished or end < len(texts)))
            advance(read)
            texts.clear()
            held = read = 0

        for item in job.items:
            if isinstance(item, BadInputError):
                report(item)
                continue
            if isinstance(item, Excerpt):
                item = item.load()
            for block in cut(item, self.reading, report, count) if isinstance(item, Source) else [item]:
                texts.extend(parse(block, self.reading.field, report))
                held += len(block.data) if isinstance(block.data, bytes) else blocks.BLOCK_SIZE
                unfinished = block.format == "text" and not block.last
                if unfinished or held >= blocks.BLOCK_SIZE // 2:
                    flush(not unfinished)
        count(job.size)
        flush()
