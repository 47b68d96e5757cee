"""A graft's tokenizer files: the host's, with another vocabulary and other merges.

The stock `save_pretrained` rewrites, drops or mixes up such files, but it keeps the vocabulary, the merges and any
setting that it does not know. So the rest of the files travels in a setting, from which they are put together again.
"""

import base64
import hashlib
import json
import lzma
from collections.abc import Mapping, Sequence
from typing import Any

from ..saved import layout
from ..saved.layout import CONFIG_FILE, TOKENIZER_FILE
from ..saved.model import GRAFT_KEY
from .construction import Graft
from .host import GraftError, Host
from .record import GraftRecord, damaged_setting
from .sentencepiece_file import extended_sentencepiece_file

Files = dict[str, bytes]  # by their paths within a folder

FILES_KEY = "swe_graft_files"
SENTENCEPIECE_FILE, VOCAB_FILE, MERGES_FILE = "tokenizer.model", "vocab.json", "merges.txt"
NAMES = (
    *(TOKENIZER_FILE, CONFIG_FILE, SENTENCEPIECE_FILE, VOCAB_FILE, MERGES_FILE),
    *(layout.SPECIAL_TOKENS_FILE, layout.ADDED_TOKENS_FILE, layout.TEMPLATE_FILE),
)

_VERSION = 1
_MAX_UNPACKED = 1 << 28


def is_tokenizer_file(name: str) -> bool:
    return name in NAMES or layout.is_template(name)


def json_bytes(content: object) -> bytes:
    return (json.dumps(content, ensure_ascii=False, indent=2) + "\n").encode()


def grafted_files(files: Files, host: Host, graft: Graft, record: GraftRecord) -> Files:
    """Return the host's tokenizer files, patched."""
    frame = files | {name: b"" for name in (VOCAB_FILE, MERGES_FILE) if name in files}
    document = json.loads(files[TOKENIZER_FILE])
    document["model"] |= {"vocab": {}, "merges": document["model"]["merges"][:1]}  # one merge, to show their form
    if graft.tokenizer.model.ignore_merges != host.tokenizer.model.ignore_merges:
        document["model"]["ignore_merges"] = False
    frame[TOKENIZER_FILE] = json_bytes(document)
    config = json.loads(files.get(CONFIG_FILE, b"{}"))
    config.pop(FILES_KEY, None)
    frame[CONFIG_FILE] = json_bytes(config | {GRAFT_KEY: record.stored()})
    if SENTENCEPIECE_FILE in files:
        if host.is_byte_level:  # it is in another format, which no loader of this host reads
            del frame[SENTENCEPIECE_FILE]
        else:
            frame[SENTENCEPIECE_FILE] = extended_sentencepiece_file(files[SENTENCEPIECE_FILE], host, graft)

    ids = host.ids | graft.new_ids
    as_text = {name: content.decode("latin-1") for name, content in sorted(frame.items())}
    packed = base64.b64encode(lzma.compress(json.dumps(as_text, ensure_ascii=False).encode(), preset=1)).decode()
    return assembled({"version": _VERSION, "checksum": _checksum(ids, graft.merges), "xz": packed}, ids, graft.merges)


def assembled(setting: Any, ids: Mapping[str, int], merges: Sequence[Sequence[str]]) -> Files:
    """Put the files together from the value of `FILES_KEY`, and the vocabulary and the merges that it was made for."""
    try:
        if setting["version"] != _VERSION:
            raise damaged_setting(FILES_KEY)
        as_text = json.loads(lzma.LZMADecompressor().decompress(base64.b64decode(setting["xz"]), _MAX_UNPACKED))
        files = {name: text.encode("latin-1") for name, text in as_text.items() if _is_plain_name(name)}
        document, config = json.loads(files[TOKENIZER_FILE]), json.loads(files[CONFIG_FILE])
        checksum = setting["checksum"]
    except (ValueError, LookupError, TypeError, AttributeError, lzma.LZMAError):
        raise damaged_setting(FILES_KEY) from None
    if checksum != _checksum(ids, merges):
        raise GraftError(
            "this tokenizer's vocabulary or merges are no longer those of its graft; "
            "load it from the folder that swe-tokenizer graft or save_graft wrote"
        )

    vocab = dict(sorted(ids.items(), key=lambda item: item[1]))
    are_strings = isinstance(document["model"]["merges"][0], str)
    document["model"] |= {"vocab": vocab, "merges": [" ".join(merge) for merge in merges] if are_strings else merges}
    files[TOKENIZER_FILE] = json.dumps(document, ensure_ascii=False).encode()
    files[CONFIG_FILE] = json_bytes(config | {FILES_KEY: dict(sorted(setting.items()))})
    if VOCAB_FILE in files:
        files[VOCAB_FILE] = json.dumps(vocab, ensure_ascii=False).encode()
    if MERGES_FILE in files:
        files[MERGES_FILE] = "".join(f"{' '.join(merge)}\n" for merge in [("#version: 0.2",), *merges]).encode()
    return files


def _is_plain_name(name: str) -> bool:
    """A downloaded tokenizer must not make a save write outside its folder."""
    return is_tokenizer_file(name) and name.count("/") <= 1 and "\\" not in name


def _checksum(ids: Mapping[str, int], merges: Sequence[Sequence[str]]) -> str:
    return hashlib.sha256(json.dumps([sorted(ids.items()), merges]).encode()).hexdigest()
