"""A datatrove pipeline step that encodes each task's documents into a shard."""

import contextlib
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

try:
    from datatrove.io import get_datafolder
    from datatrove.pipeline.base import PipelineStep
except ImportError as error:
    raise ImportError("the pipeline step needs datatrove: run `pip install datatrove`") from error

from .formats.ids import BatchEncoder
from .formats.shards import ShardWriter, shard_name
from .read import blocks
from .tokenizer import AnyTokenizer

__all__ = ["SWEShardWriter"]


class SWEShardWriter(PipelineStep):  # type: ignore[misc]
    """The last step of a pipeline. Join its shards with `merge_shards` or `swe-tokenizer merge`.

    `output_folder` is any folder that datatrove can write to. The other arguments are as for
    `encode_corpus`.
    """

    type = "🔢 - TOKENIZER"
    name = "SWE shard writer"

    def __init__(
        self,
        output_folder: Any,
        encoder: AnyTokenizer,
        *,
        clean: bool | None = None,
        dropout: float = 0.0,
        seed: int = 0,
        split_special_tokens: bool = True,
    ) -> None:
        super().__init__()
        self.output_folder = get_datafolder(output_folder)
        self.encode = BatchEncoder(
            encoder, clean=clean, dropout=dropout, seed=seed, split_special_tokens=split_special_tokens
        )

    def run(self, data: Iterable[Any] | None, rank: int = 0, world_size: int = 1) -> None:
        temporary = f".{shard_name(rank)}.{uuid.uuid4().hex}"
        try:
            with self.output_folder.open(temporary, "wb") as file:
                shard = ShardWriter(file, self.encode.settings, rank, world_size)
                for texts in _grouped(data or ()):
                    with self.track_time(unit="batch"):
                        batch = self.encode(texts)
                        shard.add(batch)
                    self.stat_update("documents", value=len(texts), unit="batch")
                    self.stat_update("tokens", value=len(batch.ids), unit="batch")
                shard.finish()
            self.output_folder.mv(temporary, shard_name(rank))
        except BaseException:
            with contextlib.suppress(OSError):
                self.output_folder.rm(temporary)
            raise


def _grouped(documents: Iterable[Any]) -> Iterator[list[str]]:
    texts: list[str] = []
    size = 0
    for document in documents:
        try:
            size += len(document.text.encode()) + 256
        except (AttributeError, UnicodeEncodeError):
            raise ValueError(
                f"document {document.id!r}: its text is not a string of whole characters; "
                "filter it out in an earlier step"
            ) from None
        texts.append(document.text)
        if size >= blocks.BLOCK_SIZE:
            yield texts
            texts, size = [], 0
    if texts:
        yield texts
