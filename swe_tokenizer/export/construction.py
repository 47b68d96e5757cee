"""What the export asks of the construction for one rule set, and what it gets back."""

from collections.abc import Iterable
from typing import NamedTuple

from ..vocabulary import Vocabulary
from ..vocabulary.names import TokenNames
from .components import Component


class ExportOptions(NamedTuple):
    clean: bool
    for_js: bool
    names: TokenNames

    def renamed(self, vocabulary: Vocabulary, tokens: Iterable[str]) -> dict[str, str]:
        """Return token -> name, for those of the vocabulary's `tokens` that the file is to name otherwise."""
        names = {token: self.names.tokens[vocabulary.token_ids[token]] for token in tokens}
        return {token: name for token, name in names.items() if name != token}


class Construction(NamedTuple):
    """The parts of the file that differ between rule sets. The model after them only looks up whole tokens."""

    normalizers: list[Component]
    pre_tokenizer: Component
    decoders: list[Component]  # they work on one token at a time, before bytes are joined
    marks: tuple[str, ...]  # what those decoders rewrite or remove wherever it stands within a token
