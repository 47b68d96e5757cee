"""Checking that a folder's tokenizer.json gives the ids of its vocabulary and settings. Many programs read only it."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any, TypedDict

from ..added.table import content_of
from ..encoder import SWEEncoder
from ..vocabulary.names import DEFAULT_TOKEN_STRINGS, token_names
from . import recovery
from .layout import CONFIG_FILE, EMOJI_FILE, TOKENIZER_FILE, VOCAB_FILE
from .settings import LATER_SETTINGS, read_config

_PROBE = "今日は ABC 2024年1月15日、1,000円。\r\n\thttps://example.com/ a@example.com 03-1234-5678 ─═ ｶﾞｲﾄﾞ é안𩸽 ¡⊕ <SP>"
_SPELLINGS_PROBE = "ＡＢＣ㈱慶應"


def checksums(encoder: SWEEncoder, config: dict[str, Any], exported: bytes) -> dict[str, str]:
    """What lets a later load see at once that tokenizer.json still belongs to the vocabulary and the settings."""
    newer = [[name, config[name]] for name in LATER_SETTINGS if name in config]
    settings = json.dumps([bool(config.get("do_clean_text")), sorted(_added_contents(config).items()), *newer])
    return {
        "vocabulary": encoder.vocabulary_checksum,
        "settings": hashlib.sha256(settings.encode()).hexdigest(),
        TOKENIZER_FILE: hashlib.sha256(exported).hexdigest(),
    }


def _added_contents(config: dict[str, Any]) -> dict[int, str]:
    return {int(id_): content_of(token) for id_, token in config["added_tokens_decoder"].items()}


def check(encoder: SWEEncoder, config: dict[str, Any], exported: bytes, path: Path) -> None:
    """Refuse a tokenizer.json, with the content `exported`, that gives other ids."""
    difference = None
    if config.get("swe_checksums") != checksums(encoder, config, exported):
        # Something was edited, or only laid out anew, so compare what the files do.
        try:
            difference = _difference(path, encoder, config)
        except ValueError as error:  # the vocabulary cannot do what the settings ask
            difference = str(error)
        except BaseException as error:
            if not _is_library_refusal(error):
                raise
            difference = f"{path.name} cannot be read ({error})"
    if difference := difference or _flag_difference(_outline(exported, path), config):
        message = f"{path} and {encoder.vocabulary.source} disagree: {difference}. {_remedy(path.parent)}"
        is_other_vocabulary = config.get("swe_checksums", {}).get("vocabulary") != encoder.vocabulary_checksum
        raise ValueError(message + recovery.leftover_advice(config) if is_other_vocabulary else message)
    for token in config["added_tokens_decoder"].values():
        if isinstance(token, dict) and token.get("normalized"):
            warnings.warn(
                f"{path}: the stock class added {token['content']!r:.60}, and looks for it after normalizing and after "
                "the other added tokens. Here it is found as typed, so a variant spelling of it, or an overlap with "
                "another added token, gets other ids. Save the folder with this package to make all classes agree",
                stacklevel=2,
            )
            break


def check_frame(post_processor: dict[str, Any], exported: bytes, folder: Path) -> None:
    """Refuse a tokenizer.json that puts other tokens around a text than the settings' `post_processor` does."""
    path = folder / TOKENIZER_FILE
    try:
        found = _frames(_outline(exported, path).get("post_processor"))
    except BaseException as error:
        if not _is_library_refusal(error):
            raise
        raise ValueError(f"{path} cannot be read ({error}). {_remedy(path.parent)}") from None
    for what, expected in _frames(post_processor).items():
        if found[what] != expected:
            raise ValueError(
                f"{folder}: {what} becomes {found[what]} by {TOKENIZER_FILE}, but {expected} by {CONFIG_FILE}. "
                f"{_remedy(folder)}. Given an argument such as add_eos_token, from_pretrained follows the settings"
            )


