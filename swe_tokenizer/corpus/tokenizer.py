"""What decides a corpus's ids: an encoder with what a tokenizer adds to it, or a grafted tokenizer."""

import copy
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..added.scan import Added
from ..added.table import AddedTokens
from ..basics.lazy import lazy_attribute
from ..encoder import SWEEncoder
from ..rules import END_TOKEN
from ..saved import SavedFolder, load_source
from ..saved.layout import CONFIG_FILE
from ..saved.lookup import is_folder
from ..saved.model import GRAFT_KEY
from ..saved.settings import read_config
from .stock import StockTokenizer

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

AnyTokenizer: TypeAlias = "SWEEncoder | SavedFolder | PreTrainedTokenizerBase | CorpusTokenizer | StockTokenizer"


@dataclass
class CorpusTokenizer:
    """One of our tokenizers as it was when a run began. This needs no transformers."""

    added: AddedTokens
    cleans: bool = False
    lowercases: bool = False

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

    @property
    def fingerprint(self) -> str:
        """Covers all that decides the ids, for the parts of one run."""
        return self.checksum

    def decode(self, ids: list[int]) -> str:
        return self.added.decode(ids)

    def description(self) -> dict[str, Any]:
        """The `vocabulary` of a manifest."""
        basics = {"checksum": self.checksum, "size": self.size, **self.encoder.normalization.settings}
        return (
            basics if self.is_bare else basics | {"added_tokens": len(self.extra_tokens), "lowercase": self.lowercases}
        )


def corpus_tokenizer(given: AnyTokenizer) -> CorpusTokenizer | StockTokenizer:
    """A copy of what a caller gave, which later changes to that do not reach."""
    if isinstance(given, CorpusTokenizer | StockTokenizer):
        return given
    if isinstance(given, SWEEncoder):
        return CorpusTokenizer(AddedTokens(given))
    if isinstance(given, SavedFolder):
        return CorpusTokenizer(given.added_tokens(), given.cleans, given.lowercases)
    if hasattr(given, "swe_added"):
        return CorpusTokenizer(copy.deepcopy(given.swe_added), given.do_clean_text, given.do_lower_case)
    if hasattr(given, "backend_tokenizer"):
        return StockTokenizer.of(given)
    raise TypeError(
        "encoder must be an SWEEncoder, one of our tokenizers, or a fast one of transformers such as a graft, "
        f"not {type(given).__name__}; use SWEEncoder.bundled(name) or AutoTokenizer.from_pretrained(folder)"
    )


def load_corpus_tokenizer(
    source: str, emoji: str | None, folds: Mapping[str, bool]
) -> CorpusTokenizer | StockTokenizer:
    """What the `--vocab` of `encode` and `decode` names. `folds` replace its `fold_width` and `fold_variants`."""
    config = Path(source, CONFIG_FILE)
    if is_folder(source) and config.is_file() and GRAFT_KEY in read_config(config):
        if emoji is not None or any(folds.values()):
            raise ValueError(
                f"{source} is a grafted tokenizer, which has no emoji file and does not fold; "
                "leave out --emoji, --fold-width and --fold-variants"
            )
        return StockTokenizer.load(Path(source))
    return corpus_tokenizer(load_source(source, emoji).with_settings(folds))
