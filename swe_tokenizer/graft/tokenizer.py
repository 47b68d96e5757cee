"""Grafting on to a tokenizer of transformers, and saving the result so that every loader reads it alike."""

import atexit
import copy
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from transformers import PreTrainedTokenizerBase

from ..basics.files import StrPath, staged_folder
from ..encoder import SWEEncoder
from ..hf.versions import extra_token_settings
from ..saved.classes import STOCK_CLASS
from ..saved.layout import CONFIG_FILE, is_foreign, is_superseded
from ..saved.lookup import is_folder, load_encoder
from ..saved.model import GRAFT_KEY
from ..saved.settings import read_config
from . import GraftError, Host, extended_sentencepiece_file, make_graft

DEFAULT_VOCAB = "swe-lossless-32k"
SENTENCEPIECE_FILE = "tokenizer.model"

_RECORD_VERSION = 1


class GraftRecord(NamedTuple):
    """What a grafted tokenizer remembers of its latest graft. It survives `save_pretrained`."""

    vocabulary_checksum: str
    first_id: int  # the ids below it are the host's
    new_ids: int  # how many

    def stored(self) -> dict[str, Any]:
        """As the tokenizer's settings and its model's config hold it."""
        return {"version": _RECORD_VERSION, **self._asdict()}


def graft_record(tokenizer: Any) -> GraftRecord | None:
    """Return what was grafted on to a tokenizer, or None if nothing was."""
    stored = getattr(tokenizer, "init_kwargs", {}).get(GRAFT_KEY)
    if stored is None:
        return None
    is_whole = isinstance(stored, dict) and stored.keys() >= set(GraftRecord._fields)
    if not is_whole or stored.get("version") != _RECORD_VERSION:
        raise GraftError(
            f"the setting {GRAFT_KEY} in this tokenizer's {CONFIG_FILE} is damaged or from a later release; "
            "restore the file, or upgrade swe-tokenizer"
        )
    return GraftRecord(*(stored[field] for field in GraftRecord._fields))


def holds_graft(source: StrPath) -> bool:
    """Whether `source` is the folder of a grafted tokenizer."""
    file = Path(source, CONFIG_FILE)
    return is_folder(source) and file.is_file() and GRAFT_KEY in read_config(file)


def graft_tokenizer(host: Any, vocab: StrPath | SWEEncoder = DEFAULT_VOCAB) -> Any:
    """Return a copy of `host` that also has a lossless vocabulary's Japanese pieces.

    A model then writes Japanese in far fewer tokens and keeps its other languages, because no id moves and text
    without Japanese characters is cut as before. Chinese shares the kanji, so its ids do change.

    `host` is a tokenizer from `AutoTokenizer`, with byte-level BPE or BPE with byte fallback. `vocab` is a lossless
    vocabulary's name, file, saved folder or encoder. The result has the host's class and needs nothing of this
    package. Give its model rows for the new ids with `transfer_embeddings(model, host, grafted)`, and save it with
    `save_graft`.

    A `ValueError` says why, if the graft cannot be made or fails its own check.

    >>> from transformers import AutoTokenizer
    >>> host = AutoTokenizer.from_pretrained("distilbert/distilgpt2")  # doctest: +SKIP
    >>> grafted = graft_tokenizer(host)  # doctest: +SKIP
    >>> len(host.encode("今日は天気がいい")), len(grafted.encode("今日は天気がいい"))  # doctest: +SKIP
    (11, 4)
    """
    if not isinstance(host, PreTrainedTokenizerBase):
        raise TypeError(
            f"the host must be a tokenizer, not {type(host).__name__}; load it with AutoTokenizer.from_pretrained(name)"
        )
    if not hasattr(host, "backend_tokenizer"):
        raise GraftError(
            f"the host is a {type(host).__name__}, which does not run on the tokenizers library; "
            "load its fast class if it has one, or else switch the model's tokenizer with transfer_embeddings"
        )
    if not isinstance(vocab, str | os.PathLike | SWEEncoder):
        raise TypeError(f"vocab must be a name, a path or an SWEEncoder, such as a swe_encoder, not {vocab!r:.60}")
    encoder = vocab if isinstance(vocab, SWEEncoder) else load_encoder(vocab)
    parsed = Host(host.backend_tokenizer.to_str())
    graft = make_graft(parsed, encoder.vocabulary, is_second=graft_record(host) is not None)

    grafted = copy.deepcopy(host)
    grafted.backend_tokenizer.model = graft.tokenizer.model
    grafted.backend_tokenizer.model.dropout = host.backend_tokenizer.model.dropout
    record = GraftRecord(encoder.checksum, parsed.next_id, len(graft.new_ids))
    grafted.init_kwargs[GRAFT_KEY] = record.stored()
    if file := _sentencepiece_file(host):
        # transformers 4 saves a copy of this file, so it must not stay the host's.
        grafted.vocab_file = _temporary_file(extended_sentencepiece_file(file.read_bytes(), parsed, graft))
    return grafted


