"""A grafted tokenizer, or any other fast one of transformers, as a corpus uses it. The tokenizers library runs it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..basics.lazy import lazy_attribute

if TYPE_CHECKING:
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerFast


@dataclass
class StockTokenizer:
    """A copy of a tokenizer's backend, without padding, truncation or dropout."""

    backend: "Tokenizer"
    end_id: int

    @classmethod
    def of(cls, tokenizer: "PreTrainedTokenizerFast") -> Self:
        from tokenizers import Tokenizer, models

        if tokenizer.eos_token_id is None:
            raise ValueError("this tokenizer has no end token to put after each document; set its eos_token")
        backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        backend.no_padding()
        backend.no_truncation()
        if isinstance(backend.model, models.BPE):
            backend.model.dropout = None
        return cls(backend, tokenizer.eos_token_id)

    @classmethod
    def load(cls, folder: Path) -> Self:
        from transformers import AutoTokenizer

        try:
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except Exception as error:  # each class fails in its own way
            raise ValueError(f"transformers could not load the grafted tokenizer in {folder}: {error}") from None
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise ValueError(
                f"{folder} loads as a {type(tokenizer).__name__}, which does not run on the tokenizers library; "
                "load it with PreTrainedTokenizerFast, and pass that to encode_corpus"
            )
        return cls.of(tokenizer)

    @lazy_attribute
    def size(self) -> int:
        return int(max(self.backend.get_vocab().values())) + 1

    @lazy_attribute
    def checksum(self) -> str:
        """Stored in manifests, so it must never change.

        It covers what each id means. The rest of the backend differs between versions of transformers.
        """
        return hashlib.sha256(json.dumps(sorted(self.backend.get_vocab().items())).encode()).hexdigest()

    @property
    def fingerprint(self) -> str:
        """Covers all that decides the ids, for the parts of one run."""
        return hashlib.sha256(f"{self.end_id} {self.backend.to_str()}".encode()).hexdigest()

    def description(self) -> dict[str, Any]:
        """The `vocabulary` of a manifest."""
        return {"checksum": self.checksum, "size": self.size, "library": "tokenizers"}

    def encode(self, text: str, *, split_special_tokens: bool) -> list[int]:
        # One text at a time, because the library's batches start threads, and the workers already fill the cores.
        self.backend.encode_special_tokens = split_special_tokens
        return list(self.backend.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: list[int]) -> str:
        return str(self.backend.decode(ids, skip_special_tokens=False))
