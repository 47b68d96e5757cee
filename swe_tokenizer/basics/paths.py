"""The check that a path is not a URL, which would otherwise be taken for a folder with a name like `s3:`."""

import os
import re

# One slash is enough, because pathlib drops the second. One letter is a Windows drive.
_URL = re.compile(r"(?:\w+::)*[A-Za-z][A-Za-z0-9+.-]+:[/\\]")


def is_url(path: str | os.PathLike[str]) -> bool:
    return _URL.match(os.fspath(path)) is not None


def check_local(path: str | os.PathLike[str]) -> None:
    if is_url(path):
        raise ValueError(
            f"{os.fspath(path)!r:.200} is a URL, but only local paths work here; "
            "use a local path, and copy the files with the store's own tool"
        )
