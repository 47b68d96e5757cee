"""Encoding one text around its added tokens, with the span of each id."""

from typing import Any

from ..checks import check_text
from ..edits import Span
from ..encoder import SWEEncoder
from .added import AddedTokens


def encode_text(
    encoder: SWEEncoder, added: AddedTokens, text: str, offsets: bool, options: dict[str, Any]
) -> tuple[list[int], list[Span]]:
    """Return the ids and, if `offsets`, their spans. `options` are the encoder's."""
    if not isinstance(text, str) or not added.pattern.search(text):
        return encoder.encode_with_offsets(text, **options) if offsets else (encoder.encode(text, **options), [])
    check_text(text)  # here, so that an error's index is into the whole text
    ids: list[int] = []
    spans: list[Span] = []
    for start, end, id_ in added.split(text, options["split_special_tokens"]):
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