def save_graft(tokenizer: Any, folder: StrPath) -> None:
    """Save a grafted tokenizer so that transformers 4.57 and 5, and llama.cpp's converter, all read it rightly.

    The stock `save_pretrained` works too, but that of transformers 5 writes settings that 4.57 cannot load, leaves out
    the `tokenizer.model` that llama.cpp needs for a host such as Llama 2, and leaves an earlier `vocab.json` in place.
    Files of an earlier tokenizer in `folder` are replaced or removed. All others, such as a model's, stay.
    """
    if graft_record(tokenizer) is None:
        raise ValueError("nothing was grafted on to this tokenizer; save what graft_tokenizer returned, not its host")
    earlier = [
        file.relative_to(folder).as_posix() for pattern in ("*", "*/*.jinja") for file in Path(folder).glob(pattern)
    ]
    stale = {name: None for name in earlier if is_foreign(name) or is_superseded(name)}
    with staged_folder(folder, stale, last=CONFIG_FILE) as stage:
        tokenizer.save_pretrained(str(stage))
        if file := _sentencepiece_file(tokenizer):
            shutil.copyfile(file, stage / SENTENCEPIECE_FILE)
        if "merges_file" in tokenizer.vocab_files_names:
            tokenizer.backend_tokenizer.model.save(str(stage))  # vocab.json and merges.txt
        config = _for_every_version(json.loads((stage / CONFIG_FILE).read_bytes()), tokenizer)
        (stage / CONFIG_FILE).write_bytes(json.dumps(config, ensure_ascii=False, indent=2, sort_keys=True).encode())


def _for_every_version(config: dict[str, Any], tokenizer: Any) -> dict[str, Any]:
    """Put tokenizer_config.json back into the form of transformers 4, which 5 reads too."""
    if config["tokenizer_class"] == "TokenizersBackend":
        config["tokenizer_class"] = STOCK_CLASS
    if isinstance(config.get("extra_special_tokens"), list):
        listed = config.pop("extra_special_tokens")
        config |= extra_token_settings(listed, config.pop("model_specific_special_tokens", None) or {})
    config["added_tokens_decoder"] = {
        str(id_): token.__getstate__() for id_, token in tokenizer.added_tokens_decoder.items()
    }
    if tokenizer.backend_tokenizer.model.byte_fallback:
        # Llama's class in transformers 4 puts special tokens around a text by these settings, whatever the file says.
        framed = tokenizer.encode("a", add_special_tokens=True)
        config["add_bos_token"] = framed[0] == tokenizer.bos_token_id
        config["add_eos_token"] = framed[-1] == tokenizer.eos_token_id
        # The space is the default. With True that class ignores tokenizer.json, and with None its slow twin omits it.
        if config.get("add_prefix_space") is not False:
            config.pop("add_prefix_space", None)
        if hasattr(tokenizer, "legacy"):  # it decides whether a space follows each special token
            config["legacy"] = tokenizer.legacy
    return config


def _sentencepiece_file(tokenizer: Any) -> Path | None:
    file = Path(getattr(tokenizer, "vocab_file", None) or "")
    has_fallback = tokenizer.backend_tokenizer.model.byte_fallback
    return file if has_fallback and file.suffix == ".model" and file.is_file() else None


def _temporary_file(content: bytes) -> str:
    folder = tempfile.mkdtemp(prefix="swe-graft-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    file = Path(folder, SENTENCEPIECE_FILE)
    file.write_bytes(content)
    return str(file)
