"""Reading the package's own small files, and writing any file so that a failure leaves the earlier one whole."""

import codecs
import errno
import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .checks import check_local
from .interrupts import interrupts_held

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 64 * 2**20

_NOTICE_START = "A save into this folder was interrupted or is still under way"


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


def check_not_an_input(output: StrPath, inputs: Iterable[StrPath | None]) -> None:
    """Refuse an output that is one of the inputs, under any name or link. An input that is no file is passed over."""
    if not os.path.exists(output):
        return
    for given in inputs:
        if given is not None and os.path.exists(given) and os.path.samefile(given, output):
            raise ValueError(f"{output} is also an input ({given}), which is never overwritten; give another output")


def is_full_disk(error: BaseException) -> bool:
    """Whether a write failed for lack of room, of quota, or of an allowed file size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def staged_folder(
    folder: StrPath, displaced: Mapping[str, str | None] | None = None, *, last: str | None = None
) -> Iterator[Path]:
    """Yield an empty folder, the stage, whose files move into `folder` once the block has written them all.

    `displaced` gives files of `folder` a new name, or None to remove them, unless the stage has a file of that name.
    Other files stay. If the block fails, `folder` keeps exactly what it had.

    `last` names a JSON file that every reader of the folder opens. A notice stands in its place while the others move,
    so no program can load the mixture of old and new files that a killed process leaves.
    """
    check_local(folder)
    target = Path(folder)
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(f"{target}: this is a file; give a folder to save into")
    is_new = not target.exists()
    stage = target / f".stage.{os.urandom(6).hex()}.tmp"
    try:
        stage.mkdir(parents=True)
        yield stage
        steps = _steps(stage, displaced or {}, last)
    except BaseException:
        shutil.rmtree(stage, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # another process may be saving there too
                target.rmdir()
        raise
    with interrupts_held():
        for step in steps:
            step.take()
        shutil.rmtree(stage, ignore_errors=True)


class _Step(NamedTuple):
    file: Path
    destination: Path | None  # None to remove the file
    may_be_gone: bool = False  # every rank of a training job may save at once

    def take(self) -> None:
        try:
            if self.destination:
                os.replace(self.file, self.destination)
            else:
                self.file.unlink()
        except FileNotFoundError:
            if not self.may_be_gone:
                raise


def _steps(stage: Path, displaced: Mapping[str, str | None], last: str | None) -> list[_Step]:
    """Check that each staged file can take its place, and list what is to be done. An unchanged file is left alone."""
    folder = stage.parent
    displaced = {old: new for old, new in displaced.items() if not (stage / old).exists()}
    steps = [_Step(folder / old, folder / new if new else None, may_be_gone=True) for old, new in displaced.items()]
    for file in sorted(path for path in stage.rglob("*") if path.is_file()):
        destination = folder / file.relative_to(stage)
        if destination.is_dir():
            raise IsADirectoryError(f"{destination}: a folder stands where this file belongs; move it away")
        destination.parent.mkdir(parents=True, exist_ok=True)
        if not destination.is_file() or not filecmp.cmp(file, destination, shallow=False):
            steps.append(_Step(file, destination))
    for path in (path for step in steps for path in (step.file, step.destination) if path):
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{path} is outside {folder}, by way of a link; remove the link")

    before_last = [step for step in steps if last is None or step.file != stage / last]
    if last is None or not before_last:
        return steps
    notice = stage / ".notice"
    notice.write_bytes(_notice(stage.name, last, displaced).encode())
    return [_Step(notice, folder / last), *before_last, _Step(stage / last, folder / last)]


def _notice(stage_name: str, last: str, displaced: Mapping[str, str | None]) -> str:
    remedy = f"move what is left in its subfolder {stage_name} up into it, {last} last"
    if displaced:
        remedy = f"take {', '.join(displaced)} out of the folder if still there, and {remedy}"
    return (
        f"{_NOTICE_START}, so its files may be from two tokenizers. Save it again. Or, to finish that save, {remedy}.\n"
    )


def check_not_notice(text: str, path: StrPath) -> None:
    """Refuse the text that `staged_folder` leaves in place of a file while a save is under way."""
    if text.startswith(_NOTICE_START):
        raise ValueError(f"{path}: {text.strip()[:2000]!r}") from None


def write_files(
    folder: StrPath,
    files: Mapping[str, bytes],
    displaced: Mapping[str, str | None] | None = None,
    *,
    last: str | None = None,
) -> tuple[str, ...]:
    """Write `files`, which are named by their paths within `folder`, as `staged_folder` does. Return their paths."""
    with staged_folder(folder, displaced, last=last) as stage:
        for name, content in files.items():
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_bytes(content)
    return tuple(str(Path(folder, name)) for name in files)


def write_atomically(path: StrPath, content: str | bytes) -> None:
    """Write one file as `staged_folder` does. Text is written as UTF-8, with its line ends untouched."""
    target = Path(path)
    write_files(target.parent, {target.name: content.encode() if isinstance(content, str) else content})
