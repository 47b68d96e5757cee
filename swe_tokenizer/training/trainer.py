"""From a corpus to a vocabulary under the bundled rules."""

import math
import operator
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path

from tqdm import tqdm

from ..basics.files import StrPath, staged_folder
from ..encoder import SWEEncoder
from ..saved.layout import CONFIG_FILE, EMOJI_FILE, VOCAB_FILE
from ..vocabulary import Vocabulary
from ..vocabulary.emoji import EmojiTable
from .characters import FIXED_ROWS, KANA, Characters
from .counting import Source, count_corpus
from .selection import STANDARD_FROM, STEPS, Candidates


def train_vocabulary(
    corpus: Iterable[str] | Mapping[str, Source],
    size: int = 32000,
    *,
    weights: Mapping[str, float] | None = None,
    single_characters: bool = False,
    output: StrPath | None = None,
    force: bool = False,
    progress: bool = True,
) -> SWEEncoder:
    """Train a vocabulary of exactly `size` rows and return its encoder. The same input gives the same rows.

    - `corpus`: texts, which are read once, or a mapping from names to several sources. A source is texts, or a
      mapping from words to their counts. Its share of the result follows the square root of its size.
    - `weights`: multiplies the shares of the named sources. The default is 1, and 0 leaves a source out.
    - `single_characters`: make no piece longer than one character.
    - `output`: a folder to write vocab.txt and emoji.json in, or a .txt file to write emoji.json beside.
      Existing files are replaced only with `force`.
    - `progress`: show progress on standard error.

    Raises ValueError for a corpus that is empty or has no kana, and for a size that is too small or that the corpus
    cannot fill. A variant folds only if its standard form gets a row; otherwise both are kept, as bytes.
    """
    sources = _named_sources(corpus)
    shares = _checked_weights(weights or {}, sources)
    table = Characters.load()
    _check_size(size, smallest=len(FIXED_ROWS) + len(table.core))
    if output is not None:
        _check_output(Path(output), table.emoji, force)

    with tqdm(desc="Counting", unit=" characters", unit_scale=True, disable=not progress) as bar:
        counts = count_corpus(sources, shares, table, bar.update)
    if not any(map(KANA.match, counts.characters)):
        raise ValueError(
            "the corpus has no Japanese: not one hiragana or katakana was found. Give it Japanese text, "
            "and check that the right field is read in the right encoding"
        )
    with tqdm(desc="Choosing", total=STEPS, unit=" steps", disable=not progress) as bar:
        candidates = Candidates(counts, table, single_characters=single_characters)
        if size > (largest := len(FIXED_ROWS) + len(candidates)):
            raise ValueError(
                f"the corpus cannot fill {size} rows; give it more text, or ask for a size of at most {largest}"
            )
        pieces = candidates.choose(size - len(FIXED_ROWS), size >= STANDARD_FROM, bar.update)

    encoder = SWEEncoder(Vocabulary(table.rows(pieces)), table.emoji)
    if output is not None:
        _check_output(Path(output), table.emoji, force)  # again, because training takes minutes
        vocab_file = _vocabulary_file(Path(output))
        with staged_folder(vocab_file.parent) as stage:
            (stage / vocab_file.name).write_bytes(encoder.vocabulary.text.encode())
            if not _holds(vocab_file.with_name(EMOJI_FILE), table.emoji):
                (stage / EMOJI_FILE).write_bytes(table.emoji.text.encode())
    return encoder


def _named_sources(corpus: Iterable[str] | Mapping[str, Source]) -> dict[str, Source]:
    sources: dict[str, Source] = dict(corpus) if isinstance(corpus, Mapping) else {"the corpus": corpus}
    if not sources:
        raise ValueError("the corpus is empty; give it at least one source of Japanese text")
    for name, source in sources.items():
        if isinstance(source, str | bytes) or not isinstance(source, Iterable):
            raise TypeError(
                f"{name} must be an iterable of texts, not the one {type(source).__name__} {source!r:.60}; "
                "put a text in a list, and read files with swe_tokenizer.corpus.read_texts"
            )
    return sources


def _checked_weights(weights: Mapping[str, float], sources: Mapping[str, Source]) -> dict[str, float]:
    for name, weight in weights.items():
        if name not in sources:
            raise ValueError(f"a weight is given for {name!r}, but the sources are {', '.join(map(repr, sources))}")
        if not isinstance(weight, Real) or not 0 <= weight < math.inf:
            raise ValueError(f"the weight of {name!r} must be a finite number from 0 up, not {weight!r:.60}")
    checked = {name: float(weights.get(name, 1)) for name in sources}
    if not any(checked.values()):
        raise ValueError("every source has the weight 0; give at least one a positive weight")
    return checked


def _check_size(size: int, smallest: int) -> None:
    if not hasattr(size, "__index__"):
        raise TypeError(f"size must be a whole number of rows, not {size!r:.60}")
    if operator.index(size) < smallest:
        raise ValueError(
            f"a size of {size} is too small: control tokens, tags, bytes, ASCII, kana and common symbols need "
            f"{smallest} rows. Ask for at least that, or at least {STANDARD_FROM} to keep all the Jōyō kanji"
        )


def _vocabulary_file(output: Path) -> Path:
    return output if output.suffix.lower() == ".txt" and not output.is_dir() else output / VOCAB_FILE


def _holds(path: Path, emoji: EmojiTable) -> bool:
    try:
        return EmojiTable.read(path).text == emoji.text
    except (OSError, ValueError):
        return False


def _check_output(output: Path, emoji: EmojiTable, force: bool) -> None:
    """Refuse an output that could not be written, or that would replace or contradict what is there."""
    vocab_file = _vocabulary_file(output)
    existing = next(folder for folder in vocab_file.absolute().parents if os.path.lexists(folder))
    if not existing.is_dir():
        raise NotADirectoryError(f"{existing}: this is a file; the output is a folder, or a file named *.txt")
    if not os.access(existing, os.W_OK):
        raise PermissionError(f"{existing}: this folder cannot be written to; choose another output")
    if vocab_file.name == VOCAB_FILE and vocab_file.with_name(CONFIG_FILE).exists():
        raise FileExistsError(
            f"{vocab_file.parent}: a saved tokenizer is here, and its other files would keep the old ids; "
            "choose another output"
        )
    emoji_file = vocab_file.with_name(EMOJI_FILE)
    for path in [vocab_file] if _holds(emoji_file, emoji) else [vocab_file, emoji_file]:
        if path.is_dir():
            raise IsADirectoryError(f"{path}: a folder stands where this file belongs; choose another output")
        if os.path.lexists(path) and not force:
            raise FileExistsError(f"{path} exists; choose another output, or replace it with --force (force=True)")
