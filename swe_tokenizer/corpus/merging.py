"""Join the shards of a datatrove run into one corpus."""

import itertools
import os
import tempfile
from pathlib import Path
from typing import Any

from ..basics.checks import check_local
from ..basics.files import StrPath
from .faults import shown
from .formats.output import DEFAULT_COMBINE, Output
from .formats.shards import SUFFIX, Shard
from .read.inputs import Inputs, as_paths


def merge_shards(
    folders: Inputs, output: StrPath, *, combine: int = DEFAULT_COMBINE, force: bool = False
) -> dict[str, Any]:
    """Write the shards in one or more folders as the corpus `output`, and return its manifest.

    Each folder must hold the shards of every task of one run, and all must share the vocabulary
    and options. The shards are left as they are. `output`, `combine` and `force` are as for
    `encode_corpus`.
    """
    target = Output(output, combine=combine, force=force)
    paths = as_paths(folders)
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise ValueError("a folder is named twice, which would repeat its documents; name each once")
    shards = [shard for folder in paths for shard in _run_in(folder)]
    if not shards:
        raise ValueError("no folder of shards was given")
    for shard in shards:
        if shard.settings != shards[0].settings:
            raise ValueError(
                f"{shown(shard.path)} and {shown(shards[0].path)} were made with different "
                "vocabularies or options; encode them alike"
            )
    target.path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".merging-", dir=target.path.parent) as scratch:
        manifest = target.write(shards, shards[0].settings, Path(scratch))
        target.publish(Path(scratch))
    return manifest


def _run_in(folder: str) -> list[Shard]:
    check_local(folder)
    shards = [Shard(path) for path in Path(folder).iterdir() if path.suffix == SUFFIX]
    shards.sort(key=lambda shard: shard.index)
    if not shards:
        raise ValueError(f"{shown(folder)} holds no {SUFFIX} file; name the step's output folder")
    count = shards[0].count
    if count is None:
        raise ValueError(f"{shown(folder)} is an unfinished `encode`; run that command again")
    present = {shard.index for shard in shards}
    if len(present) < len(shards) or any(shard.count != count for shard in shards):
        raise ValueError(f"{shown(folder)} holds shards of several runs; give each run a folder")
    if len(present) < count:
        missing = itertools.islice((rank for rank in range(count) if rank not in present), 10)
        raise ValueError(
            f"{shown(folder)}: {count - len(present)} of {count} tasks have not finished "
            f"(rank {', '.join(map(str, missing))}); run the pipeline again"
        )
    return shards
