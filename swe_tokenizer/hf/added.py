"""Added and special tokens: their ids, and how they cut a text, which is how the `tokenizers` library does it."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..checks import check_text
from ..vocabulary import Vocabulary

_WHITESPACE = frozenset("\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000") | set(
    map(chr, range(0x2000, 0x200B))
)
_OTHER_WORD_CHARACTERS = re.compile("[\u200c\u200dⒶ-ⓩ🄰-🅉🅐-🅩🅰-🆉]")


class Added(NamedTuple):
    id: int
    content: str
    special: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False

    @property
    def flags(self) -> dict[str, Any]:
        """The arguments of an `AddedToken`. Matched after normalizing, an added "SP" would cut `<SP>` apart."""
        return {name: value for name, value in self._asdict().items() if name != "id"} | {"normalized": False}


class AddedTokens:
    """The tokens that are cut out of a text before it is encoded, starting with a vocabulary's control tokens."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.rows = self.size = len(vocabulary)
        self.by_content: dict[str, Added] = {}
        self.by_id: dict[int, Added] = {}
        self.special: dict[str, int] = {}
        self.clashes: dict[int, str] = {}  # tokens on the id of another row, as transformers' own class assigns them
        self.pattern = re.compile("(?!)")
        for content, id_ in vocabulary.control_ids.items():
            self._put(Added(id_, content, special=True))
        self.compile()

    def add(self, token: Any, vocabulary: Vocabulary, *, special: bool = False, id_: int | None = None) -> Added | None:
        """Add a str or an `AddedToken`, and return its entry if that changed. Call `compile` after the last one."""
        content = getattr(token, "content", token)
        check_text(content, "an added token")
        known = self.by_content.get(content)
        if not content or (known and isinstance(token, str) and id_ is None and (known.special or not special)):
            return None
        if id_ is None:
            id_ = known.id if known else vocabulary.token_ids.get(content, self.size)
        elif id_ < self.rows and content not in vocabulary.spellings[id_][:1] and content != vocabulary.tokens[id_]:
            self.clashes[id_] = content
        flags = [bool(getattr(token, name, False) is True) for name in ("special", "lstrip", "rstrip", "single_word")]
        entry = Added(id_, content, flags[0] or special or bool(known and known.special), *flags[1:])
        self._put(entry)
        return None if entry == known else entry

    def _put(self, entry: Added) -> None:
        self.by_content[entry.content] = self.by_id[entry.id] = entry
        if entry.special:
            self.special[entry.content] = entry.id
        self.size = max(self.size, entry.id + 1)

    def compile(self) -> None:
        """Build the pattern for the longest token at the leftmost place, grouped so that thousands stay quick."""
        endings: dict[str, list[str]] = {}
        for content in sorted(self.by_content, key=len, reverse=True):
            endings.setdefault(content[0], []).append(re.escape(content[1:]))
        choices = [f"{re.escape(first)}(?:{'|'.join(rest)})" for first, rest in endings.items()]
        self.pattern = re.compile("|".join(choices) or "(?!)")

    def split(self, text: str, split_special_tokens: bool) -> Iterator[tuple[int, int, int | None]]:
        """Yield (start, end, id) for each added token, and (start, end, None) for the text between them."""
        done = 0
        for match in self.pattern.finditer(text):
            token, (start, end) = self.by_content[match[0]], match.span()
            if token.special and split_special_tokens:
                continue
            if token.single_word and any(
                map(_is_word_character, text[max(start - 1, 0) : start] + text[end : end + 1])
            ):
                continue
            while token.lstrip and start > done and text[start - 1] in _WHITESPACE:
                start -= 1
            while token.rstrip and end < len(text) and text[end] in _WHITESPACE:
                end += 1
            if done < start:
                yield done, start, None
            yield start, end, token.id
            done = end
        if done < len(text):
            yield done, len(text), None


def _is_word_character(char: str) -> bool:
    category = unicodedata.category(char)
    return category[0] in "LM" or category in ("Nd", "Nl", "Pc") or bool(_OTHER_WORD_CHARACTERS.match(char))
