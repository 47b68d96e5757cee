"""Where a trained vocabulary goes, and what it must not replace."""

import os
from collections.abc import Callable
from pathlib import Path

from .. import rules
from ..basics.checks import check_local
from ..basics.files import MAX_FILE_BYTES, StrPath, write_files
from ..encoder import SWEEncoder
from ..saved.layout import CONFIG_FILE, EMOJI_FILE, TOKENIZER_FILE, VOCAB_FILE
from ..vocabulary.emoji import EmojiTable

_BYTE_ENTRIES = frozenset(rules.BYTE_TAGS[:255])  # every SWE vocabulary has these lines, and no other text does


def holds_vocabulary(text: str) -> bool:
    return rules.BYTE_TAGS[0] in text and _BYTE_ENTRIES.issubset(text.splitlines())


def is_vocabulary_file(path: Path) -> bool:
    """Whether a file is meant as an SWE vocabulary, even if it would not load."""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES or not os.access(path, os.R_OK):
        return False
    content = path.read_bytes()
    return rules.BYTE_TAGS[0].encode() in content and holds_vocabulary(content.decode(errors="replace"))


def _is_emoji_file(path: Path) -> bool:
    try:
        EmojiTable.read(path)
    except (OSError, ValueError):
        return False
    return True


def is_trainers_file(name: str) -> bool:
    """Whether a file in a corpus's folder is the output of an earlier run: a vocabulary, or its emoji file."""
    path = Path(name)
    if path.name == EMOJI_FILE:
        return _is_emoji_file(path)
    return path.suffix.lower() == ".txt" and is_vocabulary_file(path)


def names_a_file(output: StrPath) -> bool:
    """Whether an output is the vocabulary file itself, and not a folder for it."""
    return Path(output).suffix.lower() == ".txt" and not Path(output).is_dir()


def output_files(output: StrPath) -> tuple[Path, Path]:
    """The vocabulary file and the emoji file that an output stands for."""
    vocab_file = Path(output) if names_a_file(output) else Path(output, VOCAB_FILE)
    return vocab_file, vocab_file.with_name(EMOJI_FILE)


def check_output(output: StrPath, emoji: EmojiTable | None, *, force: bool) -> None:
    """Refuse an output that could not be written, or that would replace or contradict what is there."""
    check_local(output)
    vocab_file, emoji_file = output_files(output)
    existing = next(folder for folder in vocab_file.absolute().parents if os.path.lexists(folder))
    if not existing.is_dir():
        raise NotADirectoryError(f"{existing}: this is a file; the output is a folder, or a file named *.txt")
    if not os.access(existing, os.W_OK):
        raise PermissionError(f"{existing}: this folder cannot be written to; choose another output")
    is_beside_tokenizer = any(vocab_file.with_name(name).exists() for name in (CONFIG_FILE, TOKENIZER_FILE))
    if vocab_file.name == VOCAB_FILE and is_beside_tokenizer:
        raise FileExistsError(
            f"{vocab_file.parent}: a saved tokenizer is here, and its other files would keep the old ids; "
            "choose another output"
        )
    _check_replaceable(vocab_file, is_vocabulary_file, "a vocabulary", force=force)
    if _needs_writing(emoji, emoji_file):
        _check_replaceable(emoji_file, _is_emoji_file, "an emoji table", force=force)


def _check_replaceable(path: Path, is_of_kind: Callable[[Path], bool], kind: str, *, force: bool) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"{path}: a folder stands where this file belongs; choose another output")
    # The texts may have come from any file, by any route, so what counts is the content of the one to be replaced.
    if path.is_file() and path.stat().st_size and not is_of_kind(path):
        raise FileExistsError(
            f"{path} exists and is not {kind}, so it may be your text. Not even --force replaces it; "
            "choose another output, or remove the file"
        )
    if os.path.lexists(path) and not force:
        raise FileExistsError(f"{path} exists; choose another output, or replace it with --force (force=True)")


def write_output(output: StrPath, encoder: SWEEncoder) -> None:
    vocab_file, emoji_file = output_files(output)
    files = {vocab_file.name: encoder.vocabulary.text.encode()}
    if encoder.vocabulary.rules.uses_emoji_table and _needs_writing(encoder.emoji, emoji_file):
        files[emoji_file.name] = encoder.emoji.text.encode()
    write_files(vocab_file.parent, files)


def _needs_writing(emoji: EmojiTable | None, path: Path) -> bool:
    """Vocabularies in one folder share their emoji file."""
    if emoji is None:
        return False
    try:
        return EmojiTable.read(path).text != emoji.text
    except (OSError, ValueError):
        return True
