"""The manifest: a small JSON file beside an encoded corpus that says how it was made."""

import json
from pathlib import Path
from typing import Any

from ..faults import shown

VERSIONS = (1, 2, 3)  # of manifests and of shards
KIND = "swe-tokenizer corpus"
SETTINGS = ("vocabulary", "dtype", "end_id", "options")

_MAX_SIZE = 1 << 20


def manifest_path(corpus: Path) -> Path:
    return corpus.with_name(f"{corpus.name}.manifest.json")


def version_for(settings: dict[str, Any]) -> int:
    """The lowest that can tell of the tokenizer: 2 for added tokens or lower case, and 3 for folding or a graft."""
    if settings["vocabulary"].keys() & {"library", "fold_width", "fold_variants"}:
        return 3
    return 2 if "added_tokens" in settings["vocabulary"] else 1


def check_settings(record: Any) -> dict[str, Any]:
    """The settings in `record`. Raises LookupError, TypeError or ValueError if they are amiss."""
    settings = {key: record[key] for key in SETTINGS}
    size, end_id = settings["vocabulary"]["size"], settings["end_id"]
    widths = {"uint16": 16, "int32": 31}
    if not (
        type(size) is int
        and type(end_id) is int
        and 0 <= end_id < size <= 1 << widths[settings["dtype"]]
        and isinstance(settings["vocabulary"]["checksum"], str)
        and isinstance(settings["options"], dict)
    ):
        raise ValueError("bad settings")
    return settings


def read_manifest(corpus: Path) -> dict[str, Any] | None:
    """The manifest of `corpus`, or None if it has none."""
    path = manifest_path(corpus)
    try:
        with path.open("rb") as file:
            manifest: dict[str, Any] = json.loads(file.read(_MAX_SIZE))
        if manifest["kind"] != KIND:
            raise ValueError("another kind of file")
        if manifest["version"] in VERSIONS:
            check_settings(manifest)
            numbers = (manifest["documents"], manifest["tokens"], manifest["crc32"])
            if not all(type(number) is int for number in numbers):
                raise ValueError("bad counts")
            return manifest
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ValueError(f"{shown(path)}: this manifest is damaged; restore it, or encode the corpus again") from None
    raise ValueError(f"{shown(path)}: format version {manifest['version']!r:.20} is unknown; upgrade swe-tokenizer")
