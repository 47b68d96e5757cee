"""What `--vocab` means: a bundled or published name, a vocabulary file, or a saved folder."""

import json
from pathlib import Path
from typing import Any

from . import catalog
from .encoder import SWEEncoder
from .files import StrPath, read_text
from .vocabulary import COMPATS, GPT_NEOX_JAPANESE, GPTSAN_JAPANESE

VOCAB_FILE = "vocab.txt"
EMOJI_FILE = "emoji.json"
CONFIG_FILE = "tokenizer_config.json"

FOLDER_VERSION = 1  # stored in tokenizer_config.json as "swe_format"

_COMPAT_OF_CLASS = {"GPTNeoXJapaneseTokenizer": GPT_NEOX_JAPANESE, "GPTSanJapaneseTokenizer": GPTSAN_JAPANESE}
_COMPAT_OF_MODEL = {"gpt_neox_japanese": GPT_NEOX_JAPANESE, "gptsan-japanese": GPTSAN_JAPANESE}


def read_config(path: StrPath) -> dict[str, Any]:
    """Return the JSON object in a configuration file, or an empty one if there is no such file."""
    if not Path(path).is_file():
        return {}
    text = read_text(path, "configuration file")
    try:
        config = json.loads(text)
        json.dumps(config, ensure_ascii=False).encode()  # an escape can spell a lone surrogate
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path}, line {getattr(error, 'lineno', 1)}: not JSON ({error}); save the folder again"
        ) from None
    if not isinstance(config, dict):
        raise ValueError(f"{path}, line 1: not a JSON object; save the folder again")
    return config


def saved_compat(config: dict[str, Any], model_config: dict[str, Any], source: StrPath) -> str | None:
    """Return the `compat` option that keeps a folder's ids, given its tokenizer's and its model's configuration."""
    if "swe_format" in config:
        if config["swe_format"] != FOLDER_VERSION:
            raise ValueError(
                f"{source}: saved in format {config['swe_format']!r:.20}, but this release reads format "
                f"{FOLDER_VERSION}; upgrade swe-tokenizer"
            )
        compat: str | None = config.get("compat")
        if compat is not None and compat not in COMPATS:
            raise ValueError(f"{source}: unknown compat {compat!r:.60} in {CONFIG_FILE}; upgrade swe-tokenizer")
        return compat
    if class_name := config.get("tokenizer_class") or model_config.get("tokenizer_class"):
        return _COMPAT_OF_CLASS.get(str(class_name))
    return _COMPAT_OF_MODEL.get(str(model_config.get("model_type")))


def locate(source: StrPath, emoji: StrPath | None = None) -> tuple[Path, Path, str | None]:
    """Return the vocabulary file, the emoji file and `compat`. A name wins over a path; "./name" is a path."""
    path, compat = Path(source), None
    if source in catalog.BUNDLED:
        vocab_file, emoji_file = catalog.bundled_files(str(source))
    elif source in catalog.PUBLISHED:
        vocab_file, emoji_file = catalog.published_files(str(source))
    elif path.is_dir():
        vocab_file, emoji_file = path / VOCAB_FILE, path / EMOJI_FILE
        compat = saved_compat(read_config(path / CONFIG_FILE), read_config(path / "config.json"), path)
    elif path.exists():
        vocab_file, emoji_file = path, path.with_name(EMOJI_FILE)
        if emoji is None and not emoji_file.exists():
            raise FileNotFoundError(f"{emoji_file}: no emoji file beside the vocabulary; name one with --emoji")
    else:
        raise FileNotFoundError(
            f"{source}: no such vocabulary. Give a vocabulary file, a saved folder, or one of these names: "
            + ", ".join(catalog.BUNDLED + catalog.PUBLISHED)
        )
    return vocab_file, emoji_file if emoji is None else Path(emoji), compat


def load_encoder(source: StrPath, emoji: StrPath | None = None) -> SWEEncoder:
    vocab_file, emoji_file, compat = locate(source, emoji)
    return SWEEncoder.from_files(vocab_file, emoji_file, compat=compat)
