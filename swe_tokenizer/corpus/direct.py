"""The quick way from JSON Lines to ids, which makes no Python string of any document.

msgspec checks the JSON and finds each record's text as it stands in the file, with its quotes and escapes. The matcher
reads those *literals* itself. A block with anything unusual in it is left to the ordinary reader.
"""

import functools
from typing import Any

from .formats.ids import Batch, BatchEncoder
from .read.blocks import Block


@functools.cache
def _decoder(field: str) -> Any:
    import msgspec

    record = msgspec.defstruct("Record", [("literal", msgspec.Raw)], rename={"literal": field}, gc=False)
    return msgspec.json.Decoder(record)


def encode_directly(block: Block, field: str, encode: BatchEncoder) -> Batch | None:
    """The ids of a block, or None unless each of its lines is one record with valid text in `field`."""
    if block.format != "jsonl" or not encode.takes_literals:
        return None
    import msgspec

    (data,) = block.values
    try:
        records = _decoder(field).decode_lines(data)
        # decode_lines also takes a record that spans lines, and several on one line.
        if len(records) != block.line_ends + (not data.endswith(b"\n")):
            return None
        return encode.from_literals([record.literal for record in records])
    except (msgspec.DecodeError, RecursionError, ValueError):  # the last also for a name that msgspec cannot look for
        return None
