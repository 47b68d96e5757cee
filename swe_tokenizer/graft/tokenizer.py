"""Grafting on to a tokenizer of transformers, and saving the result so that every loader reads it alike."""

import atexit
import copy
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from ..basics.checks import checked_texts, first_characters
from ..basics.collector import collector_paused
from ..basics.files import StrPath, write_files
from ..encoder import SWEEncoder
from ..saved import layout
from ..saved.layout import CONFIG_FILE, TOKENIZER_FILE
from ..saved.lookup import load_encoder
from ..saved.model import GRAFT_KEY
from ..saved.settings import read_config
from .construction import Graft, GraftOptions, make_graft
from .files import FILES_KEY, SENTENCEPIECE_FILE, Files, assembled, grafted_files
from .host import GraftError, Host
from .loading import cuts_alike, loaded_like, made_up_files, names_in, original_files, with_changes, with_class_name
from .record import GraftRecord, graft_record

DEFAULT_VOCAB = "swe-lossless-32k"
MOST_CHARACTERS = 1_000_000  # of the user's texts, to choose the pieces by and to measure on


class Grafted(NamedTuple):
    host: Host
    graft: Graft
    record: GraftRecord
    files: Files


def graft_tokenizer(
    host: PreTrainedTokenizerFast,
    vocab: StrPath | SWEEncoder = DEFAULT_VOCAB,
    *,
    max_new_ids: int | None = None,
    texts: Iterable[str] = (),
    words: Iterable[str] = (),
    keep_chinese: bool | None = None,
) -> PreTrainedTokenizerFast:
    """Return a copy of `host` that also has a lossless vocabulary's Japanese pieces.

    A model then writes Japanese in far fewer tokens and keeps its other languages, because no id moves and text
    without Japanese characters is cut as before. The result has the host's class and needs nothing of this package.
    Teach its model the new ids with `adapt_embeddings`, and save it with `save_graft`.

    >>> from transformers import AutoTokenizer
    >>> host = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    >>> grafted = graft_tokenizer(host, max_new_ids=2000, words=["焼き肉定食"])
    >>> len(grafted) - len(host) <= 2000, len(grafted.encode("焼き肉定食"))
    (True, 1)

    Args:
        host: A tokenizer from `AutoTokenizer`, with byte-level BPE or BPE with byte fallback.
        vocab: A lossless vocabulary's name, file, saved folder or encoder.
        max_new_ids: Keep only the pieces that save most tokens. By default all are added.
        texts: Japanese to count that saving on, of which the first million characters are used. Without it, the
            saving is that in general Japanese.
        words: Japanese words of your own, each to become one token. A warning names any that the host cannot take.
        keep_chinese: Add only pieces that cannot be Chinese, so that Chinese keeps its ids. By default this is done
            if the host has tokens for Chinese words.

    Raises:
        ValueError: The graft cannot be made, or fails its own check.
    """
    if not isinstance(host, PreTrainedTokenizerBase):
        raise TypeError(
            f"the host must be a tokenizer, not {type(host).__name__}; load it with AutoTokenizer.from_pretrained(name)"
        )
    if not isinstance(vocab, str | os.PathLike | SWEEncoder):
        raise TypeError(f"vocab must be a name, a path or an SWEEncoder, such as a swe_encoder, not {vocab!r:.60}")
    options = GraftOptions(
        max_new_ids=max_new_ids,
        texts=first_characters(checked_texts(texts, "texts"), MOST_CHARACTERS),
        words=list(checked_texts(words, "words")),
        keep_chinese=keep_chinese,
    )
    live = parsed_host(host)
    encoder = vocab if isinstance(vocab, SWEEncoder) else load_encoder(vocab)
    done = graft_files(files_of(host), encoder, options, is_second=graft_record(host) is not None)
    if refused := done.graft.refused_words:
        warnings.warn(refusal_of(refused), stacklevel=2)

    grafted = copy.deepcopy(host)
    settings = {"dropout": host.backend_tokenizer.model.dropout}
    if done.graft.tokenizer.model.ignore_merges != done.host.tokenizer.model.ignore_merges:
        settings["ignore_merges"] = False
    ids = done.host.ids | done.graft.new_ids
    grafted.backend_tokenizer.model = live.tokenizer_with(ids, done.graft.merges, **settings).model
    config = json.loads(done.files[CONFIG_FILE])
    grafted.init_kwargs.update({name: config[name] for name in (GRAFT_KEY, FILES_KEY)})
    if SENTENCEPIECE_FILE in done.files:  # transformers 4 saves a copy of this file, so it must not stay the host's
        grafted.vocab_file = _temporary_file(done.files[SENTENCEPIECE_FILE])
    return grafted


