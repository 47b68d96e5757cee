"""Added and special tokens: their ids, and how they cut a text, which is how the `tokenizers` library does it."""

import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..basics.checks import check_text, checked_ids
from ..encoder import SWEEncoder
from ..rules import BYTE_TAGS
from ..rules.edits import Span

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
    """An encoder with the tokens that are cut out of a text before it, starting with its own control tokens."""

    def __init__(self, encoder: SWEEncoder) -> None:
        self.encoder = encoder
        self.rows = self.size = len(encoder)
        self.by_content: dict[str, Added] = {}
        self.by_id: dict[int, Added] = {}
        self.special: dict[str, int] = {}
        self.clashes: dict[int, str] = {}  # tokens on the id of another row, as transformers' own class assigns them
        self.pattern = re.compile("(?!)")
        for content, id_ in encoder.vocabulary.control_ids.items():
            self._put(Added(id_, content, special=True))
        self.compile()

    def add(self, token: Any, *, special: bool = False, id_: int | None = None) -> Added | None:
        """Add a str, an `AddedToken` or its saved dict. Return its entry if that changed, and `compile` afterwards."""
        vocabulary, content = self.encoder.vocabulary, content_of(token)
        check_text(content, "an added token")
        if id_ is None and content in BYTE_TAGS and content in vocabulary.ids:
            content = vocabulary.tokens[vocabulary.ids[content]]  # the byte's other name
        known = self.by_content.get(content)
        if not content or (known and isinstance(token, str) and id_ is None and (known.special or not special)):
            return None
        if id_ is None:
            id_ = known.id if known else vocabulary.token_ids.get(content, self.size)
        elif id_ < self.rows and content not in vocabulary.spellings[id_][:1] and content != vocabulary.tokens[id_]:
            self.clashes[id_] = content
        names = ("special", "lstrip", "rstrip", "single_word")
        flags = [
            bool(token.get(name)) if isinstance(token, dict) else getattr(token, name, None) is True for name in names
        ]
        entry = Added(id_, content, flags[0] or special or bool(known and known.special), *flags[1:])
        self._put(entry)
        return None if entry == known else entry

    def restore(self, saved: Mapping[Any, Any], roles: Collection[str]) -> None:
        """Give saved tokens their saved ids, or say why they cannot have them. `roles` are the named special tokens."""
        vocabulary = self.encoder.vocabulary
        for id_, token in sorted(((int(id_), token) for id_, token in saved.items()), key=lambda entry: entry[0]):
            holder, content = self.by_id.get(id_), content_of(token)
            if vocabulary.compat and holder and holder.content != content and holder.content in roles:
                warnings.warn(
                    f"the added token {content!r} was saved on the id of {holder.content}, so it is dropped, as when "
                    "the class that saved it loads the folder; add it again to give it an id of its own",
                    stacklevel=2,
                )
            elif 0 <= id_ <= self.size:
                self.add(token, id_=id_)
            if not 0 <= id_ < self.size or (self.clashes and not vocabulary.compat):
                raise ValueError(
                    f"the saved settings give {content!r} the id {id_}, which does not fit the {self.rows} rows of "
                    f"{vocabulary.source}; the files are from different tokenizers, so restore the original set"
                )
        for id_, content in self.clashes.items():
            warnings.warn(
                f"the added token {content!r} shares id {id_} with {vocabulary.tokens[id_]!r}, because the class that "
                "saved it miscounted its rows; the id is kept, but a model cannot tell the two apart",
                stacklevel=2,
            )
        self.compile()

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

    def encode(self, text: str, offsets: bool, options: dict[str, Any]) -> tuple[list[int], list[Span]]:
        """Return the ids and, if `offsets`, their spans. `options` are the encoder's."""
        encoder = self.encoder
        if not isinstance(text, str) or not self.pattern.search(text):
            return encoder.encode_with_offsets(text, **options) if offsets else (encoder.encode(text, **options), [])
        check_text(text)  # here, so that an error's index is into the whole text
        ids: list[int] = []
        spans: list[Span] = []
        for start, end, id_ in self._split(text, options["split_special_tokens"]):
            if id_ is not None:
                ids.append(id_)
                spans.append((start, end))
            elif offsets:
                more_ids, more_spans = encoder.encode_with_offsets(text[start:end], **options)
                ids += more_ids
                spans += [(start + first, start + last) for first, last in more_spans]
            else:
                ids += encoder.encode(text[start:end], **options)
        return ids, spans

    def find_id(self, token: str) -> int | None:
        if added := self.by_content.get(token):
            return added.id
        vocabulary = self.encoder.vocabulary
        return vocabulary.token_ids.get(token, vocabulary.ids.get(token))

    def token(self, id_: int) -> str:
        return self.by_id[id_].content if id_ in self.by_id else self.encoder.vocabulary.tokens[id_]

    def decode(self, ids: list[Any]) -> str:
        if not self.clashes:
            try:
                return self.encoder.decode(ids)
            except ValueError:  # an added id, or one out of range
                pass
        return self.join(checked_ids(ids, self.size))

    def join(self, parts: Iterable[int | str]) -> str:
        """Join texts and ids, decoding each run of rows as one so that bytes form their characters."""
        texts: list[str] = []
        run: list[int] = []
        for part in parts:
            if isinstance(part, int) and part < self.rows and part not in self.clashes:
                run.append(part)
            else:
                texts += self.encoder.decode(run), part if isinstance(part, str) else self.token(part)
                run = []
        return "".join(texts) + self.encoder.decode(run)

    def _split(self, text: str, split_special_tokens: bool) -> Iterator[tuple[int, int, int | None]]:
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


def content_of(token: Any) -> Any:
    return token.get("content") if isinstance(token, dict) else getattr(token, "content", token)


def _is_word_character(char: str) -> bool:
    category = unicodedata.category(char)
    return category[0] in "LM" or category in ("Nd", "Nl", "Pc") or bool(_OTHER_WORD_CHARACTERS.match(char))
