"""What the trainer does for each family of vocabularies, both when it makes a new one and when it extends one."""

import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from .. import rules
from ..encoder import SWEEncoder
from ..rules import lossless
from ..vocabulary import Vocabulary, catalog
from ..vocabulary.emoji import EmojiTable
from . import controls
from .candidates import Candidates
from .characters import Characters, unfolded_characters
from .counting import Counts, Reader
from .segments import ONE_SCRIPT, ONE_SCRIPT_OF_ANY_LENGTH, WORDS
from .selection import SURPLUS, ClosedCandidates, FreeCandidates

# These come first in every trained vocabulary, so their ids are the same in all. [PAD] is 0, as BertConfig assumes.
FIXED_ENTRIES = (
    *rules.control_entries(rules.RULES_ENTRY),
    *rules.TEXT_TAGS,
    *(f"<|emoji{number}|>" for number in range(1, 13)),
    *rules.BYTE_TAGS,
)

# The sizes from which the standard characters are kept whether or not the corpus has them.
STANDARD_FROM = 5000
LOSSLESS_STANDARD_FROM = 8000

LONGEST_LOSSLESS_PIECE = 16  # the rules allow more, but little is gained

# Whitespace and box drawing have tags, and U+01C0 and U+2016 are what the symbol tags decode to. Controls, line
# separators and the BOM would not survive every tool that reads a vocabulary file by lines.
_NO_ROW = re.compile("[\x00-\x20\x7f-\x9f\u01c0\u2016\u2028\u2029\u2500-\u259f\ufeff\ufffd-\uffff]")
# Controls are rare, and U+FFFD is what a cut character decodes to.
_NO_LOSSLESS_ROW = re.compile(f"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f{rules.SPACE_SIGN}\ufffd-\uffff]")

# What every lossless vocabulary has, besides the core characters.
_LOSSLESS_CORE = (
    *(" " * length for length in range(1, LONGEST_LOSSLESS_PIECE + 1)),
    *("\t" * length for length in range(1, 5)),
    *("\n", "\r", "\r\n", "\r\n\r", "\r\n\r\n"),  # line ends are counted as LF, so no corpus would ask for CRLF
    *(f"{number:02}" for number in range(100)),  # so that all numbers are cut alike
    "\ufeff",  # JavaScript's decoder drops it if it arrives as bytes
)


class Plan(ABC):
    """How to read a corpus for a vocabulary of `size` entries, what to choose from, and how to write the choice."""

    reader: Reader
    emoji: EmojiTable | None = None
    first_entries: tuple[str, ...]  # they stand before the trained entries
    required: Collection[str] = ()  # pieces that get a trained entry, whatever the corpus
    old_pieces: Collection[str] = frozenset()  # pieces that have one of the first entries

    def __init__(self, size: int, longest: int, *, single_characters: bool) -> None:
        self.size = size
        self.longest = 1 if single_characters else longest  # characters in a new piece

    @property
    def free_entries(self) -> int:
        """How many entries the corpus decides."""
        return self.size - len(self.first_entries) - len(self.required)

    @abstractmethod
    def candidates(self, counts: Counts) -> Candidates: ...

    def entry(self, piece: str) -> str:
        return piece

    def encoder(self, pieces: list[str]) -> SWEEncoder:
        """The finished vocabulary, given what `Candidates.choose` returned."""
        trained_entries = [self.entry(piece) for piece in pieces if piece not in self.old_pieces]
        return SWEEncoder(Vocabulary([*self.first_entries, *trained_entries]), self.emoji)


class FoldingPlan(Plan):
    """A new vocabulary under the folding rules."""

    emoji: EmojiTable

    def __init__(self, size: int, *, control_tokens: Sequence[str] = (), single_characters: bool = False) -> None:
        super().__init__(size, rules.FOLDING.max_piece, single_characters=single_characters)
        self.first_entries = controls.in_reserved_entries(FIXED_ENTRIES, control_tokens)
        self.emoji = EmojiTable.read(catalog.bundled_folder() / catalog.EMOJI_FILE)
        self._table = table = Characters.load()
        self.required = table.core | table.standard if size >= STANDARD_FROM else table.core
        with_every_fold = self.encoder(sorted(table.core | table.variants.keys()))
        self.reader = Reader(ONE_SCRIPT, with_every_fold.normalize)

    def candidates(self, counts: Counts) -> Candidates:
        characters = _with_entries(counts.characters.keys() | self._table.standard, self.emoji)
        return FreeCandidates(
            counts, characters, kept=self.required, allowed=ONE_SCRIPT.piece, longest=self.longest, limit=None
        )

    def entry(self, piece: str) -> str:
        """The piece with its variants, as in "応,應"."""
        return ",".join([piece, *self._table.variants.get(piece, "")])


