"""Write vocab/nfkc.json, the table of `fold_width`. It needs Unicode 14, which is what Python 3.11 has."""

import json
import sys
import unicodedata
from pathlib import Path

UNICODE_VERSION = "14.0.0"


def is_composing_mark(mark: str) -> bool:
    """tokenizer.json can compose only with a mark of two bytes, and has room to stand in for the two of kana."""
    return len(mark.encode()) == 2 or mark in "\u3099\u309a"


def build() -> dict[str, object]:
    if unicodedata.unidata_version != UNICODE_VERSION:
        raise SystemExit(f"this Python has Unicode {unicodedata.unidata_version}; run the script with Python 3.11")
    characters, compositions = {}, {}
    for character in map(chr, range(sys.maxunicode + 1)):
        if (normal := unicodedata.normalize("NFKC", character)) != character:
            characters[character] = normal
        elif decomposition := unicodedata.decomposition(character):
            base, mark = (chr(int(code, 16)) for code in decomposition.split())
            if is_composing_mark(mark):
                compositions[base + mark] = character
    return {"version": 1, "unicode": UNICODE_VERSION, "characters": characters, "compositions": compositions}


if __name__ == "__main__":
    # The file is ASCII, since an editor that normalizes text would destroy it.
    content = json.dumps(build(), indent=0) + "\n"
    (Path(__file__).parent.parent / "nfkc.json").write_bytes(content.encode())
