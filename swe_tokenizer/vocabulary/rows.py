"""A vocabulary file, read and checked: one row per id, each listing its spellings."""

import re
import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import NoReturn, Self

from .. import rules
from ..basics.collector import collector_paused
from ..basics.files import StrPath, read_text
from ..rules import BUNDLED, BYTE_TAGS, BYTE_TOKENS, MAX_SPELLING, V1, V2, Rules

# Tokenizer classes of transformers whose departures from the V2 rules can be asked for by name.
GPT_NEOX_JAPANESE = "gpt_neox_japanese"  # the comma is a byte, and prices are found by another pattern
GPTSAN_JAPANESE = "gptsan_japanese"  # that price pattern alone
COMPATS = (GPT_NEOX_JAPANESE, GPTSAN_JAPANESE)

_STRAY_SPACE = re.compile(r"(?:^|,)[ \t]|[ \t](?:,|$)")


class Vocabulary:
    """The rows of a vocabulary and what follows from them alone. Treat every attribute as read-only."""

    @collector_paused()
    def __init__(self, rows: Iterable[str], compat: str | None = None, *, source: str = "the vocabulary") -> None:
        if compat is not None and compat not in COMPATS:
            raise ValueError(f"compat must be None, {' or '.join(map(repr, COMPATS))}, not {compat!r}")
        self.source = source
        self.compat = compat
        self.rows = self._tidy(rows)
        self.rules = self._detect_rules()
        if compat and self.rules is not V2:
            raise ValueError(f"{source}: compat={compat!r} is for V2 vocabularies, and this one is {self.rules.name}")

        one_spelling_a_row = self.rules is V1
        self.spellings = [[row] if one_spelling_a_row or row == "," else row.split(",") for row in self.rows]
        self.ids = {spelling: id_ for id_, row in enumerate(self.spellings) for spelling in row}  # the last row wins
        self._check_spellings()
        if compat == GPT_NEOX_JAPANESE:
            self.ids.pop(",", None)

        # The few spellings that hold a bracket are all that the questions about tags need to look at.
        self.bracketed = {
            spelling: id_
            for id_, row in enumerate(self.rows)
            if "<" in row or "[" in row
            for spelling in self.spellings[id_]
            if self.ids.get(spelling) == id_
        }
        self.control_ids = {name: id_ for name, id_ in self.bracketed.items() if rules.CONTROL_TOKEN.fullmatch(name)}
        self.byte_ids = {value: self.ids[tag] for value, tag in enumerate(BYTE_TAGS) if tag in self.ids}
        self._check_tags()
        self.folds = self._read_folds() if self.rules is BUNDLED else {}

    @classmethod
    def read(cls, path: StrPath, compat: str | None = None) -> Self:
        return cls(read_text(path, "vocabulary file").split("\n"), compat, source=str(path))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def text(self) -> str:
        """The file's content. It has no final line end, which the original's scripts would count as a row."""
        return "\n".join(self.rows)

    @cached_property
    def tokens(self) -> list[str]:
        """One unique string per id: the names that the tokenizer classes and tokenizer.json use.

        An id takes the first spelling that it wins, and bytes are `<0x41>`. An id that wins none is never
        produced, and is `<|unusedN|>`. The first of those is `<0xFF>` when byte 255 has no row, because tokenizers
        1.0 refuses byte fallback without that name.
        """
        winner, reserved = self.ids.get, frozenset(BYTE_TOKENS)
        names = [row[0] for row in self.spellings]
        byte_values = {id_: value for value, id_ in self.byte_ids.items()}
        spare = [] if 255 in self.byte_ids else [BYTE_TOKENS[255]]
        for id_ in [id_ for id_, name in enumerate(names) if winner(name) != id_ or name[0] == "<"]:
            won = [name for name in self.spellings[id_] if winner(name) == id_ and name not in reserved]
            if id_ in byte_values:
                names[id_] = BYTE_TOKENS[byte_values[id_]]
            elif won or spare:
                names[id_] = won[0] if won else spare.pop()
            else:
                names[id_] = f"<|unused{id_}|>"
                while names[id_] in self.ids:
                    names[id_] += "_"
        return names

    @cached_property
    def token_ids(self) -> dict[str, int]:
        return dict(zip(self.tokens, range(len(self)), strict=True))

    def fail(self, id_: int, problem: str) -> NoReturn:
        raise ValueError(f"{self.source}, line {id_ + 1}: {problem}")

    def _tidy(self, given: Iterable[str]) -> tuple[str, ...]:
        """Drop what editors and `split` add: a BOM, line ends and blank rows at the end."""
        if isinstance(given, str | bytes):
            raise TypeError(f"rows must be a list of the vocabulary's lines, not one {type(given).__name__}")
        rows = list(given)
        try:
            joined = "".join(rows)
            joined.encode()
        except (TypeError, UnicodeEncodeError):
            for id_, row in enumerate(rows):
                if not isinstance(row, str):
                    raise TypeError(f"{self.source}, line {id_ + 1}: a row must be str, not {row!r:.60}") from None
                if any("\ud800" <= char <= "\udfff" for char in row):
                    self.fail(id_, f"{row!r:.60} holds a lone surrogate; read the file as UTF-8")
        if "\n" in joined or "\r" in joined or "\0" in joined:
            rows = [row.rstrip("\r\n") for row in rows]
            for id_, row in enumerate(rows):
                if "\n" in row or "\r" in row or "\0" in row:
                    self.fail(id_, f"{row!r:.60} holds a line end or NUL, which a vocabulary file cannot store")
        while rows and not rows[-1].strip(" \t"):
            rows.pop()
        if not rows:
            raise ValueError(f"{self.source}, line 1: no rows; a vocabulary has one row per id")
        rows[0] = rows[0].lstrip("\ufeff")
        if joined.lstrip("\ufeff \t").startswith("{") and '"emoji' in joined:
            self.fail(0, "this is JSON like an emoji file, not a vocabulary; are the two files swapped?")
        for id_, row in enumerate(rows):
            if not row.strip(" \t"):
                self.fail(id_, "an empty row; every id needs a spelling, and removing the row moves all later ids")
        if " " in joined or "\t" in joined:
            self._report_stray_spaces(rows)
        return tuple(rows)

    def _report_stray_spaces(self, rows: list[str]) -> None:
        """Spaces are tags by the time of matching. The original script loads such a piece, so only a tag is refused."""
        spaced = [(id_, row) for id_, row in enumerate(rows) if _STRAY_SPACE.search(row)]
        for id_, row in spaced:
            if rules.is_tag(tag := row.strip()) and tag.endswith(">"):
                self.fail(id_, f"{row!r:.60} has a space or tab beside the tag; remove it")
        if spaced:
            id_, row = spaced[0]
            warnings.warn(
                f"{self.source}, line {id_ + 1}: {row!r:.60} has a stray space or tab, so it may never match",
                stacklevel=2,
            )

    def _detect_rules(self) -> Rules:
        tags = {row.partition(",")[0]: id_ for id_, row in enumerate(self.rows) if row[0] == "<"}
        for tag, id_ in tags.items():
            if tag.startswith(rules.RULES_ROW_PREFIX) and tag != rules.RULES_ROW:
                self.fail(
                    id_, f"unknown rules version {tag!r:.60}; upgrade swe-tokenizer, which knows {rules.RULES_ROW}"
                )
        return BUNDLED if rules.RULES_ROW in tags else V2 if "<KIGOU>" in tags else V1

    def _check_spellings(self) -> None:
        if "" in self.ids:
            self.fail(
                self.ids[""], "an empty spelling; remove the stray comma (only a row that is just ',' is a comma)"
            )
        if max(map(len, self.ids)) > MAX_SPELLING:
            long = max(self.ids, key=len)
            self.fail(self.ids[long], f"a spelling of {len(long)} characters is past the limit of {MAX_SPELLING}")

    def _check_tags(self) -> None:
        needed = (*BYTE_TAGS[:255], *rules.WHITESPACE_TAGS, *(tag for _, _, tag in self.rules.fallbacks))
        missing = [tag for tag in dict.fromkeys(needed) if tag not in self.ids]
        if missing:
            listed = ", ".join(missing[:3]) + (f" and {len(missing) - 3} more" if len(missing) > 3 else "")
            kind = "byte tags" if missing[0] in BYTE_TAGS else "tags"
            self.fail(
                len(self) - 1,
                f"the rows end with {kind} missing: {listed}. Some text would have no ids; "
                "is this a whole SWE vocabulary?",
            )

    def _read_folds(self) -> dict[str, str]:
        """Return variant -> standard character, refusing rows that the bundled rules could not honour."""
        folds = {}
        for id_, (first, *others) in enumerate(self.spellings):
            for spelling in (first, *others):
                if self.ids[spelling] != id_:
                    self.fail(id_, f"{spelling!r} stands on line {self.ids[spelling] + 1} too; keep one")
            for variant in others:
                if len(first) > 1 or len(variant) > 1:
                    self.fail(id_, "under the bundled rules only single characters have variants; keep one spelling")
                if first.isascii() or variant.isascii():
                    self.fail(id_, f"{variant!r} cannot fold to {first!r}: ASCII is never folded; give each a row")
                folds[variant] = first
        rewritten = folds.keys() | self.rules.rewrites.keys()
        if not rewritten.isdisjoint("".join([row[0] for row in self.spellings])):
            id_ = next(id_ for id_, row in enumerate(self.spellings) if not rewritten.isdisjoint(row[0]))
            self.fail(id_, f"{self.rows[id_]!r} can never match: it holds a variant, a space or a tab")
        for spelling, id_ in self.bracketed.items():
            if "<" in spelling[1:] or "[" in spelling[1:]:
                for control in self.control_ids:
                    if rules.runs_into(spelling, control):
                        self.fail(id_, f"{spelling!r} would swallow the start of {control}; remove it")
        return folds
