"""Converting a vocabulary, or the tokenizer of an existing model, into a checked folder that loads anywhere."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from ..basics.checks import check_local
from ..basics.files import StrPath
from ..export import ExportError
from ..export.checking import check_decoding, check_ids, vocabulary_texts
from ..saved.layout import CONFIG_FILE, EMOJI_FILE, TOKENIZER_FILE, VOCAB_FILE
from ..saved.lookup import is_folder, locate
from .to_folder import TARGET_KEY, to_folder
from .tokenizer import SWETokenizer

_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+(?<!\.txt)", re.ASCII)


class Conversion(NamedTuple):
    size: int  # ids, added tokens included
    checked_characters: int  # of the caller's texts


def convert_tokenizer(
    source: StrPath,
    output: StrPath,
    *,
    emoji: StrPath | None = None,
    style: str | None = None,
    clean: bool | None = None,
    fold_width: bool | None = None,
    fold_variants: bool | None = None,
    target: str = "rust",
    token_strings: str | None = None,
    texts: Iterable[str] = (),
    force: bool = False,
) -> Conversion:
    """Write a portable tokenizer folder, after checking its tokenizer.json against the encoder.

    `source` is a vocabulary's name or file, or the folder or Hub id of a tokenizer saved by this package, by
    GPTNeoXJapaneseTokenizer or by GPTSAN's class. A saved tokenizer keeps its ids, special tokens and settings,
    except for those that are given here. The check covers every id, spelling and emoji key, and `texts`.
    If it fails, `ExportError` is raised and nothing is written. `force` replaces a tokenizer in `output`.

    >>> convert_tokenizer("swe-8k", "converted", texts=["今日は晴れ"])
    Conversion(size=8000, checked_characters=5)
    """
    if isinstance(texts, str):
        raise TypeError(f"texts must be a list of texts, not the one str {texts!r:.60}")
    check_local(output)
    tokenizer, source_files = load_tokenizer(
        source,
        emoji,
        style=style,
        do_clean_text=clean,
        token_strings=token_strings,
        fold_width=fold_width,
        fold_variants=fold_variants,
    )
    _check_output(Path(output), source_files, force=force)
    tokenizer.init_kwargs.pop(TARGET_KEY, None)
    if target != "rust":
        tokenizer.init_kwargs[TARGET_KEY] = target
    file = Tokenizer.from_buffer(to_folder(tokenizer, portable=True).files()[TOKENIZER_FILE])

    def encode(text: str) -> list[int]:
        ids: list[int] = tokenizer.encode(text, split_special_tokens=False, verbose=False)
        return ids

    try:
        checked = check_ids(file, encode, texts)
        check_decoding(file, lambda ids: tokenizer.decode(ids, clean_up_tokenization_spaces=False), len(tokenizer))
        check_ids(file, encode, [*vocabulary_texts(tokenizer.swe_encoder), *tokenizer.get_added_vocab()])
    except ExportError as error:
        raise ExportError(f"{source} cannot be exported exactly, so nothing was written: {error}") from None
    tokenizer.save_pretrained(output, portable=True)
    return Conversion(len(tokenizer), checked)


def load_tokenizer(source: StrPath, emoji: StrPath | None, **given: Any) -> tuple[SWETokenizer, list[Path]]:
    """Return the tokenizer that `source` names, and its local files. An option that is None keeps a saved value."""
    options = {name: value for name, value in given.items() if value is not None}
    is_hub_id = isinstance(source, str) and _HUB_ID.fullmatch(source) and not Path(source).exists()
    if not is_folder(source) and not is_hub_id:
        files = locate(source, emoji)
        return SWETokenizer(*files, **options), list(files)
    own_files = [] if is_hub_id else list(Path(source).iterdir())
    if emoji is not None:
        options["emoji_file"] = emoji
        own_files.append(Path(emoji))
    return SWETokenizer.from_pretrained(source, **options), own_files


def _check_output(output: Path, source_files: list[Path], *, force: bool) -> None:
    if output.exists() and not output.is_dir():
        raise NotADirectoryError(f"{output}: this is a file; give a folder to write into")
    for file in source_files if output.exists() else ():
        if any(home.is_dir() and output.samefile(home) for home in (file.parent, file.resolve().parent)):
            raise ValueError(
                f"{output} holds the source's {file.name}, and a source is never changed; give another folder"
            )
    taken = [name for name in (VOCAB_FILE, EMOJI_FILE, TOKENIZER_FILE, CONFIG_FILE) if (output / name).exists()]
    if taken and not force:
        raise FileExistsError(
            f"{output} already has a {taken[0]}; give another folder, or --force to replace its tokenizer"
        )
