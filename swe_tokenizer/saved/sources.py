"""What `--vocab` means: a bundled or published name, a vocabulary file, or a saved folder."""

import warnings
from pathlib import Path
from typing import Any

from ..basics.files import StrPath
from ..encoder import SWEEncoder
from ..vocabulary import catalog
from .added import AddedTokens, content_of
from .settings import ROLES, SETTINGS_FILES, read_settings

VOCAB_FILE = "vocab.txt"
EMOJI_FILE = "emoji.json"


def locate(source: StrPath, emoji: StrPath | None = None) -> tuple[Path, Path, str | None]:
    """Return the vocabulary file, the emoji file and `compat`. A name wins over a path; "./name" is a path."""
    path, compat = Path(source), None
    if source in catalog.BUNDLED:
        vocab_file, emoji_file = catalog.bundled_files(str(source))
    elif source in catalog.PUBLISHED:
        vocab_file, emoji_file = catalog.published_files(str(source))
    elif path.is_dir():
        vocab_file, emoji_file = path / VOCAB_FILE, path / EMOJI_FILE
        compat = _folder_settings(path)[1]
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


def _folder_settings(folder: Path) -> tuple[dict[str, Any], str | None]:
    return read_settings({key: folder / name for key, name in SETTINGS_FILES.items()}, folder)


def load_with_settings(source: StrPath, emoji: StrPath | None = None) -> tuple[AddedTokens, bool]:
    """Return the encoder with a saved folder's added tokens, and whether that folder cleans text."""
    vocab_file, emoji_file, compat = locate(source, emoji)
    added = AddedTokens(SWEEncoder.from_files(vocab_file, emoji_file, compat=compat))
    if vocab_file.parent != Path(source):
        return added, False
    settings, _ = _folder_settings(Path(source))
    added.restore(settings["added_tokens_decoder"], {content_of(settings.get(role)) for role in ROLES})
    return added, bool(settings.get("do_clean_text"))


def load_encoder(source: StrPath, emoji: StrPath | None = None, *, cleaning: bool = False) -> SWEEncoder:
    """Return the bare encoder, with a warning if a saved folder's tokenizer would give other ids than it will."""
    added, cleans = load_with_settings(source, emoji)
    ordinary = [token.content for token in added.by_content.values() if not token.special]
    if ordinary:
        warnings.warn(f"{source} has added tokens, such as {ordinary[0]!r}, which are not applied here", stacklevel=2)
    if cleans and not cleaning:
        warnings.warn(f"{source} is set to clean text, but the text is not cleaned here without --clean", stacklevel=2)
    return added.encoder
