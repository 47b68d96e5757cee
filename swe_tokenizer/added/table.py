"""Added and special tokens: their ids and strings, beside those of the vocabulary's entries."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ..basics.checks import check_text, checked_ids
from ..basics.lazy import lazy_attribute
from ..encoder import SWEEncoder
from ..rules import BYTE_TAGS, SPACE_SIGN
from ..vocabulary.names import DEFAULT_TOKEN_STRINGS, TokenNames, check_token_strings, token_names
from .scan import Added, Scanner

__all__ = ["Added", "AddedTokens", "content_of"]


class AddedTokens:
    """An encoder with the tokens that are cut out of a text before it, starting with its own control tokens."""

    def __init__(
        self, encoder: SWEEncoder, token_strings: str = DEFAULT_TOKEN_STRINGS, tokens: Iterable[Added] = ()
    ) -> None:
        """`tokens` are those of another table on the same vocabulary, and keep their ids."""
        check_token_strings(token_strings)
        self.encoder = encoder
        self.token_strings = token_strings
        self.scanner = Scanner()
        self.vocab_size = self.size = len(encoder)
        self.by_content: dict[str, Added] = {}
        self.by_id: dict[int, Added] = {}
        self.special: dict[str, int] = {}
        self.clashes: dict[int, str] = {}  # tokens on the id of another entry, as transformers' own class assigns them
        for content, id_ in encoder.vocabulary.control_ids.items():
            self._put(Added(id_, content, special=True))
        for token in tokens:
            self._put(token)
        vars(self).pop("names", None)  # one of those may have taken a name

    @lazy_attribute
    def names(self) -> TokenNames:
        ids = {content: token.id for content, token in self.by_content.items()}
        return token_names(self.encoder.vocabulary, self.encoder.emoji, self.token_strings, ids)

    def __reduce__(self) -> tuple[Any, ...]:
        return AddedTokens, (self.encoder, self.token_strings, list(self.by_content.values()))

    def add(self, token: Any, *, special: bool = False, id_: int | None = None) -> Added | None:
        """Add a str, an `AddedToken` or its saved dict. Return its entry if that changed."""
        vocabulary, content = self.encoder.vocabulary, content_of(token)
        check_text(content, "an added token")
        if id_ is None and content in BYTE_TAGS and content in vocabulary.ids:
            content = self.names.tokens[vocabulary.ids[content]]  # the byte's other name
        known = self.by_content.get(content)
        is_bare_repeat = isinstance(token, str) and id_ is None and known and (known.special or not special)
        if not content or is_bare_repeat:
            return None
        if id_ is None and not known and self._names_other_text(content):
            return None
        if id_ is None:
            id_ = known.id if known else self.names.ids.get(content, self.size)
        described = known if isinstance(token, str) else token  # a bare string leaves a known token's flags as they are
        entry = Added(
            id_,
            content,
            special=special or _has_flag(token, "special") or _has_flag(known, "special"),
            lstrip=_has_flag(described, "lstrip"),
            rstrip=_has_flag(described, "rstrip"),
            single_word=_has_flag(described, "single_word"),
        )
        self._put(entry)
        return None if entry == known else entry

    def _names_other_text(self, content: str) -> bool:
        """In a lossless vocabulary "▁the" is the name of " the". Cut out of a text, it would lose the typed sign."""
        id_ = self.names.ids.get(content)
        if id_ is None or SPACE_SIGN not in content or SPACE_SIGN in (text := self.encoder.decode([id_])):
            return False
        warnings.warn(
            f"{content!r} is not added: it is already the token string of {text!r}, and a typed {SPACE_SIGN} "
            "would come back as a space",
            stacklevel=5,
        )
        return True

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
                    f"the saved settings give {content!r} the id {id_}, which does not fit the {self.vocab_size} "
                    f"entries of {vocabulary.source}; the files are from different tokenizers, so restore the "
                    "original set"
                )
        if self.token_strings != DEFAULT_TOKEN_STRINGS:
            vars(self).pop("names", None)  # a restored token may have taken one
        for id_, content in self.clashes.items():
            warnings.warn(
                f"the added token {content!r} shares id {id_} with {self.names.tokens[id_]!r}, because the class that "
                "saved it miscounted its entries; the id is kept, but a model cannot tell the two apart",
                stacklevel=2,
            )

    def _put(self, entry: Added) -> None:
        self.by_content[entry.content] = self.by_id[entry.id] = entry
        if entry.special:
            self.special[entry.content] = entry.id
        if entry.id < self.vocab_size and not self._is_name_of(entry.id, entry.content):
            self.clashes[entry.id] = entry.content
        self.size = max(self.size, entry.id + 1)
        self.scanner.add(entry)

    def _is_name_of(self, id_: int, content: str) -> bool:
        vocabulary = self.encoder.vocabulary
        if content == vocabulary.spellings[id_][0] or vocabulary.control_ids.get(content) == id_:
            return True
        return content == token_names(vocabulary, self.encoder.emoji).tokens[id_] or content == self.names.tokens[id_]

    def find_id(self, token: str) -> int | None:
        """Beside its string, an entry answers to its spellings and to the string that it has by default."""
        if added := self.by_content.get(token):
            return added.id
        if (id_ := self.names.ids.get(token)) is not None:
            return id_
        vocabulary = self.encoder.vocabulary
        return vocabulary.token_ids.get(token, vocabulary.ids.get(token))

    def token(self, id_: int) -> str:
        return self.by_id[id_].content if id_ in self.by_id else self.names.tokens[id_]

    def tokens(self, ids: Iterable[int]) -> list[str]:
        by_id, names = self.by_id, self.names.tokens
        return [by_id[id_].content if id_ in by_id else names[id_] for id_ in ids]

    def decode(self, ids: list[Any]) -> str:
        if not self.clashes:
            try:
                return self.encoder.decode(ids)
            except ValueError:  # an added id, or one out of range
                pass
        return self.join(checked_ids(ids, self.size))

    def join(self, parts: Iterable[int | str]) -> str:
        """Join texts and ids, decoding each run of the vocabulary's ids as one so that bytes form their characters."""
        texts: list[str] = []
        run: list[int] = []
        for part in parts:
            if isinstance(part, int) and part < self.vocab_size and part not in self.clashes:
                run.append(part)
            else:
                texts += self.encoder.decode(run), part if isinstance(part, str) else self.token(part)
                run = []
        return "".join(texts) + self.encoder.decode(run)


def content_of(token: Any) -> Any:
    return token.get("content") if isinstance(token, dict) else getattr(token, "content", token)


def _has_flag(token: Any, name: str) -> bool:
    return bool(token.get(name)) if isinstance(token, dict) else getattr(token, name, None) is True
