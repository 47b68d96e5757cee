"""A source's bytes as a stream of chunks, decompressed according to its first bytes."""

import bz2
import io
import itertools
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from typing import Any, cast

from ..faults import STDIN, UnreadableError

CHUNK = 1 << 20

_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<xz>\xfd7zXZ\0)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
_MAGIC_SIZE = 10

Advance = Callable[[int], object]  # hears of each further count of stored bytes read, to show progress


def raw_chunks(path: str, *, prompt: bool, advance: Advance) -> Generator[bytes, None, None]:
    """The stored bytes. With `prompt`, a chunk is what has arrived, not a full `CHUNK`."""
    if path == STDIN and sys.stdin is None:
        raise UnreadableError("it is closed; pipe text in, or name a file")
    try:
        file = cast(io.BufferedReader, sys.stdin.buffer if path == STDIN else open(path, "rb"))  # noqa: SIM115
    except OSError as error:
        raise UnreadableError(f"cannot open it: {error.strerror}") from None
    try:
        read = file.read1 if prompt or file.isatty() else file.read
        while chunk := read(CHUNK):
            advance(len(chunk))
            yield chunk
    finally:
        if path != STDIN:
            file.close()


def peek(chunks: Iterator[bytes], enough: Callable[[bytes], bool]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, read until they are `enough`, and the stream from its start."""
    head = b""
    try:
        for chunk in chunks:
            head += chunk
            if enough(head):
                break
    except UnreadableError as error:
        chunks = _failing(error)  # What precedes the damage is still to be read.
    return head, itertools.chain([head] if head else [], chunks)


def _failing(error: UnreadableError) -> Iterator[bytes]:
    yield from ()
    raise error


def has_magic(head: bytes) -> bool:
    """Whether `head` is long enough to tell a file's type. No signature holds a line feed."""
    return len(head) >= _MAGIC_SIZE or b"\n" in head


def decompressed(chunks: Iterator[bytes]) -> tuple[bool, Iterator[bytes]]:
    """Whether the stream is compressed, and its content."""
    head, chunks = peek(chunks, has_magic)
    match = _MAGIC.match(head)
    return (True, _expand(chunks, str(match.lastgroup))) if match else (False, chunks)


def _decompressor(method: str) -> tuple[Any, type[Exception]]:
    if method == "gzip":
        return zlib.decompressobj(16 + zlib.MAX_WBITS), zlib.error
    if method == "xz":
        return lzma.LZMADecompressor(lzma.FORMAT_XZ), lzma.LZMAError
    if method == "bzip2":
        return bz2.BZ2Decompressor(), OSError
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # Web dumps are often made with `zstd --long=31`, past the library's default window.
    options = {int(zstd.DecompressionParameter.window_log_max): 31 if sys.maxsize >> 32 else 30}
    return zstd.ZstdDecompressor(options=options), zstd.ZstdError


def _expand(chunks: Iterator[bytes], method: str) -> Iterator[bytes]:
    # lzma.open and bz2.open end silently at padding or damage between two members.
    member: Any = None
    for data in chunks:
        while True:
            if member is None:
                data = data.lstrip(b"\0")
                if not data:
                    break
                member, failure = _decompressor(method)
            try:
                content = member.decompress(data, CHUNK)
            except failure as error:
                raise UnreadableError(f"the {method} data is damaged ({error}); fetch the file again") from None
            if content:
                yield content
            if member.eof:
                data, member = member.unused_data, None
            else:
                # zlib hands back the input that it has not used; the others keep it.
                data = getattr(member, "unconsumed_tail", b"")
                if not content and not data:
                    break
    if member is not None:
        raise UnreadableError(f"the {method} data is truncated; fetch the file again")
