"""The original command's .npz: int64 arrays arr_0, arr_1, ..., each of whole documents."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from .ids import Batch, Ids, stored_type

_STEP = 1 << 20


def write(path: Path, batches: Iterable[Batch], manifest: dict[str, Any]) -> None:
    """An array ends with the document that brings it to `combine` characters."""
    stored, combine = stored_type(manifest["dtype"]), manifest["options"]["combine"]
    # An array's length precedes it, so its ids wait here. Level 1 is several times as fast as
    # NumPy's default, which would take far longer than the encoding.
    with (
        tempfile.SpooledTemporaryFile(16 * _STEP, dir=str(path.parent)) as pending,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):

        def end_array() -> None:
            shape = (pending.tell() // stored.itemsize,)
            pending.seek(0)
            with archive.open(f"arr_{len(archive.filelist)}.npy", "w", force_zip64=True) as member:
                header = {"descr": "<i8", "fortran_order": False, "shape": shape}
                npy.write_array_header_1_0(member, header)
                while data := pending.read(_STEP):
                    member.write(np.frombuffer(data, stored).astype("<i8").tobytes())
            pending.seek(0)
            pending.truncate()

        needed = combine
        for batch in batches:
            start = document = 0
            while True:
                document += int(np.searchsorted(batch.character_ends[document:], needed))
                if document == len(batch.ends):
                    break
                pending.write(batch.ids[start : batch.ends[document]].data)
                end_array()
                start = int(batch.ends[document])
                needed = int(batch.character_ends[document]) + combine
                document += 1
            pending.write(batch.ids[start:].data)
            needed -= batch.characters
        if pending.tell():
            end_array()


def read(path: Path, end_id: int) -> Iterator[Ids]:
    """The ids up to each end token. Raises ValueError with the cause alone."""
    for array in _arrays(path):
        for document in np.split(array, np.flatnonzero(array == end_id) + 1):
            if len(document):
                yield document


def _arrays(path: Path) -> Iterator[Ids]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                for name in archive.namelist():
                    with archive.open(name) as member:
                        array = npy.read_array(member, allow_pickle=False)
                        if array.ndim != 1 or array.dtype.kind not in "iu" or member.read(1):
                            raise ValueError(f"{name} is not a list of ids")
                    yield array
        # On damage, zipfile, its decompressors and NumPy raise a dozen unrelated types.
        except Exception as error:
            raise ValueError(f"it is not a whole .npz file of ids ({error!s:.100})") from None
