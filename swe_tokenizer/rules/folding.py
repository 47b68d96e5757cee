"""The folding rules: SWE with variants folded before matching, and typed tags left as text."""

import warnings
from collections.abc import Collection, Mapping

from .cleaning import alphabets
from .edits import Finder
from .rule_set import Entries, RuleSet
from .tags import SYMBOL_FALLBACKS, WHITESPACE_REWRITES, can_overlap, runs_into
from .unicode import BLOCK_RANGE, COMPOSITIONS, KANJI, SELECTORS

RULES_ENTRY = "<|swe:1|>"
EXTENDED_ENTRY = "<|swe:2|>"


class FoldingRules(RuleSet):
    name = "folding"
    description = "swe-tokenizer's own, version 1"
    entry = RULES_ENTRY
    can_be_extended = True
    rewrites = WHITESPACE_REWRITES
    compositions = COMPOSITIONS
    selectors = SELECTORS
    selector_bases = KANJI
    cleaning_tags = ("<URL>", "<EMAIL>", "<DATE>", "<PRICE>", "<TEL>", "<BLOCK>")
    cleaning_alphabet = alphabets.FOLDING
    max_piece = 3
    longest_wins = False
    fallbacks = ((*BLOCK_RANGE, "<BLOCK>"), *SYMBOL_FALLBACKS)

    def check_entries(self, file: Entries) -> dict[str, str]:
        folds = _read_folds(file)
        rewritten = folds.keys() | self.rewrites.keys()
        firsts = [entry[0] for entry in file.spellings]
        if not rewritten.isdisjoint("".join(firsts)):
            id_ = next(id_ for id_, first in enumerate(firsts) if not rewritten.isdisjoint(first))
            file.fail(id_, f"{file.entries[id_]!r} can never match: it holds a variant, a space or a tab")
        for spelling, id_ in file.bracketed.items():
            if "<" in spelling[1:] or "[" in spelling[1:]:
                for control in file.control_ids:
                    if runs_into(spelling, control):
                        file.fail(id_, f"{spelling!r} would swallow the start of {control}; remove it")
        self._report_dead_piece(file, firsts)
        return folds

    def _report_dead_piece(self, file: Entries, firsts: list[str]) -> None:
        """Warn of a compound that was put after the single characters by hand. Such a file has always loaded."""
        ids = file.ids
        lengths = list(map(len, firsts))
        first_single = lengths.index(1) if 1 in lengths else 0
        for id_, piece in enumerate(firsts[first_single:], first_single):
            if len(piece) == 1 or self.is_tag(piece) or piece in file.control_ids:
                continue
            is_beaten = not self.longest_wins and min(ids.get(piece[0], id_), ids.get(piece[:2], id_)) < id_
            if is_beaten or len(piece) > self.max_piece:
                warnings.warn(
                    f"{file.source}, line {id_ + 1}: {piece!r} is never chosen, because a shorter piece beats it or "
                    f"it has over {self.max_piece} characters; add pieces with swe-tokenizer train --extend",
                    stacklevel=2,
                )
                return

    def key_problem(self, key: str, folded: str, keys: Collection[str], controls: Collection[str]) -> str | None:
        if "\n" in key or "\r" in key:
            return "holds a line end; an emoji stays within one line"
        if len(folded) == 1 and folded != key and folded not in keys:
            return "folds to an ordinary character, which would become an emoji; drop the key or the fold"
        if folded.isascii() or "<" in key or "[" in key or ">" in key or "]" in key:
            for control in controls:
                if (key[0] in control or control[0] in key) and can_overlap(key, control):
                    return f"could swallow part of the control token {control}; remove it"
        return None

    def cleaning_finders(self) -> Mapping[str, Finder]:
        from .cleaning.folding import FINDERS

        return FINDERS


class ExtendedRules(FoldingRules):
    """Version 2, for a vocabulary that has been extended. The longest piece wins, so that an appended one can."""

    description = "swe-tokenizer's own, version 2"
    entry = EXTENDED_ENTRY
    max_piece = 16
    longest_wins = True

    def appended_ids(self, file: Entries) -> range:
        return range(file.ids[self.entry] + 1, len(file.entries))


def _read_folds(file: Entries) -> dict[str, str]:
    ids, folds = file.ids, {}
    for id_, (first, *others) in enumerate(file.spellings):
        for spelling in (first, *others):
            if ids[spelling] != id_:
                file.fail(id_, f"{spelling!r} stands on line {ids[spelling] + 1} too; keep one")
        for variant in others:
            if len(first) > 1 or len(variant) > 1:
                file.fail(id_, "under the folding rules only single characters have variants; keep one spelling")
            if first.isascii() or variant.isascii():
                file.fail(id_, f"{variant!r} cannot fold to {first!r}: ASCII is never folded; give each an entry")
            folds[variant] = first
    return folds
