"""All of the held-out text, Japanese and English."""

import json
from functools import cache

from support import shared_path


@cache
def all_heldout_texts():
    files = [
        file for name in ("heldout", "heldout_english") for file in sorted(shared_path(f"corpus/{name}").iterdir())
    ]
    return [json.loads(line)["text"] for file in files for line in file.read_bytes().splitlines()]
