"""Divide input files into jobs, and encode one job into one shard."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .cuts import Cuts
from .faults import BadInputError, refuse
from .formats.ids import BatchEncoder
from .formats.shards import ShardWriter, shard_name
from .read import blocks
from .read.blocks import Block, Reading
from .read.documents import parse
from .read.inputs import COMPRESSED_SUFFIXES, Source, named_format
from .read.kinds import cut
from .read.streams import Advance

_MAX_TEXTS = 1 << 14

Item = Source | Block | BadInputError


@dataclass
class Job:
    number: int
    items: list[Item]
    """Files for the worker to read, blocks cut from a file too big for one, and faults met."""
    digest: str
    """Of what came through pipes, which no file date can vouch for."""


def job_size() -> int:
    return 4 * blocks.BLOCK_SIZE


def plan_jobs(
    sources: list[Source | BadInputError], reading: Reading, cuts: Cuts, advance: Advance, *, skip_bad: bool
) -> Iterator[Job]:
    """The jobs, which do not depend on the number of workers. Unless `skip_bad`, nothing is read past a fault."""
    items: list[Item] = []
    number, weight, digest = 0, 0, hashlib.sha256()
    total = sum(source.size or 0 for source in sources if isinstance(source, Source))
    for source in sources:
        parts: Iterable[Item] = [source]
        piped = isinstance(source, Source) and source.size is None
        if isinstance(source, Source) and not _is_one_job(source, total):
            parts = cuts.moved(cut(source, reading, advance))
        for item in parts:
            items.append(item)
            if isinstance(item, BadInputError) and not skip_bad:
                yield Job(number, items, digest.hexdigest())
                return
            weight += job_size() // 2048 + (0 if isinstance(item, BadInputError) else item.size or 0)
            if piped and isinstance(item, Block):
                for value in item.values:
                    digest.update(b"%d %d:" % (item.last, len(value)))
                    digest.update(value)
            if weight >= job_size():
                yield Job(number, items, digest.hexdigest())
                number, items, weight, digest = number + 1, [], 0, hashlib.sha256()
    if items:
        yield Job(number, items, digest.hexdigest())


def _is_one_job(source: Source, total: int) -> bool:
    if source.size is None:
        return False
    # One process can cut plain files for many workers, but it can unpack for only a few.
    if source.path.lower().endswith(COMPRESSED_SUFFIXES) or named_format(source.path) in ("parquet", "arrow"):
        return source.size <= total // 8
    return source.size <= job_size()


@dataclass
class JobEncoder:
    """What a worker needs to turn any job into its shard."""

    encode: BatchEncoder
    reading: Reading
    cuts: Cuts
    skip_bad: bool
    folder: Path
    scratch: Path

    def __call__(self, job: Job, advance: Advance) -> int:
        """Give the job's number once its shard is in place. A job without items has its shard already."""
        if job.items:
            name = shard_name(job.number)
            temporary = self.scratch / f"{name}.{os.getpid()}"
            with temporary.open("wb") as file:
                shard = ShardWriter(file, self.encode.settings, job.number, input_digest=job.digest)
                self.write(job, shard, advance)
                shard.finish()
            temporary.replace(self.folder / name)
        return job.number

    def write(self, job: Job, shard: ShardWriter, advance: Advance) -> None:
        report = (lambda error: shard.skip(str(error))) if self.skip_bad else refuse
        texts: list[str] = []
        sizes_read: list[int] = []
        held = 0

        def flush(*, finished: bool) -> None:
            for start in range(0, len(texts), _MAX_TEXTS):
                end = start + _MAX_TEXTS
                shard.add(self.encode(texts[start:end], finished=finished or end < len(texts)))
            advance(sum(sizes_read))
            texts.clear()
            sizes_read.clear()

        for item in job.items:
            parts = self.cuts.moved(cut(item, self.reading, sizes_read.append)) if isinstance(item, Source) else [item]
            for part in parts:
                if isinstance(part, BadInputError):
                    report(part)
                    continue
                texts.extend(parse(part, self.reading.field, report))
                held += part.size
                unfinished = part.format == "text" and not part.last
                if unfinished or held >= blocks.BLOCK_SIZE // 2:
                    flush(finished=not unfinished)
                    held = 0
        flush(finished=True)