class FoldingExtensionPlan(Plan):
    """More entries for a vocabulary under the folding rules. It keeps its folds and its emoji, and gains none."""

    emoji: EmojiTable

    def __init__(
        self, size: int, base: SWEEncoder, *, control_tokens: Sequence[str] = (), single_characters: bool = False
    ) -> None:
        super().__init__(size, rules.EXTENDED.max_piece, single_characters=single_characters)
        self.emoji = base.emoji
        self.old_pieces = _pieces(base.vocabulary)
        self.first_entries = controls.appended(base.vocabulary.entries, control_tokens)
        if not base.vocabulary.rules.longest_wins:
            self.first_entries += (rules.EXTENDED_ENTRY,)  # or else an appended piece would lose to its own prefixes
            _report_revived_piece(base, self.old_pieces)
        self._base = base
        self._emoji_like_words = [key for key in self.emoji.tags if ONE_SCRIPT.run.fullmatch(key)]
        self.reader = Reader(ONE_SCRIPT_OF_ANY_LENGTH, self._rewrite)

    def candidates(self, counts: Counts) -> Candidates:
        return FreeCandidates(
            counts,
            _with_entries(counts.characters, self.emoji),
            kept=self.old_pieces,
            allowed=self.reader.segments.piece,
            longest=self.longest,
            limit=SURPLUS * self.size,
        )

    def _rewrite(self, text: str) -> str:
        text = self._base.normalize(text)
        for key in self._emoji_like_words:  # such as "orz" in a user's table: a piece that held it would never match
            text = text.replace(key, " ")
        return text


class LosslessPlan(Plan):
    """A new lossless vocabulary, or more entries for `base`."""

    reader = Reader(WORDS)

    def __init__(
        self,
        size: int,
        base: SWEEncoder | None = None,
        *,
        control_tokens: Sequence[str] = (),
        single_characters: bool = False,
    ) -> None:
        super().__init__(size, LONGEST_LOSSLESS_PIECE, single_characters=single_characters)
        self._standard: frozenset[str] = frozenset()
        if base is not None:
            self.first_entries = controls.appended(base.vocabulary.entries, control_tokens)
            self.old_pieces = _pieces(base.vocabulary)
            return
        table = Characters.load()
        self._standard = table.standard | unfolded_characters()
        self.first_entries = controls.in_reserved_entries(lossless.FIXED_ENTRIES, control_tokens)
        core = table.core | {piece for piece in _LOSSLESS_CORE if len(piece) <= self.longest}
        self.required = core | self._standard if size >= LOSSLESS_STANDARD_FROM else core

    def candidates(self, counts: Counts) -> ClosedCandidates:
        return ClosedCandidates(
            counts,
            [each for each in counts.characters.keys() | self._standard if not _NO_LOSSLESS_ROW.match(each)],
            kept={*self.required, *self.old_pieces},
            allowed=WORDS.piece,
            longest=self.longest,
            limit=SURPLUS * self.size,
        )

    def entry(self, piece: str) -> str:
        return lossless.escape(piece)


def _with_entries(characters: Collection[str], emoji: EmojiTable) -> list[str]:
    """Those of the characters that may have an entry under the folding rules."""
    return [character for character in characters if not _NO_ROW.match(character) and character not in emoji.tags]


def _pieces(vocabulary: Vocabulary) -> set[str]:
    """The first spelling of each entry that is neither a tag nor a control token."""
    firsts = {spellings[0] for spellings in vocabulary.spellings}
    return {first for first in firsts - vocabulary.control_ids.keys() if not vocabulary.rules.is_tag(first)}


def _report_revived_piece(base: SWEEncoder, pieces: Collection[str]) -> None:
    """Once the longest piece wins, so does an entry that was put in by hand and never matched."""
    compounds = sorted(piece for piece in pieces if len(piece) > 1)
    for piece, ids in zip(compounds, base.encode_batch(compounds), strict=True):
        if len(ids) > 1:
            warnings.warn(
                f"{base.vocabulary.source}, line {base.vocabulary.ids[piece] + 1}: {piece!r} never matched, and will "
                "in the extended vocabulary; a model that you already have has not learnt its id",
                stacklevel=2,
            )
            return
