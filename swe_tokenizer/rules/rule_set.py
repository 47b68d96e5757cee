"""What every rule set says about itself. docs/rules.md explains the rules, and docs/developing.md how to add a set."""

import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NoReturn, Protocol

from .cleaning.alphabets import Alphabet
from .edits import Draft, Finder
from .tags import BYTE_TAGS, TAG_TEXTS, is_tag
from .unicode import Ranges

MAX_SPELLING = 64

_STRAY_SPACE = re.compile(r"(?:^|,)[ \t]|[ \t](?:,|$)")


class Entries(Protocol):
    """As much of a `Vocabulary` as a rule set reads and checks."""

    source: str
    entries: tuple[str, ...]
    spellings: list[list[str]]
    ids: dict[str, int]
    bracketed: dict[str, int]
    control_ids: dict[str, int]

    def fail(self, id_: int, problem: str) -> NoReturn: ...


class RuleSet(ABC):
    """How text is rewritten and matched, and what a vocabulary file must be like for that. It never changes."""

    name: str
    description: str  # for people, as a card shows it

    uses_emoji_table = True
    lowest_folder_version = 1  # of a saved folder, so that a release which would misread it refuses it
    can_be_extended = False  # whether the trainer can append pieces that then match

    # Rewriting
    rewrites: Mapping[str, str] = {}  # a character -> the tag or character that replaces it; CRLF counts as one CR
    compositions: Mapping[str, str] = {}  # a kana and a mark -> one character
    selectors: Ranges = ()  # dropped after a character of `selector_bases`
    selector_bases: Ranges = ()
    keys_in_order = False  # emoji keys go one by one, as written; otherwise they are folded, and the longest wins
    cleaning_tags: Sequence[str] = ()  # in the order of their rewrites
    cleaning_alphabet = Alphabet()
    narrowing: Mapping[int, int] = {}  # what cleaning does first
    more_date_tails = ""  # further endings of a date, in the original author's pattern
    transformers_prices = False  # prices are found as transformers' SWE classes find them

    # Matching
    has_variants = True  # an entry may list several spellings
    max_piece: int  # characters in the longest spelling that can match, tags aside
    longest_wins: bool  # otherwise the smallest id wins
    is_closed_under_prefixes = False  # every prefix of a piece must be a piece
    reads_typed_tags = False  # a typed "<SP>" is the tag, not four characters
    controls_end_pieces = False  # control tokens are cut out first, so no piece reaches into one
    unmatched: Collection[str] = ()  # spellings that never match, though they have an entry
    fallbacks: tuple[
        tuple[int, int, str], ...
    ] = ()  # first and last code point -> the tag for a character with no entry

    # Decoding
    tag_texts: Mapping[str, str] = TAG_TEXTS
    space_sign: str | None = None  # what stands for a space in token strings

    @property
    def loses_text(self) -> bool:
        """Whether some text decodes as another."""
        return bool(self.rewrites or self.compositions or self.selectors or self.fallbacks or self.uses_emoji_table)

    def read_spellings(self, file: Entries) -> list[list[str]]:
        """Return the spellings of each entry. Of `file`, only the entries are ready."""
        _report_stray_spaces(file)
        return [[entry] if entry == "," or not self.has_variants else entry.split(",") for entry in file.entries]

    def is_tag(self, spelling: str) -> bool:
        """Whether a spelling is a name, and so never matches as a piece."""
        return is_tag(spelling)

    def token_string(self, spelling: str) -> str:
        """The name that the tokenizer classes and tokenizer.json give to a spelling."""
        return spelling.replace(" ", self.space_sign) if self.space_sign else spelling

    def needed_entries(self) -> list[str]:
        """The entries without which some text would have no ids."""
        written = filter(is_tag, self.rewrites.values())
        return [*BYTE_TAGS[:255], *written, *(tag for _, _, tag in self.fallbacks)]

    def check_entries(self, file: Entries) -> dict[str, str]:
        """Refuse entries that these rules cannot honour. Return variant -> standard form, for what is folded first."""
        return {}

    def appended_ids(self, file: Entries) -> range:
        """The entries that were added to a finished vocabulary. The encoder tries each, to see that it can match."""
        return range(0)

    def key_problem(self, key: str, folded: str, keys: Collection[str], controls: Collection[str]) -> str | None:
        """Say why an emoji key, which is matched as `folded`, cannot be used beside these keys and control tokens."""
        return None

    def clean(self, draft: Draft, write: Callable[[str], str] = str) -> Draft:
        """Replace everything that cleaning finds by `write(tag)`, in time linear in the text."""
        finders = self.cleaning_finders()
        if self.narrowing:
            draft = Draft(draft.text.translate(self.narrowing), draft.starts)
        for tag in self.cleaning_tags:
            draft = draft.replace(finders[tag](draft.text), write(tag))
        return draft

    @abstractmethod
    def cleaning_finders(self) -> Mapping[str, Finder]:
        """Return what finds the text of each cleaning tag, or raise ValueError if these rules cannot clean."""


def _report_stray_spaces(file: Entries) -> None:
    """Spaces are tags by the time of matching. The original script loads such a piece, so only a tag is refused."""
    text = "".join(file.entries)
    if " " not in text and "\t" not in text:
        return
    stray = [(id_, entry) for id_, entry in enumerate(file.entries) if _STRAY_SPACE.search(entry)]
    for id_, entry in stray:
        if is_tag(tag := entry.strip()) and tag.endswith(">"):
            file.fail(id_, f"{entry!r:.60} has a space or tab beside the tag; remove it")
    if stray:
        id_, entry = stray[0]
        message = f"{file.source}, line {id_ + 1}: {entry!r:.60} has a stray space or tab, so it may never match"
        warnings.warn(message, stacklevel=2)
