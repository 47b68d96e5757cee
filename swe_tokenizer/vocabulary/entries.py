"""A vocabulary file, read and checked: one entry per id, each listing its spellings."""

from collections.abc import Iterable
from typing import NoReturn, Self

from ..basics.collector import collector_paused
from ..basics.files import StrPath, read_text
from ..basics.lazy import lazy_attribute
from ..rules import BYTE_TAGS, BYTE_TOKENS, CONTROL_TOKEN, MAX_SPELLING, choose_rules


class Vocabulary:
    """The entries of a vocabulary and what follows from them alone. Treat every attribute as read-only."""

    @collector_paused()
    def __init__(self, entries: Iterable[str], compat: str | None = None, *, source: str = "the vocabulary") -> None:
        self.source = source
        self.compat = compat
        self.entries = self._tidy(entries)
        self.rules = choose_rules(self, compat)
        self.spellings = self.rules.read_spellings(self)
        self.ids = {
            spelling: id_ for id_, entry in enumerate(self.spellings) for spelling in entry
        }  # the last entry wins
        self._check_spellings()
        for spelling in self.rules.unmatched:
            self.ids.pop(spelling, None)

        # The few spellings that hold a bracket are all that the questions about tags need to look at.
        self.bracketed = {
            spelling: id_
            for id_, entry in enumerate(self.entries)
            if "<" in entry or "[" in entry
            for spelling in self.spellings[id_]
            if self.ids.get(spelling) == id_
        }
        self.control_ids = {name: id_ for name, id_ in self.bracketed.items() if CONTROL_TOKEN.fullmatch(name)}
        self.byte_ids = {value: self.ids[tag] for value, tag in enumerate(BYTE_TAGS) if tag in self.ids}
        self._check_needed_entries()
        self.folds = self.rules.check_entries(self)

    @classmethod
    def read(cls, path: StrPath, compat: str | None = None) -> Self:
        return cls(read_text(path, "vocabulary file").split("\n"), compat, source=str(path))

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def text(self) -> str:
        """The file's content. It has no final line end, which the original's scripts would count as an entry."""
        return "\n".join(self.entries)

    @lazy_attribute
    def tokens(self) -> list[str]:
        """One unique string per id: the names that the tokenizer classes and tokenizer.json use.

        An id takes the first spelling that it wins, and bytes are `<0x41>`. An id that wins none is never
        produced, and is `<|unusedN|>`. The first of those is `<0xFF>` when byte 255 has no entry, because tokenizers
        1.0 refuses byte fallback without that name.
        """
        winner, reserved = self.ids.get, frozenset(BYTE_TOKENS)
        names = [entry[0] for entry in self.spellings]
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
        return list(map(self.rules.token_string, names))

    @lazy_attribute
    def token_ids(self) -> dict[str, int]:
        return dict(zip(self.tokens, range(len(self)), strict=True))

    def fail(self, id_: int, problem: str) -> NoReturn:
        raise ValueError(f"{self.source}, line {id_ + 1}: {problem}")

    def _tidy(self, given: Iterable[str]) -> tuple[str, ...]:
        """Drop what editors and `split` add: a BOM, line ends and blank entries at the end."""
        if isinstance(given, str | bytes):
            raise TypeError(f"entries must be a list of the vocabulary's lines, not one {type(given).__name__}")
        entries = list(given)
        try:
            joined = "".join(entries)
            joined.encode()
        except (TypeError, UnicodeEncodeError):
            for id_, entry in enumerate(entries):
                if not isinstance(entry, str):
                    raise TypeError(f"{self.source}, line {id_ + 1}: an entry must be str, not {entry!r:.60}") from None
                if any("\ud800" <= char <= "\udfff" for char in entry):
                    self.fail(id_, f"{entry!r:.60} holds a lone surrogate; read the file as UTF-8")
        if "\n" in joined or "\r" in joined or "\0" in joined:
            entries = [entry.rstrip("\r\n") for entry in entries]
            for id_, entry in enumerate(entries):
                if "\n" in entry or "\r" in entry or "\0" in entry:
                    self.fail(id_, f"{entry!r:.60} holds a line end or NUL, which a vocabulary file cannot store")
        while entries and not entries[-1].strip(" \t"):
            entries.pop()
        if not entries:
            raise ValueError(f"{self.source}, line 1: no entries; a vocabulary has one entry per id")
        entries[0] = entries[0].lstrip("\ufeff")
        if joined.lstrip("\ufeff \t").startswith("{") and '"emoji' in joined:
            self.fail(0, "this is JSON like an emoji file, not a vocabulary; are the two files swapped?")
        for id_, entry in enumerate(entries):
            if not entry.strip(" \t"):
                self.fail(id_, "an empty entry; every id needs a spelling, and removing the entry moves all later ids")
        return tuple(entries)

    def _check_spellings(self) -> None:
        if "" in self.ids:
            self.fail(
                self.ids[""], "an empty spelling; remove the stray comma (only an entry that is just ',' is a comma)"
            )
        if max(map(len, self.ids)) > MAX_SPELLING:
            long = max(self.ids, key=len)
            self.fail(self.ids[long], f"a spelling of {len(long)} characters is past the limit of {MAX_SPELLING}")

    def _check_needed_entries(self) -> None:
        missing = [tag for tag in dict.fromkeys(self.rules.needed_entries()) if tag not in self.ids]
        if missing:
            listed = ", ".join(missing[:3]) + (f" and {len(missing) - 3} more" if len(missing) > 3 else "")
            kind = "byte tags" if missing[0] in BYTE_TAGS else "tags"
            self.fail(
                len(self) - 1,
                f"the entries end with {kind} missing: {listed}. Some text would have no ids; "
                "is this a whole SWE vocabulary?",
            )
