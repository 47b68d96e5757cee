"""Divide sources into jobs, and encode one job into one shard."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from . import blocks
from .batches import BatchEncoder
from .blocks import Block, Reading, cut
from .documents import parse
from .shards import ShardWriter, shard_name
from .sources import COMPRESSED_SUFFIXES, BadInputError, Source, named_format, refuse
from .workers import Advance

Item = Source | Block | BadInputError

_MAX_TEXTS = 1 << 14


class Job(NamedTuple):
    number: int
    items: list[Item]
    """Files for the worker to read, blocks cut from a file too big for one, and faults met."""
    size: int
    """The stored bytes of its blocks, for showing progress."""
    digest: str
    """Of what came through pipes, which no file date can vouch for."""


def plan_jobs(sources: list[Source | BadInputError], reading: Reading) -> Iterator[Job]:
    """The jobs, which do not depend on the number of workers."""
    number, items, weight, size, digest = 0, [], 0, 0, hashlib.sha256()

    def advance(count: int) -> None:
        nonlocal size
        size += count

    for item, piped in _items(sources, reading, advance):
        items.append(item)
        weight += blocks.BLOCK_SIZE >> 10
        if isinstance(item, Source):
            weight += item.size or 0
        elif isinstance(item, Block):
            values = item.data if isinstance(item.data, list) else [item.data]
            weight += sum(len(value or b"") + 32 for value in values)
            for value in values if piped else ():
                digest.update(b"%d %d:" % (item.last, -1 if value is None else len(value)))
                digest.update(value or b"")
        if weight >= blocks.BLOCK_SIZE // 2:
            yield Job(number, items, size, digest.hexdigest())
            number, items, weight, size, digest = number + 1, [], 0, 0, hashlib.sha256()
    if items:
        yield Job(number, items, size, digest.hexdigest())


def _items(sources: list[Source | BadInputError], reading: Reading, advance: Advance) -> Iterator[tuple[Item, bool]]:
    total = sum(source.size or 0 for source in sources if isinstance(source, Source))
    for source in sources:
        if isinstance(source, BadInputError) or _is_one_job(source, total):
            yield source, False
            continue
        faults: list[Item] = []
        for block in cut(source, reading, faults.append, advance):
            yield from ((item, source.size is None) for item in [*faults, block])
            faults.clear()
        yield from ((fault, False) for fault in faults)


def _is_one_job(source: Source, total: int) -> bool:
    if source.size is None:
        return False
    # One process can cut plain files for many workers, but it can unpack for only a few.
    if source.path.lower().endswith(COMPRESSED_SUFFIXES) or named_format(source.path) == "parquet":
        return source.size <= total // 8
    return source.size <= blocks.BLOCK_SIZE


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
            for block in cut(item, self.reading, report, count) if isinstance(item, Source) else [item]:
                texts.extend(parse(block, self.reading.field, report))
                held += len(block.data) if isinstance(block.data, bytes) else blocks.BLOCK_SIZE
                unfinished = block.format == "text" and not block.last
                if unfinished or held >= blocks.BLOCK_SIZE // 4:
                    flush(not unfinished)
        count(job.size)
        flush()
