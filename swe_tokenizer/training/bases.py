"""What `train --extend` names: a vocabulary, or a saved tokenizer that is to keep its settings."""

from collections.abc import Iterator
from pathlib import Path

from .. import rules
from ..basics.files import StrPath
from ..saved import load_source
from ..saved.layout import CONFIG_FILE, MODEL_CONFIG_FILE, VOCAB_FILE
from ..saved.lookup import is_folder
from ..vocabulary import Vocabulary, catalog
from .output import check_output, is_vocabulary_file
from .trainer import CANNOT_EXTEND


class Base:
    """The vocabulary to extend. It is refused if the new entries would take ids that are in use."""

    def __init__(self, source: str) -> None:
        if source in catalog.PUBLISHED:  # say so before downloading it
            raise ValueError(f"{source} {CANNOT_EXTEND}")
        self.source = source
        self.saved = load_source(source)
        self.encoder = self.saved.encoder
        if not self.encoder.vocabulary.rules.can_be_extended:
            raise ValueError(f"{source} {CANNOT_EXTEND}")
        self.is_tokenizer = is_folder(source) and Path(source, CONFIG_FILE).is_file()
        self.control_tokens = self._added_control_tokens()

    def _added_control_tokens(self) -> list[str]:
        """The tokens past the last entry, in order. As the first new entries they keep their ids."""
        added = self.saved.added_tokens()
        tokens = [added.by_id[id_] for id_ in range(added.vocab_size, added.size)]
        for token in tokens:
            if not token.special or not rules.CONTROL_TOKEN.fullmatch(token.content):
                raise ValueError(
                    f"{self.source} has added tokens, and a new entry would take the id {token.id} of "
                    f"{token.content!r}; only special ones such as <|name|> can keep theirs. "
                    f"Extend {Path(self.source, VOCAB_FILE)} instead, add the tokens again to the new tokenizer, "
                    "and let transfer_embeddings move their embeddings"
                )
        return [token.content for token in tokens]

    def as_matched(self, texts: Iterator[str]) -> Iterator[str]:
        """A tokenizer that puts text in lower case would never use a piece with a capital."""
        return map(self.saved.encoder.normalization.lowercased, texts) if self.saved.lowercases else texts

    def check_output(self, folder: StrPath, *, force: bool) -> None:
        """Refuse a folder for the extended tokenizer. `force` replaces an earlier extension, unless it has a model."""
        has_model = Path(folder, MODEL_CONFIG_FILE).exists()
        if force and not has_model and self._is_extended_in(Path(folder, VOCAB_FILE)):
            return
        uses_emoji_table = self.encoder.vocabulary.rules.uses_emoji_table
        check_output(folder, self.encoder.emoji if uses_emoji_table else None, force=force)

    def _is_extended_in(self, vocab_file: Path) -> bool:
        old_entries = self.encoder.vocabulary.entries
        entries = Vocabulary.read(vocab_file).entries if is_vocabulary_file(vocab_file) else ()
        return len(entries) > len(old_entries) and entries[: len(old_entries)] == old_entries
