"""Where a large text file can be cut into parts without changing its ids."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from ..added.scan import Added
from ..basics.lazy import lazy_attribute
from .faults import BadInputError, bad_input
from .read import blocks
from .read.blocks import Part
from .stock import StockTokenizer
from .tokenizer import CorpusTokenizer


class Cuts(ABC):
    """The reader cuts after a line end. That will not do if a token, such as "\\n    ", can lie across one."""

    are_possible: bool
    _any_line_end_will_do = False

    def moved(self, parts: Iterable[Part]) -> Iterator[Part]:
        """The parts of one file, with each cut in a text moved back to the last place that is safe."""
        held = b""
        for part in parts:
            if self._any_line_end_will_do or isinstance(part, BadInputError) or part.format != "text":
                yield part
                continue
            data, line = held + part.values[0], part.line - held.count(b"\n")
            end = len(data) if part.last else self._last_safe_place(data, len(held))
            held = data[end:]
            if len(held) > blocks.MAX_DOCUMENT_SIZE:
                yield bad_input(part.path, line, blocks.too_long())
                held = b""
            yield part._replace(data=data[:end], line=line)

    @abstractmethod
    def _last_safe_place(self, data: bytes, start: int) -> int:
        """The last one from `start` on, or 0."""


def cuts_for(tokenizer: CorpusTokenizer | StockTokenizer) -> Cuts:
    return _TriedCuts(tokenizer) if isinstance(tokenizer, StockTokenizer) else _KnownCuts(tokenizer)


class _TriedCuts(Cuts):
    """For a stock tokenizer, whose steps may be any. A line end is safe if the text around it keeps its ids."""

    _CONTEXT = 2048  # bytes on each side
    _TRIES = 100

    def __init__(self, tokenizer: StockTokenizer) -> None:
        self._tokenizer = tokenizer
        self.are_possible = self._keeps_ids("a\n", "b")  # Llama 2 would put a space before each part.

    def _last_safe_place(self, data: bytes, start: int) -> int:
        at = len(data) - self._CONTEXT
        for _ in range(self._TRIES):
            at = data.rfind(b"\n", 0, max(at - 1, 0)) + 1
            before, after = data[max(at - self._CONTEXT, 0) : at], data[at : at + self._CONTEXT]
            if not at or self._keeps_ids(before.decode(errors="ignore"), after.decode(errors="ignore")):
                return at
        return 0

    def _keeps_ids(self, before: str, after: str) -> bool:
        encode = self._tokenizer.encode
        return all(
            encode(before, split_special_tokens=split) + encode(after, split_special_tokens=split)
            == encode(before + after, split_special_tokens=split)
            for split in (True, False)
        )


class _KnownCuts(Cuts):
    """For our tokenizers, whose pieces and added tokens tell which places are safe."""

    def __init__(self, tokenizer: CorpusTokenizer) -> None:
        self._tokenizer = tokenizer
        # Where the text is rewritten first, the pieces do not tell where to cut it, and only line ends are known.
        self._by_pieces = not tokenizer.encoder.loses_text
        self.are_possible = self._by_pieces or tokenizer.encoder.line_cuts is not None
        self._any_line_end_will_do = tokenizer.encoder.splits_at_lines and not tokenizer.extra_tokens

    def _last_safe_place(self, data: bytes, start: int) -> int:
        for at in range(len(data) - 1, max(start - 1, 0), -1):
            starts_character = data[at] & 0xC0 != 0x80
            if starts_character and (self._by_pieces or data[at - 1 : at] == b"\n"):
                before = data[max(at - 4, 0) : at].decode(errors="replace")[-1]
                after = data[at : at + 4].decode(errors="replace")[0]
                if not self._may_divide_piece(before, after) and not self._may_change_added_token(before, after):
                    return at
        return 0

    def _may_divide_piece(self, before: str, after: str) -> bool:
        if self._tokenizer.lowercases:
            before, after = map(self._tokenizer.encoder.normalization.lowercased, (before, after))
        if self._by_pieces:
            return (before.encode()[-1], after.encode()[0]) in self._bytes_side_by_side
        line_cuts = self._tokenizer.encoder.line_cuts
        return line_cuts is None or not line_cuts.match(before + after)

    @lazy_attribute
    def _bytes_side_by_side(self) -> set[tuple[int, int]]:
        spellings = itertools.chain.from_iterable(self._tokenizer.encoder.vocabulary.spellings)
        return set(itertools.pairwise(b"\xff".join(map(str.encode, spellings))))

    def _may_change_added_token(self, before: str, after: str) -> bool:
        if (before, after) in self._characters_side_by_side:
            return True
        for token in self._tokens_that_look_around:
            may_start, may_end = after == token.content[0], before == token.content[-1]
            if token.lstrip and before.isspace() and (may_start or after.isspace()):
                return True
            if token.rstrip and after.isspace() and (may_end or before.isspace()):
                return True
            if token.single_word and ((may_start and not before.isspace()) or (may_end and not after.isspace())):
                return True
        return False

    @lazy_attribute
    def _characters_side_by_side(self) -> set[tuple[str, str]]:
        return {pair for content in self._tokenizer.added.by_content for pair in itertools.pairwise(content)}

    @lazy_attribute
    def _tokens_that_look_around(self) -> list[Added]:
        return [token for token in self._tokenizer.extra_tokens if token.lstrip or token.rstrip or token.single_word]
