"""The tokenizer.json of a tokenizer and its added tokens."""

from typing import Any

from ..added.table import AddedTokens
from .document import build_tokenizer_json
from .errors import ExportError


def exported_json(
    added: AddedTokens, *, clean: bool, lowercase: bool, pieces_are_words: bool, target: str = "rust"
) -> dict[str, Any]:
    """The file's content, except for what the tokenizer's style puts around a text.

    The token-classification pipeline takes pieces for words only if the model has a `continuing_subword_prefix`. The
    prefix is never used, since the model only gets whole tokens and single characters. But a program that changes the
    pre-tokenizer, or gives the model a dropout, would find "##" in its text.
    """
    for token in added.by_content.values():
        if token.id != added.names.ids.get(token.content, max(token.id, added.rows)):
            raise ExportError(
                f"the added token {token.content!r} has id {token.id}, but tokenizer.json allows one string per id and "
                "one id per string, and the vocabulary already uses one of the two; use SWETokenizer"
            )
    entries = [{"id": token.id, **token.flags} for token in sorted(added.by_content.values())]
    content = build_tokenizer_json(
        added.encoder, clean=clean, added_tokens=entries, target=target, token_strings=added.token_strings
    )
    if pieces_are_words:
        content["model"]["continuing_subword_prefix"] = "##"
    if lowercase:
        normalizer = content["normalizer"]
        steps = normalizer.get("normalizers", [normalizer]) if normalizer else []
        content["normalizer"] = {"type": "Sequence", "normalizers": [{"type": "Lowercase"}, *steps]}
    return content
