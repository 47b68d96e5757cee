"""The hidden folder beside the output in which a run keeps its shards until it is complete."""

import contextlib
import errno
import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import IO, Any

from .faults import shown
from .formats.shards import SUFFIX, Shard, shard_name

_OURS = re.compile(r"\d+\.shard|plan\.json")


class Workspace:
    """Held by one run at a time, for one `plan`: everything that decides the shards."""

    def __init__(self, output: Path) -> None:
        self.path = output.with_name(f".{output.name}.partial")
        self.scratch = self.path / "scratch"
        """Files still being written. Nothing here is needed to resume."""

    def open(self, plan: dict[str, Any], *, restart: bool) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        names = os.listdir(self.path)
        if names and "lock" not in names:
            raise ValueError(f"{shown(self.path)} is in the way; move it, or name another output")
        self._lock = (self.path / "lock").open("ab")
        try:
            if not _try_lock(self._lock):
                raise ValueError(
                    f"another run is writing this output ({shown(self.path)} is locked); "
                    "wait for it, or name another output"
                )
            if not restart and self.has_shards():
                self._check(plan)
            else:
                self._empty()
                with (self.path / "plan.json").open("w", encoding="ascii") as file:
                    json.dump(plan, file, indent=2)
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
        except BaseException:
            self._lock.close()
            raise

    def _check(self, plan: dict[str, Any]) -> None:
        try:
            earlier = dict(json.loads((self.path / "plan.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError, RecursionError):
            raise self.refusal("its plan is lost") from None
        if changed := [key for key in plan | earlier if earlier.get(key) != plan.get(key)]:
            causes = [key for key in changed if key != "the shard layout"] or changed  # It follows from the others.
            raise self.refusal(f"{' and '.join(causes)} changed")

    def refusal(self, cause: str) -> ValueError:
        return ValueError(
            f"cannot resume the unfinished run in {shown(self.path)}: {cause}; "
            "repeat that run as it was, or give --restart to discard it"
        )

    def has_shards(self) -> bool:
        return any(self.path.glob(f"*{SUFFIX}"))

    def shard_path(self, index: int) -> Path:
        return self.path / shard_name(index)

    def finished(self, index: int) -> Shard | None:
        """Shard `index`, if it is whole. After a power cut a file can exist and not be."""
        try:
            shard = Shard(self.shard_path(index))
            for _ in shard:
                pass
        except (FileNotFoundError, ValueError):
            return None
        return shard

    def close(self, *, keep_shards: bool) -> bool:
        """Unlock the folder, and remove it unless it has shards to keep. Returns whether it is kept."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        with self._lock:
            if keep_shards and self.has_shards():
                return True
            self._empty()
        with contextlib.suppress(OSError):
            (self.path / "lock").unlink()
            self.path.rmdir()
        return False

    def _empty(self) -> None:
        for name in sorted(os.listdir(self.path)):  # The plan goes after the shards.
            if _OURS.fullmatch(name):
                (self.path / name).unlink()


def _try_lock(file: IO[bytes]) -> bool:
    """Take a lock that ends with the process. A file system without locks grants it."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True
