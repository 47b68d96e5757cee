"""Cutting rewritten text into pieces, and giving each piece its token's string."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from ..rules import BYTE_TOKENS
from ..vocabulary import Vocabulary
from .components import Component, precompiled, replace
from .errors import ExportError
from .fences import Fence
from .patterns import ANY, characters, either, escape, longest_of, none_of

# Whitespace has become tags by now, so these never occur in the text. All but the last end a grapheme.
_PAD, _END, _EDITED, _FLAG = "\n", "\r", "\t", " "
PIECE_FENCE = Fence(opening="", closing=_END)  # no token holds CR, whatever the token strings
# Combining marks of two bytes: two of them make a grapheme short enough to be a key of a character map.
_MARKS = characters(((0x363, 0x36F), (0x591, 0x5BD), (0x610, 0x61A), (0x64B, 0x65F)))


def winning_spellings(vocabulary: Vocabulary) -> dict[str, str]:
    """Return spelling -> token for the spellings, tags aside, among which the longest match is the rules' choice.

    Where the smallest id wins, that leaves out each spelling with a prefix of smaller id.
    """
    ids, tokens, longest = vocabulary.ids, vocabulary.tokens, vocabulary.rules.max_piece
    winning = {spelling: id_ for spelling, id_ in ids.items() if len(spelling) <= longest}
    for tag in filter(vocabulary.rules.is_tag, vocabulary.bracketed):
        winning.pop(tag, None)
    for control in vocabulary.control_ids:
        winning.pop(control, None)
    if not vocabulary.rules.longest_wins:
        for end in range(1, longest):
            winning = {spelling: id_ for spelling, id_ in winning.items() if id_ <= ids.get(spelling[:end], id_)}
    return {spelling: tokens[id_] for spelling, id_ in winning.items()}


def symbol_tags(vocabulary: Vocabulary) -> dict[str, str]:
    """Return character -> token for the characters that have no entry and fall to a tag rather than to bytes."""
    return {
        char: vocabulary.tokens[vocabulary.ids[tag]]
        for first, last, tag in reversed(vocabulary.rules.fallbacks)
        for char in characters(((first, last),))
        if char not in vocabulary.ids
    }


def cut_then_rename(tokens: Mapping[str, str]) -> tuple[list[Component], Component]:
    """Return the normalizers and the pre-tokenizer that take the longest spelling and turn it into its token.

    Folding variants first would change what matches, so the cutting happens in the normalizer. A pad goes after
    every character, and the last pad of each piece becomes an end mark. (Inserting the marks directly takes an empty
    match, after which tokenizers 1.0 skips a character.) One character map then folds and drops the other pads.
    """
    folds = {spelling: token for spelling, token in tokens.items() if len(spelling) == 1 and spelling != token}
    table = str.maketrans(folds)
    irregular = {spelling: token for spelling, token in tokens.items() if spelling.translate(table) != token}
    edits, codes = _edit_irregular(irregular, folds)
    longer = [spelling for spelling in tokens if len(spelling) > 1]
    piece = f"(?>{longest_of(longer, between=_PAD)}|{ANY})" if longer else ANY
    normalizers = [
        replace(f"(?<={ANY})", _PAD),
        replace(rf"{piece}\K{escape(_PAD)}", _END),
        *edits,
        precompiled(folds | codes | {_PAD: ""}),
    ]
    return normalizers, {"type": "CharDelimiterSplit", "delimiter": _END}


def _shares(spelling: str, token: str) -> list[str]:
    """Deal a token out to the characters of its spelling, so that its offsets reach from the first to the last."""
    if len(token) == len(spelling):
        return list(token)
    if len(token) == 1:
        return [token] + [""] * (len(spelling) - 1)
    cut = -2 if token in BYTE_TOKENS else -1  # a hex digit each, so that 256 tokens need only 32 strings
    return [token[:cut], *[""] * (len(spelling) - 2), token[cut:]]


def _edit_irregular(irregular: Mapping[str, str], folds: Mapping[str, str]) -> tuple[list[Component], dict[str, str]]:
    """Handle the pieces that do not fold character by character, such as ｷﾞｬ for ギャ or <|byte65|> for <0x41>.

    A pass writes one string, so a pass for each would be slow. Instead a character that needs another string gets a
    code of two marks, one pass for each mark, and the character map turns the code into the string. Return the
    normalizers and that part of the map.
    """
    if not irregular:
        return [], {}
    shares = {spelling: _shares(spelling, token) for spelling, token in sorted(irregular.items())}
    cells = {spelling: list(spelling) for spelling in shares}  # each piece as the passes so far leave it
    wrong = {
        spelling: [at for at, share in enumerate(wanted) if share and share != folds.get(spelling[at], spelling[at])]
        for spelling, wanted in shares.items()
    }
    whole = longest_of(shares, between=_PAD)
    steps = [replace(f"(?<!{none_of(_END)})(?={whole}{escape(_END)})", _FLAG)]
    marks = [mark for mark in _MARKS if mark not in folds]
    first_marks = iter(marks)
    codes: dict[str, str] = {}

    # A pass sees each piece once, so a piece's second edit waits for the second turn.
    for turn in count():
        due = {spelling: places[turn] for spelling, places in wrong.items() if turn < len(places)}
        if not due:
            break
        strings = sorted({shares[spelling][at] for spelling, at in due.items()})
        width = min(math.isqrt(len(strings) - 1) + 1, len(marks))
        code_of: dict[str, str] = {}
        for start in range(0, len(strings), width or 1):
            if (first := next(first_marks, None)) is None:
                example = next(iter(due))
                raise ExportError(
                    f"too many spellings ({len(irregular)}) differ from their entry's first otherwise than character "
                    f"by character, such as {example!r} for {irregular[example]!r}; remove some"
                )
            code_of.update(zip(strings[start : start + width], (first + mark for mark in marks), strict=False))
        codes.update((code, string) for string, code in code_of.items())
        for digit, lead in enumerate((_EDITED, "")):
            passes = defaultdict(list)
            for spelling, at in due.items():
                addition = lead + code_of[shares[spelling][at]][digit]
                passes[addition].append(_within(cells[spelling], at + 1, at + 1))
                cells[spelling][at] += addition
            steps += [replace(escape(_FLAG) + either(found), addition) for addition, found in sorted(passes.items())]

    surplus = [
        _within(cells[spelling], wanted.index(""), wanted.index("") + wanted.count(""))
        for spelling, wanted in shares.items()
        if "" in wanted
    ]
    if surplus:
        steps.append(replace(escape(_FLAG) + either(surplus), ""))
    steps.append(replace(f"{ANY}{escape(_EDITED)}", ""))
    steps.append(replace(escape(_FLAG), ""))
    return steps, codes


def _within(cells: list[str], start: int, end: int) -> str:
    """Match a whole piece, and report only `cells[start:end]` with their pads, or the place before them if none."""
    before, inside, after = (_PAD.join(cells[:cut]) for cut in (start, end, len(cells)))
    return rf"{escape(before)}\K{escape(inside[len(before) :])}(?={escape(after[len(inside) :] + _END)})"
