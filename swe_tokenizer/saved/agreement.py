"""Checking that a folder's tokenizer.json gives the ids of its vocabulary and settings. Many programs read only it."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ..encoder import SWEEncoder
from .added import content_of
from .layout import CONFIG_FILE, EMOJI_FILE, TOKENIZER_FILE, VOCAB_FILE

_PROBE = "今日は 2024年1月15日、1,000円。\r\n\thttps://example.com/ a@example.com 03-1234-5678 ─═ ｶﾞｲﾄﾞ é안𩸽 ¡⊕ <SP>"


def checksums(encoder: SWEEncoder, config: dict[str, Any], exported: bytes) -> dict[str, str]:
    """What lets a later load see at once that tokenizer.json still belongs to the vocabulary and the settings."""
    settings = json.dumps([bool(config.get("do_clean_text")), sorted(_added_contents(config).items())])
    return {
        "vocabulary": encoder.checksum,
        "settings": hashlib.sha256(settings.encode()).hexdigest(),
        TOKENIZER_FILE: hashlib.sha256(exported).hexdigest(),
    }


def _added_contents(config: dict[str, Any]) -> dict[int, str]:
    return {int(id_): content_of(token) for id_, token in config["added_tokens_decoder"].items()}


def check(encoder: SWEEncoder, config: dict[str, Any], exported: bytes, path: Path) -> None:
    """Refuse a tokenizer.json, with the content `exported`, that gives other ids."""
    if config.get("swe_checksums") == checksums(encoder, config, exported):
        return
    # Something was edited, or only laid out anew, so compare what the files do.
    if difference := _difference(path, encoder, config):
        raise ValueError(
            f"{path} and {encoder.vocabulary.source} disagree: {difference}. Restore the files that were saved "
            f"together; or, if {VOCAB_FILE} and {EMOJI_FILE} are right, delete {path.name}, load the folder and save it"
        )


def _difference(path: Path, encoder: SWEEncoder, config: dict[str, Any]) -> str | None:
    from tokenizers import Tokenizer

    try:
        backend = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises nothing narrower
        return f"{path.name} cannot be read ({error})"
    vocabulary = encoder.vocabulary
    if (size := backend.get_vocab_size(with_added_tokens=False)) != len(vocabulary):
        return f"they have {size} and {len(vocabulary)} ids"
    for id_, token in enumerate(vocabulary.tokens):
        if backend.id_to_token(id_) != token:
            return f"id {id_} is {backend.id_to_token(id_)!r} in one and {token!r} in the other"
    recorded = config.get("swe_checksums")
    if isinstance(recorded, dict) and recorded.get("vocabulary") != encoder.checksum:
        return f"{VOCAB_FILE} or {EMOJI_FILE} has changed since {path.name} was made from them"
    controls = {id_: token for token, id_ in vocabulary.control_ids.items()}
    exported = {id_: token.content for id_, token in backend.get_added_tokens_decoder().items()}
    if odd := (controls | exported).items() ^ (controls | _added_contents(config)).items():
        id_, token = min(odd)
        return f"only one of {path.name} and {CONFIG_FILE} gives {token!r:.60} the id {id_}"
    if "style" not in config and backend.num_special_tokens_to_add(is_pair=False):
        return f"{path.name} adds special tokens to a text, and {CONFIG_FILE} has no style that says so"

    backend.no_padding()
    backend.no_truncation()
    backend.encode_special_tokens = True
    cut_out = [token.content for token in backend.get_added_tokens_decoder().values() if not token.special]
    samples = [_PROBE, *encoder.emoji.tags, *(name for name in vocabulary.ids if name not in vocabulary.bracketed)]
    samples = [sample for sample in samples if not any(token in sample for token in cut_out)]
    texts = ["\n".join(samples[start : start + 50]) for start in range(0, len(samples), 50)]
    expected = encoder.encode_batch(texts, clean=bool(config.get("do_clean_text")), split_special_tokens=True)
    for text, ids, found in zip(texts, expected, backend.encode_batch(texts, add_special_tokens=False), strict=True):
        if found.ids != ids:
            return f"they give different ids for {text!r:.80}"
    return None
