"""Reading the package's own small files, and writing any file so that a failure leaves the earlier one whole."""

import codecs
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 64 * 2**20


def read_text(path: StrPath, kind: str) -> str:
    """Return a UTF-8 file's text without its BOM and with LF line ends. `kind` names the file in errors."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"the {kind} must be given as a path, not {type(path).__name__} {path!r:.60}")
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise FileNotFoundError(f"{path}: no such {kind}; check the path") from None
    except IsADirectoryError:
        raise IsADirectoryError(f"{path}: this is a folder; give the {kind} itself") from None
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB for a {kind}")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
        raise ValueError(f"{path}, line 1: this {kind} is UTF-16, UTF-32 or binary; save it as UTF-8")
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path}, line {line}: byte 0x{data[error.start]:02X} is not UTF-8, so this {kind} is in another "
            "encoding (Shift_JIS or EUC-JP?) or cut short; save it as UTF-8"
        ) from None
    text = text.lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _temporary_name(name: str) -> str:
    return f".{name[:40]}.{os.urandom(6).hex()}.tmp"


def write_atomically(path: StrPath, content: str | bytes) -> None:
    """Write `content` (text as UTF-8, line ends untouched) under a temporary name, then rename it to `path`."""
    target = Path(path)
    temporary = target.with_name(_temporary_name(target.name))
    try:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def staged_folder(folder: StrPath) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` once the block has written them all.

    Other files in `folder` stay. If the block fails, `folder` keeps exactly what it had.
    """
    target = Path(folder)
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(f"{target}: this is a file; give a folder to save into")
    is_new = not target.exists()
    stage = target / _temporary_name("stage")
    stage.mkdir(parents=True)
    try:
        yield stage
        moves = {file: target / file.relative_to(stage) for file in sorted(stage.rglob("*")) if file.is_file()}
        for destination in moves.values():
            if destination.is_dir():
                raise IsADirectoryError(f"{destination}: a folder stands where this file belongs; move it away")
            destination.parent.mkdir(parents=True, exist_ok=True)
        for file, destination in moves.items():
            os.replace(file, destination)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if is_new and not any(target.iterdir()):
            target.rmdir()


def write_files(folder: StrPath, files: Mapping[str, bytes]) -> tuple[str, ...]:
    """Write all of `files`, which are named by their paths within `folder`, or none. Return their paths."""
    with staged_folder(folder) as stage:
        for name, content in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_bytes(content)
    return tuple(str(Path(folder, name)) for name in files)