def _remedy(folder: Path) -> str:
    restore = "Restore the files that were saved together"
    if "added_tokens_decoder" not in read_config(folder / CONFIG_FILE):  # as the stock class of transformers 5 saves
        return f"{restore}. Do not delete {TOKENIZER_FILE}, because no other file lists the added tokens"
    return f"{restore}; or, if the other files are right, delete {TOKENIZER_FILE}, load the folder and save it"


def _frames(post_processor: dict[str, Any] | None) -> dict[str, list[str]]:
    """Run a post-processor of any kind on texts of one token each."""
    from tokenizers import Tokenizer

    model = {"type": "WordLevel", "vocab": {"the text": 0, "the second text": 1}, "unk_token": "the text"}
    probe = Tokenizer.from_str(json.dumps({"model": model, "post_processor": post_processor}))
    return {"a text": probe.encode("the text").tokens, "a pair": probe.encode("the text", "the second text").tokens}


def _is_library_refusal(error: BaseException) -> bool:
    """On a damaged file the tokenizers library raises a bare Exception, or panics."""
    return type(error).__name__ in ("Exception", "PanicException")


class _Outline(TypedDict, total=False):
    """The small parts of a tokenizer.json. Reading only these takes a millisecond."""

    added_tokens: list[dict[str, Any]]
    post_processor: dict[str, Any] | None


def _outline(exported: bytes, path: Path) -> _Outline:
    import msgspec

    try:
        return msgspec.json.decode(exported, type=_Outline)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} cannot be read ({error}). {_remedy(path.parent)}") from None


def _flag_difference(outline: _Outline, config: dict[str, Any]) -> str | None:
    exported = {token["id"]: token for token in outline.get("added_tokens", ())}
    for id_, token in config["added_tokens_decoder"].items():
        if isinstance(token, dict) and int(id_) in exported:
            for flag in ("special", "lstrip", "rstrip", "single_word"):
                if token.get(flag, False) != exported[int(id_)][flag]:
                    return f"only one of {TOKENIZER_FILE} and {CONFIG_FILE} sets {flag} for {token['content']!r:.60}"
    return None


def _difference(path: Path, encoder: SWEEncoder, config: dict[str, Any]) -> str | None:
    from tokenizers import Tokenizer

    backend = Tokenizer.from_file(str(path))
    vocabulary = encoder.vocabulary
    if (size := backend.get_vocab_size(with_added_tokens=False)) != len(vocabulary):
        return f"they have {size} and {len(vocabulary)} ids"
    added = {content: id_ for id_, content in _added_contents(config).items()}
    names = token_names(vocabulary, encoder.emoji, config.get("token_strings", DEFAULT_TOKEN_STRINGS), added)
    for id_, token in enumerate(names.tokens):
        if backend.id_to_token(id_) != token:
            return f"id {id_} is {backend.id_to_token(id_)!r} in one and {token!r} in the other"
    recorded = config.get("swe_checksums")
    if isinstance(recorded, dict) and recorded.get("vocabulary") != encoder.vocabulary_checksum:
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
    samples = [
        _PROBE,
        _SPELLINGS_PROBE,
        *encoder.emoji.tags,
        *(name for name in vocabulary.ids if name not in vocabulary.bracketed),
    ]
    samples = [sample for sample in samples if not any(token in sample for token in cut_out)]
    separator = next((char for char in "\n \t、" if not any(char in token for token in cut_out)), "")
    texts = [separator.join(samples[start : start + 50]) for start in range(0, len(samples), 50)]
    as_matched = list(map(encoder.normalization.lowercased, texts)) if config.get("do_lower_case") else texts
    expected = encoder.encode_batch(as_matched, clean=bool(config.get("do_clean_text")), split_special_tokens=True)
    for text, ids, found in zip(texts, expected, backend.encode_batch(texts, add_special_tokens=False), strict=True):
        if found.ids != ids:
            return f"they give different ids for {text!r:.80}"
    return None
