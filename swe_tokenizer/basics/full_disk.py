"""The system's error for a full disk does not say which file was being written. This makes it."""

import contextlib
import errno
import os
from collections.abc import Iterator


def is_full_disk(error: BaseException) -> bool:
    """Whether a write failed for lack of room, of quota, or of an allowed file size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class FullDiskError(OSError):
    """A failed write whose `filename` is the one that the user knows, and not a temporary one."""


@contextlib.contextmanager
def naming_full_disk(name: str | os.PathLike[str], remedy: str = "make room, and try again") -> Iterator[None]:
    """Put `name` on a write that fails for lack of room. Of nested blocks, the innermost gives the name."""
    try:
        yield
    except OSError as error:
        if not is_full_disk(error) or isinstance(error, FullDiskError):
            raise
        raise FullDiskError(error.errno, f"{os.strerror(error.errno or 0)}; {remedy}", os.fspath(name)) from error
