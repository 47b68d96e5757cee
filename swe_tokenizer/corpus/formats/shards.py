"""The shard: one task's share of an encoded corpus, in one file that proves itself whole.

After `MAGIC` come frames, each a `_FRAME` (kind, CRC-32 and size of the payload) and its payload:
a head in JSON, any number of batches and lists of skipped input, and an empty end frame.
"""

import json
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..faults import shown
from .ids import Batch, stored_type
from .manifest import VERSIONS, check_settings, version_for

SUFFIX = ".shard"
MAGIC = b"SWESHARD"

_FRAME = struct.Struct("<cIQ")
_COUNTS = struct.Struct("<qq")
_HEAD, _BATCH, _SKIPPED, _END = b"H", b"B", b"S", b"E"


def shard_name(index: int) -> str:
    return f"{index:06d}{SUFFIX}"


class ShardWriter:
    """Writes shard `index` of `count`, which is None where the number is not known in advance."""

    def __init__(
        self,
        file: IO[bytes],
        settings: dict[str, Any],
        index: int,
        count: int | None = None,
        input_digest: str = "",
    ) -> None:
        self._file = file
        head = {
            "version": version_for(settings),
            "index": index,
            "count": count,
            "input_digest": input_digest,
            "settings": settings,
        }
        file.write(MAGIC)
        self._frame(_HEAD, json.dumps(head).encode())

    def add(self, batch: Batch) -> None:
        ends = np.concatenate([batch.ends, batch.character_ends]).astype("<i8")
        counts = _COUNTS.pack(len(batch.ends), batch.characters)
        self._frame(_BATCH, counts + ends.tobytes(), batch.ids.data.cast("B"))

    def skip(self, message: str) -> None:
        self._frame(_SKIPPED, message.encode())

    def finish(self) -> None:
        self._frame(_END, b"")

    def _frame(self, kind: bytes, start: bytes, rest: bytes | memoryview = b"") -> None:
        crc = zlib.crc32(rest, zlib.crc32(kind + start))
        self._file.write(_FRAME.pack(kind, crc, len(start) + len(rest)) + start)
        self._file.write(rest)


class Shard:
    """A shard on disk. Iterating gives its batches, and a message for each skipped input."""

    def __init__(self, path: Path) -> None:
        self.path = path
        kind, payload = next(self._frames())
        try:
            head = json.loads(payload)
            version = head["version"]
            if version in VERSIONS:
                self.index: int = head["index"]
                self.count: int | None = head["count"]
                self.input_digest: str = head["input_digest"]
                self.settings = check_settings(head["settings"])
                are_integers = type(self.index) is int and isinstance(self.count, int | None)
                if kind != _HEAD or not are_integers or not 0 <= self.index < (self.count or self.index + 1):
                    raise ValueError("no such place")
        except (ValueError, LookupError, TypeError, RecursionError):
            raise self._damaged() from None
        if version not in VERSIONS:
            raise ValueError(f"{shown(path)}: shard version {version!r:.20} is unknown; upgrade swe-tokenizer")

    def __iter__(self) -> Iterator[Batch | str]:
        frames = self._frames()
        next(frames)
        for kind, payload in frames:
            if kind == _END:
                return
            yield shown(payload.decode(errors="replace")) if kind == _SKIPPED else self._batch(payload)

    def _batch(self, payload: bytes) -> Batch:
        try:
            documents, characters = _COUNTS.unpack_from(payload)
            table = np.frombuffer(payload, "<i8", 2 * documents, _COUNTS.size)
            ends, character_ends = table.reshape(2, -1)
            dtype = stored_type(self.settings["dtype"])
            ids = np.frombuffer(payload, dtype, offset=_COUNTS.size + table.nbytes)
            if (np.diff(ends, prepend=0) > 0).all() and (ids[ends - 1] == self.settings["end_id"]).all():
                return Batch(ids, ends, character_ends, characters)
        except (struct.error, ValueError, IndexError, OverflowError):
            pass
        raise self._damaged()

    def _frames(self) -> Iterator[tuple[bytes, bytes]]:
        limit = self.path.stat().st_size
        with self.path.open("rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                while len(header := file.read(_FRAME.size)) == _FRAME.size:
                    kind, crc, size = _FRAME.unpack(header)
                    payload = file.read(min(size, limit))
                    if len(payload) != size or zlib.crc32(payload, zlib.crc32(kind)) != crc:
                        break
                    yield kind, payload
        raise self._damaged()

    def _damaged(self) -> ValueError:
        return ValueError(f"{shown(self.path)}: this is not a whole shard; run the task that writes it again")
