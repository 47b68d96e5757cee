"""Write shards out as one corpus, and put it in place only when it is complete."""

import contextlib
import importlib
import json
import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ...basics.checks import check_local
from ...basics.files import StrPath
from ...basics.interrupts import interrupts_held
from ...rules import END_TOKEN
from ..faults import BadInputError, shown
from . import manifest, megatron
from .ids import Batch
from .shards import Shard

FORMATS = {"bin": "megatron", "parquet": "parquet", "npz": "npz"}
DEFAULT_COMBINE = 50_000

_LISTED_SKIPS = 100

log = logging.getLogger(__name__)


class NoTextError(BadInputError):
    """The whole input gave no text."""


def format_of(path: Path) -> str:
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise ValueError(f"{shown(path)}: the name must end in .bin, .parquet or .npz")
    return format


def module_for(path: Path) -> ModuleType:
    """The module whose `write` and `read` handle this file. Parquet's needs pyarrow, so it is imported late."""
    return importlib.import_module(f".{FORMATS[format_of(path)]}", __package__)


def output_path(path: StrPath) -> Path:
    """A name without an extension is a prefix, as Megatron takes it, and gets .bin."""
    check_local(path)
    if os.path.basename(path).lower() in ("-", ".", "..", "", *(f".{format}" for format in FORMATS)):
        raise ValueError(f"{shown(path)}: the output must be a file name, such as corpus.bin")
    return Path(path) if Path(path).suffix else Path(path).with_suffix(".bin")


class Output:
    """The files of a corpus to be written."""

    def __init__(self, path: StrPath, *, combine: int, force: bool) -> None:
        self.path = output_path(path)
        self.format = format_of(self.path)
        self.options = {"combine": int(combine)} if self.format == "npz" else {}
        self._module = module_for(self.path)
        index = [megatron.index_path(self.path)] if self.format == "bin" else []
        self.files = [manifest.manifest_path(self.path), *index, self.path]
        self.replaces_corpus = self._is_ours()
        for file in filter(Path.exists, reversed(self.files)):
            if not file.is_file():
                raise ValueError(f"{shown(file)} is not a regular file; choose another output")
            if not force and not self.replaces_corpus:
                raise ValueError(
                    f"{shown(file)} exists and has no manifest of an encoded corpus that describes it; "
                    "choose another output, or give --force to replace it"
                )

    def _is_ours(self) -> bool:
        """Whether a manifest is there, and no other file has since been put in the place of its corpus."""
        with contextlib.suppress(ValueError, OSError):
            if record := manifest.read_manifest(self.path):
                return not self.path.exists() or record.get("bytes") == self.path.stat().st_size
        return False

    def write(self, shards: Iterable[Shard], settings: dict[str, Any], scratch: Path) -> dict[str, Any]:
        """Build the files in `scratch`, on the same file system, and give the manifest."""
        record = {
            "kind": manifest.KIND,
            "version": manifest.version_for(settings),
            "format": self.format,
            **settings,
            "options": settings["options"] | self.options,
            **dict.fromkeys(("documents", "characters", "tokens", "crc32", "skipped"), 0),
            "first_skipped": [],
        }
        path = scratch / self.path.name
        self._module.write(path, _counted(shards, record), record)
        record["bytes"] = path.stat().st_size
        text = json.dumps(record, ensure_ascii=False, indent=2) + "\n"
        manifest.manifest_path(path).write_bytes(text.encode())
        for file in self.files:
            with (scratch / file.name).open("r+b") as written:
                os.fsync(written.fileno())
        return record

    def publish(self, scratch: Path) -> None:
        """The corpus's own file goes first and comes last. A manifest without it is ours, so a kill blocks no rerun."""
        with interrupts_held():
            self.path.unlink(missing_ok=True)
            for file in self.files:
                os.replace(scratch / file.name, file)


def _counted(shards: Iterable[Shard], record: dict[str, Any]) -> Iterator[Batch]:
    for shard in shards:
        for item in shard:
            if isinstance(item, str):
                log.warning("skipped %s", item)
                record["skipped"] += 1
                if record["skipped"] <= _LISTED_SKIPS:
                    record["first_skipped"].append(item)
                continue
            record["documents"] += len(item.ends)
            record["characters"] += item.characters - len(END_TOKEN) * len(item.ends)
            record["tokens"] += len(item.ids)
            record["crc32"] = zlib.crc32(item.ids.data, record["crc32"])
            yield item
    if not record["characters"]:
        raise NoTextError("the input holds no text to encode; check the files and --field")
