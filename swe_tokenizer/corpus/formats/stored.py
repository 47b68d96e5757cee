"""Read an encoded corpus back."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...added.table import AddedTokens
from ...basics.files import StrPath
from ...vocabulary.normalization import Normalization
from ..faults import shown
from ..stock import StockTokenizer
from ..tokenizer import AnyTokenizer, CorpusTokenizer, corpus_tokenizer
from .ids import Ids, stored_type
from .manifest import manifest_path, read_manifest
from .output import format_of, module_for, output_path


def read_corpus(path: StrPath, encoder: "AnyTokenizer | None" = None) -> Iterator[NDArray[np.int32]]:
    """Yield the ids of each document in a .bin, .parquet or .npz corpus, to see what a model will be trained on.

    >>> from pathlib import Path
    >>> from swe_tokenizer import SWEEncoder
    >>> from swe_tokenizer.corpus import encode_corpus
    >>> _ = Path("weather.jsonl").write_text('{"text": "晴れ"}\\n{"text": "雨"}', encoding="utf-8")
    >>> encoder = SWEEncoder.bundled("swe-8k")
    >>> _ = encode_corpus("weather.jsonl", "weather.bin", encoder)
    >>> [encoder.decode(ids) for ids in read_corpus("weather.bin", encoder)]
    ['晴れ<|endoftext|>', '雨<|endoftext|>']

    With `encoder`, which is as for `encode_corpus`, a corpus made with another is refused at once. A corpus without
    a manifest, such as the original command's, needs `encoder` and is taken on trust. Otherwise the ids are checked
    against the manifest, so damage raises ValueError after the last document at the latest.

    An .npz file does not record where documents end, so there every end token ends one.
    """
    tokenizer = None if encoder is None else corpus_tokenizer(encoder)
    path = output_path(path)
    module = module_for(path)
    path.stat()
    manifest = read_manifest(path)
    if manifest:
        size, end_id = manifest["vocabulary"]["size"], manifest["end_id"]
        if tokenizer:
            _check_same_tokenizer(path, manifest, tokenizer)
    elif tokenizer:
        size, end_id = tokenizer.size, tokenizer.end_id
    else:
        raise ValueError(f"{shown(manifest_path(path))} is missing; restore it, or give the corpus's encoder")
    return _checked(path, module.read(path, end_id), size, manifest)


def tokenizer_that_counts(
    tokenizer: CorpusTokenizer | StockTokenizer, manifest: dict[str, Any]
) -> CorpusTokenizer | StockTokenizer:
    """The tokenizer as the corpus had it, where the difference does not change what an id means.

    That is so for the settings that fold, and for added tokens if the vocabulary alone made the corpus.
    """
    if isinstance(tokenizer, StockTokenizer):
        return tokenizer
    made_with = manifest["vocabulary"]
    normalization = Normalization(*(bool(made_with.get(name)) for name in Normalization._fields))
    encoder = tokenizer.encoder.with_normalization(normalization)
    if "added_tokens" not in made_with:
        return corpus_tokenizer(encoder)
    added = AddedTokens(encoder, tokenizer.added.token_strings, tokenizer.added.by_content.values())
    return CorpusTokenizer(added, tokenizer.cleans, tokenizer.lowercases)


def _check_same_tokenizer(path: Path, manifest: dict[str, Any], tokenizer: CorpusTokenizer | StockTokenizer) -> None:
    tokenizer = tokenizer_that_counts(tokenizer, manifest)
    other, remedy = {
        1: ("another vocabulary or emoji table", "give that one"),
        2: ("another vocabulary, or other added tokens or letter case", "give that tokenizer's folder"),
        3: ("another tokenizer", "give that vocabulary, or that tokenizer's folder"),
    }[manifest["version"]]
    checksum, size = manifest["vocabulary"]["checksum"], manifest["vocabulary"]["size"]
    if checksum != tokenizer.checksum:
        raise ValueError(
            f"{shown(path)} was encoded with {other} ({size} ids, checksum {shown(checksum[:12])}) than this one "
            f"({tokenizer.size} ids, {tokenizer.checksum[:12]}); {remedy} with --vocab"
        )


def _checked(
    path: Path, documents: Iterator[Ids], size: int, manifest: dict[str, Any] | None
) -> Iterator[NDArray[np.int32]]:
    dtype = stored_type(manifest["dtype"] if manifest else "int32")
    count = tokens = crc = 0
    try:
        for count, ids in enumerate(documents, 1):
            if len(ids) and not 0 <= ids.min() <= ids.max() < size:
                raise ValueError(f"document {count} has ids outside the vocabulary's {size}")
            if manifest and ids[-1:].tolist() != [manifest["end_id"]]:
                raise ValueError(f"document {count} has no end token")
            tokens += len(ids)
            crc = zlib.crc32(ids.astype(dtype).data, crc)
            yield ids.astype(np.int32)
        if manifest and (
            (tokens, crc) != (manifest["tokens"], manifest["crc32"])
            or (count != manifest["documents"] and format_of(path) != "npz")
        ):
            raise ValueError("its ids are not those that its manifest records")
    except ValueError as error:
        raise ValueError(
            f"{shown(path)}: {shown(str(error))}; copy the corpus's files again, or encode it anew"
        ) from None
