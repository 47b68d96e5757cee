"""What decides a corpus's ids: an encoder, with what a tokenizer adds to it. This needs no transformers."""

import copy
import hashlib
import json
from dataclasses import dataclass
from typing import Any, Protocol, Self

from ..added.scan import Added
from ..added.table import AddedTokens
from ..basics.lazy import lazy_attribute
from ..encoder import SWEEncoder
from ..rules import END_TOKEN
from ..saved import SavedFolder


class LiveTokenizer(Protocol):
    """An `SWETokenizer` or an `SWETokenizerFast`."""

    @property
    def swe_added(self) -> AddedTokens: ...


AnyTokenizer = SWEEncoder | SavedFolder | LiveTokenizer


@dataclass
class CorpusTokenizer:
    """A tokenizer as it was when a run began."""

    added: AddedTokens
    cleans: bool = False
    lowercases: bool = False

    @classmethod
    def of(cls, given: Any) -> Self:
        if isinstance(given, SWEEncoder):
            return cls(AddedTokens(given))
        if isinstance(given, SavedFolder):
            return cls(given.added_tokens(), given.cleans, given.lowercases)
        if not hasattr(given, "swe_added"):
            raise TypeError(
                f"encoder must be an SWEEncoder, an SWETokenizer or an SWETokenizerFast, not {type(given).__name__}; "
                "use SWEEncoder.bundled(name) or SWETokenizer.from_pretrained(folder)"
            )
        if given.swe_runs_on_backend:
            raise ValueError(
                "this tokenizer was changed through backend_tokenizer, which a corpus cannot follow, so the two would "
                "give other ids; encode the texts by calling the tokenizer, or load it again without that change"
            )
        return cls(copy.deepcopy(given.swe_added), given.do_clean_text, given.do_lower_case)

    @property
    def encoder(self) -> SWEEncoder:
        return self.added.encoder

    @property
    def size(self) -> int:
        return self.added.size

    @property
    def end_id(self) -> int | None:
        token = self.added.by_content.get(END_TOKEN)
        return token.id if token else None

    @lazy_attribute
    def extra_tokens(self) -> list[Added]:
        """The added tokens, without the vocabulary's control tokens unless they have been given other flags."""
        controls = AddedTokens(self.encoder).by_content.values()
        return sorted(set(self.added.by_content.values()) - set(controls))

    @property
    def is_bare(self) -> bool:
        """Whether the encoder alone gives the same ids."""
        return not self.extra_tokens and not self.lowercases

    @lazy_attribute
    def checksum(self) -> str:
        """Stored in manifests, so it must never change. Cleaning is not in it, being an option of each run."""
        if self.is_bare:
            return self.encoder.checksum
        tokens = [
            [token.id, token.content, token.special, token.lstrip, token.rstrip, token.single_word]
            for token in self.extra_tokens
        ]
        return hashlib.sha256(json.dumps([self.encoder.checksum, tokens, self.lowercases]).encode()).hexdigest()

    def description(self) -> dict[str, Any]:
        """The `vocabulary` of a manifest."""
        basics = {"checksum": self.checksum, "size": self.size}
        return (
            basics if self.is_bare else basics | {"added_tokens": len(self.extra_tokens), "lowercase": self.lowercases}
        )
