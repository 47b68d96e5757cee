"""Divide input files into jobs, and encode one job into one shard."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .cuts import Cuts
from .faults import BadInputError, refuse
from .formats.ids import BatchEncoder
from .formats.shards import Shard, ShardWriter, shard_name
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

    def digest(self, reading: Reading) -> str:
        """Of all that decides the job's texts. A file is known by its size and dates, and a block by its bytes."""
        digest = hashlib.sha256(ascii(reading).encode())
        for item in self.items:
            if isinstance(item, Block):
                described: object = item._replace(data=b""), [(len(value), zlib.crc32(value)) for value in item.values]
            else:
                described = (os.path.abspath(item.path), item) if isinstance(item, Source) else item
            digest.update(ascii(described).encode())
        return digest.hexdigest()


def job_size() -> int:
    return 4 * blocks.BLOCK_SIZE


def plan_jobs(
    sources: list[Source | BadInputError], reading: Reading, cuts: Cuts, advance: Advance, *, skip_bad: bool
) -> Iterator[Job]:
    """The jobs, which do not depend on the number of workers. Unless `skip_bad`, nothing is read past a fault."""
    job, weight = Job(0, []), 0
    total = sum(source.size or 0 for source in sources if isinstance(source, Source))
    for source in sources:
        parts: Iterable[Item] = [source]
        if isinstance(source, Source) and not _is_one_job(source, total):
            parts = cuts.moved(cut(source, reading, advance))
        for item in parts:
            job.items.append(item)
            if isinstance(item, BadInputError) and not skip_bad:
                yield job
                return
            weight += job_size() // 2048 + (0 if isinstance(item, BadInputError) else item.size or 0)
            if weight >= job_size():
                yield job
                job, weight = Job(job.number + 1, []), 0
    if job.items:
        yield job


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

    def __call__(self, job: Job) -> tuple[Path, int]:
        """Give the job's shard once that is in place, and the size of the files that were left for this to read."""
        path, digest = self.folder / shard_name(job.number), job.digest(self.reading)
        if not self._is_finished(path, digest):
            temporary = self.scratch / f"{path.name}.{os.getpid()}"
            with temporary.open("wb") as file:
                shard = ShardWriter(file, self.encode.settings, job.number, input_digest=digest)
                self.write(job, shard)
                shard.finish()
            temporary.replace(path)
        return path, sum(item.size or 0 for item in job.items if isinstance(item, Source))

    def _is_finished(self, path: Path, digest: str) -> bool:
        """Whether an earlier run made this shard from the same input. After a power cut it can exist and be cut."""
        try:
            shard = Shard(path)
            return shard.input_digest == digest and all(self.skip_bad or not isinstance(item, str) for item in shard)
        except (FileNotFoundError, ValueError):
            return False

    def write(self, job: Job, shard: ShardWriter) -> None:
        report = (lambda error: shard.skip(error.as_skipped())) if self.skip_bad else refuse
        texts: list[str] = []
        held = 0

        def flush(*, finished: bool) -> None:
            for start in range(0, len(texts), _MAX_TEXTS):
                end = start + _MAX_TEXTS
                shard.add(self.encode(texts[start:end], finished=finished or end < len(texts)))
            texts.clear()

        for item in job.items:
            parts = self.cuts.moved(cut(item, self.reading)) if isinstance(item, Source) else [item]
            for part in parts:
                if isinstance(part, BadInputError):
                    report(part)
                    continue
                texts.extend(parse(part, self.reading.fields, report))
                held += part.size
                unfinished = part.format == "text" and not part.last
                if unfinished or held >= blocks.BLOCK_SIZE // 2:
                    flush(finished=not unfinished)
                    held = 0
        flush(finished=True)
