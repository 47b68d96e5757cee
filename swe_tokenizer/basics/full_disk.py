"""The system's error for a full disk does not say which file was being written. This makes it."""

import contextlib
import errno
import io
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # lack of room, of quota, or of an allowed file size
# As a traceback of Python says it, as Rust does in tokenizers and safetensors, and as NumPy's tofile does.
_IN_WORDS = re.compile(r"\[Errno (\d+)\]|\(os error (\d+)\)|\d+ requested and \d+ written|problem writing element \d+")


class FullDiskError(OSError):
    """A failed write whose `filename` is the one that the user knows, and not a temporary one."""


def full_disk_code(message: str) -> int | None:
    """The error number, if a library's or a program's message tells of a full disk."""
    if match := _IN_WORDS.search(message):
        code = int(match[1] or match[2] or errno.ENOSPC)
        return code if code in _CODES else None
    return None


@contextlib.contextmanager
def naming_full_disk(name: str | os.PathLike[str], remedy: str = "make room, and try again") -> Iterator[None]:
    """Put `name` on a write that fails for lack of room.

    Of nested blocks, the innermost gives the name, unless that lay in a temporary folder which is gone by now.
    """
    try:
        yield
    except ValueError:  # Its message may quote the user's text.
        raise
    except Exception as error:
        if isinstance(error, FullDiskError) and Path(error.filename).parent.exists():
            raise
        if code := full_disk_code(str(error)):
            raise FullDiskError(code, f"{os.strerror(code)}; {remedy}", os.fspath(name)) from error
        raise


def naming_full_temporary_folder() -> contextlib.AbstractContextManager[None]:
    """For a write in the system's temporary folder, which may be on another disk than the output."""
    return naming_full_disk(tempfile.gettempdir(), "make room, or set TMPDIR")


def name_standard_output() -> None:
    """Make a write to standard output, which a command's user may have sent to a file, fail under that name."""
    buffer = getattr(sys.stdout, "buffer", None)
    file: Any = getattr(buffer, "raw", buffer)
    if not isinstance(file, io.FileIO):
        return

    def write(data: bytes) -> int | None:
        try:
            with naming_full_disk("standard output"):
                return io.FileIO.write(file, data)
        except FullDiskError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())  # or Python would try again at exit
            raise

    vars(file)["write"] = write
