"""The file's decoder.

A token is usually an entry's name. But the stock add_tokens stores its word normalized, with the tags and marks that
the normalizer writes, so the decoder undoes those within a token too.
"""

import re
from collections.abc import Collection, Mapping

from ..encoder import SWEEncoder
from ..rules import BYTE_TAGS
from ..vocabulary.names import entry_texts
from .components import Component, replace
from .construction import Construction, ExportOptions
from .errors import ExportError
from .fences import Fence
from .patterns import ANY, any_of, escape

_LIKE_A_BYTE = re.compile("<0x[0-9A-Fa-f+][0-9A-Fa-f]>")  # all that ByteFallback reads as a byte
_JS_SUBSTITUTION = re.compile(r"\$[$&`']")


def whole_decoder(construction: Construction) -> Component:
    return {"type": "Sequence", "decoders": [*construction.decoders, {"type": "ByteFallback"}, {"type": "Fuse"}]}


def tag_decoders(encoder: SWEEncoder, options: ExportOptions, fence: Fence) -> list[Component]:
    """Replace a tag that is a whole token or stands between marks, so that a typed <SP> stays as it is."""
    check_texts(encoder, fence.marks)
    texts = {}
    all_texts = entry_texts(encoder.vocabulary, encoder.emoji)
    for token, name, text in zip(encoder.vocabulary.tokens, options.names.tokens, all_texts, strict=True):
        if options.for_js and text != token and _JS_SUBSTITUTION.search(text):
            raise ExportError(f"{token!r} decodes to {text!r}, whose $ JavaScript would expand; change the text")
        if text != name:
            texts[name] = text

    steps = []
    while texts:
        # One token's text may be another token, whose own pass must then come first.
        ready = {token: text for token, text in texts.items() if text not in texts}
        if not ready:
            token, text = next(iter(texts.items()))
            raise ExportError(f"{token!r} decodes to {text!r}, and such tokens form a circle; change one of the texts")
        for token, text in ready.items():
            steps.append(replace(f"{_whole(token)}|{fence.around(token)}", text))
            del texts[token]
    if fence.opening:
        return [*steps, replace(any_of(fence.marks), "")]
    # A normalized word ends with the mark. One that does not was added as it is, and keeps what it holds.
    mark = escape(fence.closing)
    return [*steps, replace(rf"{mark}(?=(?:{ANY}*{mark})?\z)", "")]


def check_texts(encoder: SWEEncoder, marks: Collection[str]) -> None:
    """Refuse an entry whose text the decoder would go on to change."""
    vocabulary = encoder.vocabulary
    marked = re.compile("|".join(map(re.escape, marks)))
    for (first, *_), text in zip(vocabulary.spellings, entry_texts(vocabulary, encoder.emoji), strict=True):
        if text[0] == "<" and _LIKE_A_BYTE.fullmatch(text) and first not in BYTE_TAGS:
            raise ExportError(f"the entry {first!r} decodes to {text!r}, which the file reads as a byte; rename it")
        if mark := marked.search(text):
            raise ExportError(f"the entry {first!r} decodes to text with {mark[0]!a}, which the file uses; remove it")


def shield_added_tokens(decoder: Component, contents: Mapping[int, str], marks: Collection[str]) -> None:
    """Carry added tokens that hold a mark, or look like a byte as <0xab> does, past the decoder under other names."""
    steps = decoder["decoders"]
    for id_, content in contents.items():
        if _LIKE_A_BYTE.fullmatch(content) or any(mark in content for mark in marks):
            alias = f"\0{id_}\0"
            steps.insert(0, replace(_whole(content), alias))
            steps.insert(-1, replace(_whole(alias), content))


def _whole(token: str) -> str:
    return rf"\A{escape(token)}\z"
