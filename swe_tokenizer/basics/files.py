"""Reading the package's own small files, and writing any file so that a failure leaves the earlier one whole."""

import codecs
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .paths import check_local

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 64 * 2**20

_STAGE = "stage"
_PLAN_FILE = ".plan.json"  # in a stage, it says that all the files are there, and which earlier ones must make way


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
def staged_folder(folder: StrPath, displaced: Mapping[str, str | None] | None = None) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` once the block has written them all.

    `displaced` gives files of `folder` a new name, or None to remove them. Other files stay. If the block fails,
    `folder` keeps exactly what it had. If the process is killed during the moves, `finish_writing` completes them.
    """
    check_local(folder)
    target = Path(folder)
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(f"{target}: this is a file; give a folder to save into")
    is_new = not target.exists()
    finish_writing(target)
    stage = target / _temporary_name(_STAGE)
    stage.mkdir(parents=True)
    try:
        yield stage
        for destination in _moves(stage).values():
            if destination.is_dir():
                raise IsADirectoryError(f"{destination}: a folder stands where this file belongs; move it away")
            destination.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(stage / _PLAN_FILE, json.dumps(displaced or {}))
    except BaseException:
        shutil.rmtree(stage, ignore_errors=True)
        if is_new and not any(target.iterdir()):
            target.rmdir()
        raise
    _move_in(stage)


def finish_writing(folder: StrPath) -> None:
    """Complete any `staged_folder` that was stopped between its moves."""
    for plan in Path(folder).glob(f".{_STAGE}.*.tmp/{_PLAN_FILE}"):
        try:
            _move_in(plan.parent)
        except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
            raise OSError(
                f"{folder}: a save was interrupted and cannot be completed ({error}); copy the folder to a place "
                f"where you can write, or delete {plan.parent.name} and save again"
            ) from None


def _moves(stage: Path) -> dict[Path, Path]:
    files = [Path(home, name) for home, _, names in os.walk(stage) for name in names if name != _PLAN_FILE]
    return {file: stage.parent / file.relative_to(stage) for file in sorted(files)}


def _move_in(stage: Path) -> None:
    """Every step may be repeated, or be taken first by another process that saves or loads at the same time."""
    folder, plan = stage.parent, {}
    with suppress(FileNotFoundError):
        plan = json.loads((stage / _PLAN_FILE).read_bytes())
    displaced = {folder / old: new and folder / new for old, new in plan.items()}
    moves = _moves(stage)
    for path in filter(None, [stage / _PLAN_FILE, *displaced, *displaced.values(), *moves.values()]):
        if not path.parent.resolve().is_relative_to(folder.resolve()):  # a folder may come from anyone
            raise ValueError(f"{path} is outside the folder")
    for old, new in (displaced | moves).items():
        with suppress(FileNotFoundError):
            if new:
                os.replace(old, new)
            else:
                old.unlink()
    shutil.rmtree(stage, ignore_errors=True)


def write_files(
    folder: StrPath, files: Mapping[str, bytes], displaced: Mapping[str, str | None] | None = None
) -> tuple[str, ...]:
    """Write all of `files`, which are named by their paths within `folder`, or none. Return their paths."""
    with staged_folder(folder, displaced) as stage:
        for name, content in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_bytes(content)
    return tuple(str(Path(folder, name)) for name in files)
