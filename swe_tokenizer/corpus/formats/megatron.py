"""A flat .bin of ids, as nanoGPT reads it, with the .idx that Megatron reads beside it."""

import struct
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ids import Batch, Ids, stored_type

# Magic, version, type code, number of sequences, number of document marks. Then come each
# sequence's length (int32), each one's byte offset (int64), and the marks (int64): the
# sequence at which each document starts, and the number of sequences.
_HEADER = struct.Struct("<9sQBQQ")
_MAGIC = b"MMIDIDX\0\0"
_TYPE_CODES = {"uint16": 8, "int32": 4}
_STEP = 1 << 16

MAX_SEQUENCE = (1 << 31) - 1


def index_path(path: Path) -> Path:
    return path.with_suffix(".idx")


def write(path: Path, batches: Iterable[Batch], manifest: dict[str, Any]) -> None:
    """Write `path` and its index. A document is one sequence, or several past `MAX_SEQUENCE`."""
    dtype = manifest["dtype"]
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        position = 0
        with path.open("wb") as file:
            for batch in batches:
                file.write(batch.ids.data)
                spool.write((batch.ends + position).tobytes())
                position += len(batch.ids)

        def sequences() -> Iterator[tuple[NDArray[np.int64], ...]]:
            """Lengths and starts of sequences, and how many each document has."""
            spool.seek(0)
            start = 0
            while data := spool.read(8 * _STEP):
                ends = np.frombuffer(data, np.int64)
                sizes = np.diff(ends, prepend=start)
                full, rest = np.divmod(sizes - 1, MAX_SEQUENCE)
                lengths = np.full(len(ends) + full.sum(), MAX_SEQUENCE, np.int64)
                lengths[np.cumsum(full + 1) - 1] = rest + 1
                yield lengths, start + np.cumsum(lengths) - lengths, full + 1
                start = int(ends[-1])

        with index_path(path).open("wb") as file:
            marks = spool.tell() // 8 + 1
            file.seek(_HEADER.size)
            for lengths, _, _ in sequences():
                file.write(lengths.astype("<i4").data)
            for _, starts, _ in sequences():
                file.write((starts * stored_type(dtype).itemsize).astype("<i8").data)
            file.write(bytes(8))
            count = 0
            for lengths, _, shares in sequences():
                file.write((count + np.cumsum(shares)).astype("<i8").data)
                count += len(lengths)
            file.seek(0)
            file.write(_HEADER.pack(_MAGIC, 1, _TYPE_CODES[dtype], count, marks))


def read(path: Path, end_id: int) -> Iterator[Ids]:
    """Each document's ids. Raises ValueError with the cause alone."""
    index = index_path(path)
    if not index.exists():
        raise ValueError("its .idx file is missing")
    with index.open("rb") as file:
        magic, version, code, count, marks = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
    types = {code: stored_type(name) for name, code in _TYPE_CODES.items()}
    if (magic, version) != (_MAGIC, 1) or code not in types:
        raise ValueError("its .idx file is not Megatron's index of 16- or 32-bit ids")
    if not count or not marks or index.stat().st_size != _HEADER.size + 12 * count + 8 * marks:
        raise ValueError("its .idx file has the wrong size")
    dtype, size = types[code], path.stat().st_size
    table = np.memmap(index, np.uint8, "r").view(np.ndarray)[_HEADER.size :]
    lengths, offsets = table[: 4 * count].view("<i4"), table[4 * count : 12 * count].view("<i8")
    firsts = table[12 * count :].view("<i8")
    mismatch = ValueError("it does not match its .idx file")
    last_size = int(lengths[-1]) * dtype.itemsize
    if firsts[0] != 0 or firsts[-1] != count or int(offsets[-1]) + last_size != size:
        raise mismatch
    position = 0
    with path.open("rb") as file:
        for document in range(marks - 1):
            first, last = firsts[document : document + 2].tolist()
            if not first < last <= count or offsets[first] != position:
                raise mismatch
            length = sum(lengths[first:last].tolist()) * dtype.itemsize
            if not 0 <= length <= size - position:
                raise mismatch
            yield np.frombuffer(file.read(length), dtype)
            position += length
