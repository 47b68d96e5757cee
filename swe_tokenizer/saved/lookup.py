"""What `--vocab` means: a bundled or published name, a vocabulary file, or a saved folder."""

import re
from pathlib import Path

from ..basics.files import StrPath
from ..encoder import SWEEncoder
from ..vocabulary import Vocabulary, catalog
from .folder import SavedFolder
from .layout import EMOJI_FILE, VOCAB_FILE

SENTENCEPIECE_SUFFIXES = (".model", ".spm")

_JSON_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"[^"\n]+"\s*:')


def is_folder(source: StrPath) -> bool:
    """A name wins over a path; "./name" is a path."""
    return source not in catalog.BUNDLED + catalog.PUBLISHED and Path(source).is_dir()


def locate(source: StrPath, emoji: StrPath | None = None) -> tuple[Path, Path]:
    """Return the vocabulary file and the emoji file. A lossless vocabulary's emoji file need not exist."""
    path = Path(source)
    if source in catalog.BUNDLED:
        vocab_file, emoji_file = catalog.bundled_files(str(source))
    elif source in catalog.PUBLISHED:
        vocab_file, emoji_file = catalog.published_files(str(source))
    elif path.is_dir():
        vocab_file, emoji_file = path / VOCAB_FILE, path / EMOJI_FILE
    elif path.exists():
        if path.is_file():  # A pipe can be read only once.
            _refuse_other_kinds(path)
        vocab_file, emoji_file = path, path.with_name(EMOJI_FILE)
        if emoji is None and not emoji_file.exists() and Vocabulary.read(path).rules.uses_emoji_table:
            raise FileNotFoundError(f"{emoji_file}: no emoji file beside the vocabulary; name one with --emoji")
    else:
        raise FileNotFoundError(
            f"{source}: no such vocabulary. Give a vocabulary file, a saved folder, or one of these names: "
            + ", ".join(catalog.BUNDLED + catalog.PUBLISHED)
        )
    return vocab_file, emoji_file if emoji is None else Path(emoji)


def load_source(source: StrPath, emoji: StrPath | None = None) -> SavedFolder:
    """Return a saved folder with its settings, or a vocabulary with none."""
    if is_folder(source):
        return SavedFolder.read(Path(source), {} if emoji is None else {"emoji_file": emoji})
    return SavedFolder(SWEEncoder.from_files(*locate(source, emoji)))


def load_encoder(source: StrPath, emoji: StrPath | None = None) -> SWEEncoder:
    """Return the bare encoder, without the added tokens and the settings that a saved folder may have."""
    return load_source(source, emoji).encoder


def _refuse_other_kinds(path: Path) -> None:
    """Name a file that is often taken for a vocabulary. Read as one, it would fail on some detail."""
    with path.open("rb") as file:
        head = file.read(256)
    if _JSON_OBJECT.match(head):
        kind = "a Hugging Face tokenizer's JSON file" if path.name.startswith("tokenizer") else "a JSON file"
    elif head.startswith(b"GGUF"):
        kind = "a GGUF file"
    elif path.suffix in SENTENCEPIECE_SUFFIXES and head.startswith(b"\n"):
        kind = "a sentencepiece model"
    else:
        return
    raise ValueError(
        f"{path} is {kind}, not an SWE vocabulary. If it belongs to a tokenizer that this package saved, give that "
        f"folder, such as {path.parent}. Otherwise give a {VOCAB_FILE}, or a name such as {catalog.DEFAULT}; "
        "`tokenize` and `evaluate` also take other people's tokenizers"
    )
