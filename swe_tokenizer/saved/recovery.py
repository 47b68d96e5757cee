"""Getting the vocabulary back after the stock class has saved a folder again.

That class writes no vocab.txt or emoji.json, and tokenizer.json does not hold all that they did. But it keeps settings
that it does not know. So the checksum among them finds a bundled vocabulary, and any other travels there in full.
"""

import base64
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..basics.files import MAX_FILE_BYTES, read_text
from ..encoder import SWEEncoder
from ..vocabulary import EmojiTable, Vocabulary, catalog
from .layout import CONFIG_FILE, EMOJI_FILE, VOCAB_FILE

SPARE_COPY_KEY = "swe_vocabulary"


def bundled_name(encoder: SWEEncoder) -> str | None:
    """Which bundled vocabulary this is, by content: a user's file may have any name."""
    for name in catalog.BUNDLED:
        if read_text(catalog.bundled_files(name)[0], "vocabulary file").rstrip("\n") == encoder.vocabulary.text:
            return name if not encoder.vocabulary.rules.uses_emoji_table or has_bundled_emoji(encoder) else None
    return None


def has_bundled_emoji(encoder: SWEEncoder) -> bool:
    return EmojiTable.read(catalog.bundled_folder() / catalog.EMOJI_FILE).text == encoder.emoji.text


def spare_copy(encoder: SWEEncoder) -> dict[str, str]:
    """The setting from which `recover` can rebuild the encoder: a bundled name, or the two files compressed."""
    if name := bundled_name(encoder):
        return {"name": name}
    both = f"{encoder.vocabulary.text}\0{encoder.emoji.text}".encode()
    return {"zlib": base64.b64encode(zlib.compress(both)).decode()}


def recover(settings: dict[str, Any], folder: Path) -> SWEEncoder | None:
    """Return the encoder that has the checksum in these settings, if it can be found."""
    checksum = (settings.get("swe_checksums") or {}).get("vocabulary")
    if checksum is None:
        return None
    return next((encoder for encoder in _candidates(settings, folder) if encoder.checksum == checksum), None)


def leftover_advice(settings: dict[str, Any]) -> str:
    """What to add to an error about vocab.txt. The stock class saves beside an earlier one, and leaves it there."""
    if SPARE_COPY_KEY not in settings:
        return ""
    return (
        f". If {VOCAB_FILE} is left from an earlier tokenizer, delete only it and {EMOJI_FILE}; "
        f"the right vocabulary is then recovered from {CONFIG_FILE}"
    )


def _candidates(settings: dict[str, Any], folder: Path) -> Iterator[SWEEncoder]:
    copy = settings.get(SPARE_COPY_KEY) or {}
    if "zlib" in copy:
        try:
            both = zlib.decompressobj().decompress(base64.b64decode(copy["zlib"]), MAX_FILE_BYTES)
            entries, emoji = both.decode().split("\0")
            vocabulary = Vocabulary(entries.split("\n"), settings["compat"], source=str(folder / CONFIG_FILE))
            yield SWEEncoder(vocabulary, EmojiTable(json.loads(emoji)))
        except (zlib.error, ValueError, RecursionError):  # a damaged copy is no copy
            return
    elif copy.get("name") in catalog.BUNDLED:
        yield SWEEncoder.bundled(copy["name"])
    else:  # the first release recorded only the checksum
        yield from map(SWEEncoder.bundled, catalog.BUNDLED)
