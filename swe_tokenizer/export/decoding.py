"""The file's decoder."""

import re
from collections.abc import Iterable

from ..encoder import SWEEncoder
from ..rules import BYTE_TAGS, BYTE_TOKENS, TAG_TEXTS
from .components import Component, replace
from .errors import ExportError
from .patterns import escape

_LIKE_A_BYTE = re.compile("<0x[0-9A-Fa-f+][0-9A-Fa-f]>")  # all that ByteFallback reads as a byte
_JS_SUBSTITUTION = re.compile(r"\$[$&`']")


def decoder(encoder: SWEEncoder, *, for_js: bool) -> Component:
    """Replace whole tokens only, before they are joined, so that added tokens and a typed <SP> stay as they are."""
    texts = _texts_unlike_tokens(encoder)
    steps = []
    while texts:
        # One token's text may be another token, whose own pass must then come first.
        ready = {token: text for token, text in texts.items() if text not in texts}
        if not ready:
            token, text = next(iter(texts.items()))
            raise ExportError(f"{token!r} decodes to {text!r}, and such tokens form a circle; change one of the texts")
        for token, text in ready.items():
            if for_js and _JS_SUBSTITUTION.search(text):
                raise ExportError(f"{token!r} decodes to {text!r}, whose $ JavaScript would expand; change the text")
            steps.append(_replace_token(token, text))
            del texts[token]
    return {"type": "Sequence", "decoders": [*steps, {"type": "ByteFallback"}, {"type": "Fuse"}]}


def shield_added_tokens(decoder: Component, contents: Iterable[str]) -> None:
    """Carry added tokens like <0xab> past ByteFallback, which would read them as bytes, by lengthening them for it."""
    steps = decoder["decoders"]
    for content in filter(_LIKE_A_BYTE.fullmatch, contents):
        steps.insert(0, _replace_token(content, content + "\0"))
        steps.insert(-1, _replace_token(content + "\0", content))


def _replace_token(token: str, text: str) -> Component:
    return replace(rf"\A{escape(token)}\z", text)


def _texts_unlike_tokens(encoder: SWEEncoder) -> dict[str, str]:
    """Return token -> text, or another byte's token, where the token as it stands would decode wrongly."""
    byte_tokens = dict(zip(BYTE_TAGS, BYTE_TOKENS, strict=True))
    special = TAG_TEXTS | encoder.emoji.texts | byte_tokens
    texts = {}
    for token, row in zip(encoder.vocabulary.tokens, encoder.vocabulary.spellings, strict=True):
        text = special.get(row[0], row[0])
        if text[0] == "<" and row[0] not in byte_tokens and _LIKE_A_BYTE.fullmatch(text):
            raise ExportError(f"the row {row[0]!r} decodes to {text!r}, which the file reads as a byte; rename it")
        if text != token:
            texts[token] = text
    return texts
