"""What `--vocab` means: a bundled or published name, a vocabulary file, or a saved folder."""

import warnings
from pathlib import Path

from ..basics.files import StrPath
from ..encoder import SWEEncoder
from ..vocabulary import Vocabulary, catalog
from .folder import SavedFolder
from .layout import EMOJI_FILE, VOCAB_FILE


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


def load_encoder(source: StrPath, emoji: StrPath | None = None, *, cleaning: bool = False) -> SWEEncoder:
    """Return the bare encoder, with a warning if a saved folder's tokenizer would give other ids than it will."""
    saved = load_source(source, emoji)
    ordinary = [token.content for token in saved.added_tokens().by_content.values() if not token.special]
    if ordinary:
        warnings.warn(f"{source} has added tokens, such as {ordinary[0]!r}, which are not applied here", stacklevel=2)
    if saved.cleans and not cleaning:
        warnings.warn(f"{source} is set to clean text, but the text is not cleaned here without --clean", stacklevel=2)
    if saved.lowercases:
        warnings.warn(f"{source} is set to put text in lower case, which is not done here", stacklevel=2)
    return saved.encoder
