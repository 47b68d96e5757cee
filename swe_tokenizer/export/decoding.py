"""The file's decoder."""

import re

from ..encoder import SWEEncoder
from ..matcher.building import decoded_bytes
from ..rules import BYTE_TAGS, BYTE_TOKENS
from .components import Component, replace
from .errors import ExportError
from .patterns import escape

_LIKE_A_BYTE = re.compile("<0x[0-9A-Fa-f+][0-9A-Fa-f]>")  # all that ByteFallback reads as a byte
_JS_SUBSTITUTION = re.compile(r"\$[$&`']")


def decoder(encoder: SWEEncoder, for_js: bool) -> Component:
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
            steps.append(replace(rf"\A{escape(token)}\z", text))
            del texts[token]
    return {"type": "Sequence", "decoders": [*steps, {"type": "ByteFallback"}, {"type": "Fuse"}]}


def _texts_unlike_tokens(encoder: SWEEncoder) -> dict[str, str]:
    vocabulary = encoder.vocabulary
    byte_tokens = dict(zip(BYTE_TAGS, BYTE_TOKENS, strict=True))
    texts = {}
    for token, row, data in zip(
        vocabulary.tokens, vocabulary.spellings, decoded_bytes(vocabulary, encoder.emoji), strict=True
    ):
        text = byte_tokens.get(row[0]) or data.decode()
        if row[0] not in byte_tokens and _LIKE_A_BYTE.fullmatch(text):
            raise ExportError(
                f"the row {row[0]!r} decodes to {text!r}, which tokenizer.json reads as a byte; rename it"
            )
        if text != token:
            texts[token] = text
    return texts
