"""The string that names each id, in the tokenizer classes and in tokenizer.json.

Grammar engines and llama.cpp take a token's string for its text and never run a decoder, so they read the tag `<SP>`
as four letters. `token_strings="text"` names that id " " instead. No id changes.
"""

from collections.abc import Mapping

from ..basics.lazy import lazy_attribute
from ..rules import BYTE_TAGS, BYTE_TOKENS
from .emoji import EmojiTable
from .entries import Vocabulary

TOKEN_STRINGS = ("tags", "text")
DEFAULT_TOKEN_STRINGS = "tags"


class TokenNames:
    """One unique string for each id, and the way back. Treat both as read-only."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens

    @lazy_attribute
    def ids(self) -> dict[str, int]:
        return dict(zip(self.tokens, range(len(self.tokens)), strict=True))


def check_token_strings(token_strings: object) -> None:
    if not isinstance(token_strings, str) or token_strings not in TOKEN_STRINGS:
        raise ValueError(f"token_strings must be 'tags' or 'text', not {token_strings!r:.60}")


def token_names(
    vocabulary: Vocabulary,
    emoji: EmojiTable,
    token_strings: str = DEFAULT_TOKEN_STRINGS,
    added: Mapping[str, int] | None = None,
) -> TokenNames:
    """Name the ids. A vocabulary without tags has the same names under either option.

    With "text", bytes and control tokens keep their names. So does an id whose text already names another id, because
    tokenizer.json allows a string only once. The published vocabularies have two or three such ids. `added` has the
    ids of added tokens, whose strings are taken too.
    """
    check_token_strings(token_strings)
    if token_strings == "tags" or not vocabulary.rules.tag_texts:
        return TokenNames(vocabulary.tokens)

    tokens = list(vocabulary.tokens)
    added = added or {}
    fixed = {*BYTE_TOKENS, *vocabulary.control_ids}
    taken = {*tokens, *BYTE_TOKENS}
    for id_, text in enumerate(entry_texts(vocabulary, emoji)):
        keeps_name = tokens[id_] in fixed or added.get(tokens[id_]) == id_
        is_free = text not in taken and added.get(text, id_) == id_
        if is_free and not keeps_name and not _falls_to_bytes(text, vocabulary, emoji):
            tokens[id_] = text
            taken.add(text)
    return TokenNames(tokens)


def misleads_engines(vocabulary: Vocabulary, token_strings: str) -> bool:
    """Whether a program that takes token strings for text would misread spaces, line breaks and emoji."""
    return bool(vocabulary.rules.tag_texts) and token_strings != "text"


def entry_texts(vocabulary: Vocabulary, emoji: EmojiTable) -> list[str]:
    """Return the text that each id decodes to. A byte, which may be no text alone, is given as `<0x41>`."""
    byte_tokens = dict(zip(BYTE_TAGS, BYTE_TOKENS, strict=True))
    special = {**vocabulary.rules.tag_texts, **emoji.texts, **byte_tokens}
    return [special.get(first, first) for first, *_ in vocabulary.spellings]


def _falls_to_bytes(text: str, vocabulary: Vocabulary, emoji: EmojiTable) -> bool:
    """Whether `text` is a character that nothing rewrites or matches. A token of that name would take it over."""
    if len(text) > 1 or text in vocabulary.ids or text in emoji.tags or text in vocabulary.rules.rewrites:
        return False
    return not any(first <= ord(text) <= last for first, last, _ in vocabulary.rules.fallbacks)
