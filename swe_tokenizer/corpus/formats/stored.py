"""Read an encoded corpus back."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...basics.files import StrPath
from ...encoder import SWEEncoder, check_encoder
from ...rules import END_TOKEN
from ..faults import shown
from .ids import Ids, stored_type
from .manifest import manifest_path, read_manifest
from .output import format_of, module_for, output_path


def read_corpus(path: StrPath, encoder: SWEEncoder | None = None) -> Iterator[NDArray[np.int32]]:
    """Yield the ids of each document in a .bin, .parquet or .npz corpus, end token included.

    With `encoder`, a corpus made with another vocabulary is refused at once. A corpus without a
    manifest, such as the original command's, needs `encoder` and is taken on trust. Otherwise
    the ids are checked against the manifest, so damage raises ValueError after the last
    document at the latest.

    An .npz file does not record where documents end, so there every end token ends one.
    """
    if encoder is not None:
        check_encoder(encoder)
    path = output_path(path)
    module = module_for(path)
    path.stat()
    manifest = read_manifest(path)
    if manifest:
        checksum, size = manifest["vocabulary"]["checksum"], manifest["vocabulary"]["size"]
        end_id = manifest["end_id"]
        if encoder is not None and encoder.checksum != checksum:
            raise ValueError(
                f"{shown(path)} was encoded with another vocabulary or emoji table ({size} rows, "
                f"checksum {shown(checksum[:12])}) than this one ({len(encoder)} rows, "
                f"{encoder.checksum[:12]}); give that one with --vocab"
            )
    elif encoder is not None:
        size, end_id = len(encoder), encoder.vocabulary.ids.get(END_TOKEN, -1)
    else:
        raise ValueError(f"{shown(manifest_path(path))} is missing; restore it, or give the corpus's encoder")
    return _checked(path, module.read(path, end_id), size, manifest)


def _checked(
    path: Path, documents: Iterator[Ids], size: int, manifest: dict[str, Any] | None
) -> Iterator[NDArray[np.int32]]:
    dtype = stored_type(manifest["dtype"] if manifest else "int32")
    count = tokens = crc = 0
    try:
        for count, ids in enumerate(documents, 1):
            if len(ids) and not 0 <= ids.min() <= ids.max() < size:
                raise ValueError(f"document {count} has ids outside the vocabulary's {size}")
            if manifest and ids[-1:].tolist() != [manifest["end_id"]]:
                raise ValueError(f"document {count} has no end token")
            tokens += len(ids)
            crc = zlib.crc32(ids.astype(dtype).data, crc)
            yield ids.astype(np.int32)
        if manifest and (
            (tokens, crc) != (manifest["tokens"], manifest["crc32"])
            or (count != manifest["documents"] and format_of(path) != "npz")
        ):
            raise ValueError("its ids are not those that its manifest records")
    except ValueError as error:
        raise ValueError(
            f"{shown(path)}: {shown(str(error))}; copy the corpus's files again, or encode it anew"
        ) from None
