"""What a grafted tokenizer's settings, and its model's config, say of the graft. They survive `save_pretrained`."""

from pathlib import Path
from typing import Any, NamedTuple

from transformers import PreTrainedTokenizerBase

from ..basics.files import StrPath
from ..saved.layout import CONFIG_FILE
from ..saved.lookup import is_folder
from ..saved.model import GRAFT_KEY
from ..saved.settings import read_config
from .host import GraftError

_VERSION = 1


class GraftRecord(NamedTuple):
    """Of the latest graft."""

    vocabulary_checksum: str
    first_id: int  # the ids below it are the host's
    new_ids: int  # how many

    def stored(self) -> dict[str, Any]:
        return {"version": _VERSION, **self._asdict()}


def graft_record(tokenizer: PreTrainedTokenizerBase) -> GraftRecord | None:
    """Return what was grafted on to a tokenizer, or None if nothing was."""
    stored = getattr(tokenizer, "init_kwargs", {}).get(GRAFT_KEY)
    if stored is None:
        return None
    is_whole = isinstance(stored, dict) and stored.keys() >= set(GraftRecord._fields)
    if not is_whole or stored.get("version") != _VERSION:
        raise damaged_setting(GRAFT_KEY)
    return GraftRecord(*(stored[field] for field in GraftRecord._fields))


def damaged_setting(name: str) -> GraftError:
    return GraftError(
        f"the setting {name} in this tokenizer's {CONFIG_FILE} is damaged or from a later release; "
        "restore the file, or upgrade swe-tokenizer"
    )


def holds_graft(source: StrPath) -> bool:
    """Whether `source` is the folder of a grafted tokenizer."""
    return is_folder(source) and GRAFT_KEY in read_config(Path(source, CONFIG_FILE))
