"""The rewriting stage in Python. It does the same as csrc/rewrite.c."""

import re
from collections.abc import Iterable, Iterator

from ..basics.lazy import lazy_attribute
from ..rules import character_class
from ..rules.edits import Draft, spans_of
from .tables import Rewrites


class Rewriter:
    """One pass. Unlike the C code, it can replace a key by several characters, such as a tag written out in full."""

    def __init__(self, rewrites: Rewrites) -> None:
        self._rewrites = rewrites
        self.finds_controls = rewrites.finds_controls
        self._one_to_one = {ord(old): new for old, new in rewrites.chars.items() if len(new) == 1}
        self._growing = {old: new for old, new in rewrites.chars.items() if len(new) > 1}

    def rewrite(self, draft: Draft) -> Draft:
        if "\r" in self._rewrites.chars:
            draft = draft.replace_all("\r\n", "\r")
        draft = self.map_characters(draft)
        if not self._rewrites.keys:
            return draft
        if self._rewrites.keys_in_order:
            return self._replace_keys_in_order(draft)
        return draft.edit(self._longest_keys(draft.text))

    def map_characters(self, draft: Draft) -> Draft:
        draft = Draft(draft.text.translate(self._one_to_one), draft.starts)
        if self._growing:
            found = self._growing_characters.finditer(draft.text)
            draft = draft.edit((*match.span(), self._growing[match[0]]) for match in found)
        if self._rewrites.compositions:
            draft = draft.edit(self._composed(draft.text))
        if self._rewrites.selectors:
            draft = draft.replace(spans_of(self._selectors, draft.text), "")
        return draft

    def _composed(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield an edit for each character that composes with the marks after it. No mark begins a pair."""
        compositions = self._rewrites.compositions
        for marks in self._marks.finditer(text, 1):
            start, end = marks.start() - 1, marks.start()
            char = text[start]
            while end < marks.end() and char + text[end] in compositions:
                char = compositions[char + text[end]]
                end += 1
                if not self._rewrites.composes_again:
                    break
            if end > marks.start():
                yield start, end, char

    @lazy_attribute
    def _growing_characters(self) -> re.Pattern[str]:
        return re.compile(_class_of(self._growing))

    @lazy_attribute
    def _marks(self) -> re.Pattern[str]:
        return re.compile(f"(?:{_class_of({pair[1] for pair in self._rewrites.compositions})})+")

    @lazy_attribute
    def _selectors(self) -> re.Pattern[str]:
        selector, base = character_class(self._rewrites.selectors), character_class(self._rewrites.selector_bases)
        return re.compile(f"{selector}(?<={base}.){selector}*")

    @lazy_attribute
    def _keys_by_start(self) -> dict[str, list[tuple[int, str]]]:
        index: dict[str, list[tuple[int, str]]] = {}
        for rank, key in enumerate(self._rewrites.keys):
            index.setdefault(key[0], []).append((rank, key))
        return index

    @lazy_attribute
    def _key_lengths(self) -> dict[str, list[int]]:
        return {
            start: sorted({len(key) for _, key in keys}, reverse=True) for start, keys in self._keys_by_start.items()
        }

    @lazy_attribute
    def _written_by_keys(self) -> set[str]:
        return set("".join(self._rewrites.keys.values()))

    def _replace_keys_in_order(self, draft: Draft) -> Draft:
        starts = self._keys_by_start.keys() & (set(draft.text) | self._written_by_keys)
        for _, key in sorted(entry for start in starts for entry in self._keys_by_start[start]):
            if key in draft.text:
                draft = draft.replace_all(key, self._rewrites.keys[key])
        return draft

    def _longest_keys(self, text: str) -> Iterator[tuple[int, int, str]]:
        keys, lengths = self._rewrites.keys, self._key_lengths
        done = 0
        for start in [position for position, char in enumerate(text) if char in lengths]:
            if start >= done:
                for length in lengths[text[start]]:
                    if (key := text[start : start + length]) in keys:
                        done = start + len(key)
                        yield start, done, keys[key]
                        break


def run_passes(rewriters: Iterable[Rewriter], draft: Draft, *, controls: bool) -> Draft:
    for rewriter in rewriters:
        if controls or not rewriter.finds_controls:
            draft = rewriter.rewrite(draft)
    return draft


def _class_of(chars: Iterable[str]) -> str:
    """`re` tries the members past U+FFFF one by one, so they stand behind a test that ordinary text fails."""
    members = sorted(chars)
    common = re.escape("".join(char for char in members if char <= "\uffff"))
    if members[-1] <= "\uffff":
        return f"[{common}]"
    return f"[{common}\U00010000-\U0010ffff](?<=[{re.escape(''.join(members))}])"
