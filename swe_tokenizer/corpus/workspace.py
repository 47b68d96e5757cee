"""The hidden folder beside the output in which a run keeps its shards until it is complete."""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .faults import shown
from .formats.shards import SUFFIX

RELEASE = "the release of swe-tokenizer"  # a key of the plan

_OURS = re.compile(r"\d+\.shard|plan\.json")


class Workspace:
    """Held by one run at a time, for one `plan`: all that decides the shards, apart from their input."""

    def __init__(self, output: Path) -> None:
        self.path = output.with_name(f".{output.name}.partial")
        self.scratch = self.path / "scratch"
        """Files still being written. Nothing here is needed to resume."""

    def open(self, plan: dict[str, Any], *, restart: bool) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        names = os.listdir(self.path)
        if not all(_OURS.fullmatch(name) or name in ("lock", "scratch") for name in names) and "plan.json" not in names:
            raise ValueError(f"{shown(self.path)} is in the way; move it, or name another output")
        self._lock = FileLock(self.path / "lock")
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise ValueError(
                f"another run is writing this output ({shown(self.path)} is locked); "
                "wait for it, or name another output"
            ) from None
        try:
            if not restart and self.has_shards():
                self._check(plan)
            else:
                self._empty()
                with (self.path / "plan.json").open("w", encoding="ascii") as file:
                    json.dump(plan, file, indent=2)
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
        except BaseException:
            self._lock.release()
            raise

    def _check(self, plan: dict[str, Any]) -> None:
        try:
            earlier = dict(json.loads((self.path / "plan.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError, RecursionError):
            raise self._refusal("its plan is lost") from None
        if changed := [key for key in plan | earlier if earlier.get(key) != plan.get(key)]:
            causes = [RELEASE] if RELEASE in changed else changed
            raise self._refusal(f"{' and '.join(causes)} changed")

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(
            f"cannot resume the unfinished run in {shown(self.path)}: {cause}; "
            "repeat that run as it was, or give --restart to discard it"
        )

    def has_shards(self) -> bool:
        return any(self.path.glob(f"*{SUFFIX}"))

    def close(self, *, keep_shards: bool) -> bool:
        """Unlock the folder, and remove it unless it has shards to keep. Returns whether it is kept."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        try:
            if keep_shards and self.has_shards():
                return True
            self._empty()
        finally:
            self._lock.release()
        with contextlib.suppress(OSError):
            (self.path / "lock").unlink(missing_ok=True)
            self.path.rmdir()
        return False

    def _empty(self) -> None:
        for name in sorted(os.listdir(self.path)):  # The plan goes after the shards.
            if _OURS.fullmatch(name):
                (self.path / name).unlink()