def parsed_host(host: PreTrainedTokenizerBase) -> Host:
    if not hasattr(host, "backend_tokenizer"):
        raise GraftError(
            f"the host is a {type(host).__name__}, which does not run on the tokenizers library; "
            "load its fast class if it has one, or else switch the model's tokenizer with transfer_embeddings"
        )
    return Host(host.backend_tokenizer.to_str())


@collector_paused()
def graft_files(files: Files, encoder: SWEEncoder, options: GraftOptions, *, is_second: bool) -> Grafted:
    host = Host(Tokenizer.from_buffer(files[TOKENIZER_FILE]).to_str())
    graft = make_graft(host, encoder.vocabulary, options, is_second=is_second)
    record = GraftRecord(encoder.vocabulary_checksum, host.next_id, len(graft.new_ids))
    return Grafted(host, graft, record, grafted_files(files, host, graft, record))


def refusal_of(words: list[str]) -> str:
    return (
        f"the host cannot take these words as one token: {', '.join(map(repr, words))}. A word must be all Japanese "
        "characters, and the host must not cut it before its merges; add_tokens takes any other"
    )


@collector_paused()
def files_of(tokenizer: PreTrainedTokenizerFast) -> Files:
    """The files that load as this tokenizer: its graft's, or else those that it came from, or else new ones."""
    if FILES_KEY not in tokenizer.init_kwargs:
        return original_files(tokenizer) or made_up_files(tokenizer)
    model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    files = assembled(tokenizer.init_kwargs[FILES_KEY], model["vocab"], model["merges"])
    pristine = loaded_like(tokenizer, files)
    if not cuts_alike(pristine, tokenizer):
        raise GraftError(
            "this tokenizer does not cut text as its graft's files do, so its backend was changed or another version "
            "of transformers saved it; load it from the folder that swe-tokenizer graft or save_graft wrote"
        )
    return with_changes(files, pristine, tokenizer)


def save_graft(tokenizer: PreTrainedTokenizerFast, folder: StrPath) -> None:
    """Save a grafted tokenizer so that transformers 4.57 and 5, and llama.cpp's converter, all read it rightly.

    It writes the files that the graft made, even if the tokenizer was loaded from a trainer's checkpoint. Tokens, roles
    and a chat template that you have set since are written into them. The stock `save_pretrained` may instead lose
    steps, settings and `tokenizer.model`.

    Files in `folder` that loaders would read with or in place of these are renamed. All others stay.
    """
    if graft_record(tokenizer) is None:
        raise ValueError("nothing was grafted on to this tokenizer; save what graft_tokenizer returned, not its host")
    files = files_of(tokenizer)
    if FILES_KEY not in tokenizer.init_kwargs and "added_tokens_decoder" not in json.loads(files[CONFIG_FILE]):
        raise GraftError(
            "release 0.3.0 made this graft, and the stock class has saved it since, which may have lost some of its "
            "files; load the tokenizer from the folder that swe-tokenizer graft or save_graft wrote"
        )

    target = Path(folder)
    if not (target / layout.MODEL_CONFIG_FILE).exists():
        files = with_class_name(files, tokenizer)
    names = names_in(target)
    in_the_way = [
        name for name in names if name not in files and (layout.is_foreign(name) or layout.is_superseded(name))
    ]
    in_the_way += [name for name in names if layout.is_template(name) and not _may_stay(target, name, tokenizer, names)]
    backups = {name: layout.backup_name(name, names) for name in in_the_way}
    copies = {backups[name]: (target / name).read_bytes() for name in backups if name in files}
    write_files(target, files | copies, backups, last=CONFIG_FILE)
    if backups:
        renamed = ", ".join(f"{old} to {new}" for old, new in backups.items())
        warnings.warn(f"{folder} held files of an earlier tokenizer, which were set aside: {renamed}", stacklevel=2)


def _may_stay(folder: Path, name: str, tokenizer: PreTrainedTokenizerFast, names: list[str]) -> bool:
    """A template stays if it is the tokenizer's own, or if that has none and it was written for this graft."""
    if not (templates := tokenizer.chat_template):
        is_same_graft = read_config(folder / CONFIG_FILE).get(GRAFT_KEY) == tokenizer.init_kwargs[GRAFT_KEY]
        return is_same_graft or not any(map(layout.is_vocabulary, names))
    own = templates.values() if isinstance(templates, dict) else [templates]
    return (folder / name).read_text("utf-8", "replace") in own


def _temporary_file(content: bytes) -> str:
    folder = tempfile.mkdtemp(prefix="swe-graft-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    file = Path(folder, SENTENCEPIECE_FILE)
    file.write_bytes(content)
    return str(file)
