"""What a transfer needs to know of a grafted tokenizer."""

import re
from typing import Any

from ..graft import Host
from ..graft.host import BYTE_LEVEL
from ..graft.japanese import JAPANESE
from ..graft.tokenizer import graft_record
from ..saved.model import GRAFT_KEY
from .parts import Parts, id_count

# The first bytes of a character that already show it to be kana, Japanese punctuation or a common kanji.
_JAPANESE_START = re.compile(rb"\xe3[\x80-\x83]|\xe4[\xb8-\xbf]|[\xe5-\xe9]")
_BYTE_OF_LETTER = {letter: bytes([value]) for value, letter in enumerate(BYTE_LEVEL)}


def stored_record(tokenizer: Any) -> dict[str, Any] | None:
    """The tokenizer's latest graft, as a model's config names it."""
    record = graft_record(tokenizer)
    return None if record is None else record.stored()


def first_graft_id(grafted: Any) -> int:
    record = graft_record(grafted)
    assert record is not None
    return record.first_id


def has_graft_rows(model: Any, grafted: Any) -> bool:
    """Whether the model has been through a transfer to this very tokenizer."""
    is_recorded = getattr(model.config, GRAFT_KEY, None) == stored_record(grafted)
    return is_recorded and len(model.get_input_embeddings().weight) >= id_count(grafted)


def host_pieces(host: Any, grafted: Any) -> Parts:
    """For each id past the host's, the host's tokens that spell the same. No list is empty.

    The mean for `でで` would be the row of `で`, and that for `社会` the row of `会社`. Equal rows tie in every
    prediction, and programs break ties differently. So such a token also gets a piece of its own, its name.
    """
    bpe = Host(host.backend_tokenizer.to_str()).tokenizer.model  # it takes a token's string, even half a character
    added = grafted.added_tokens_decoder
    new_ids = list(range(id_count(host), id_count(grafted)))
    pieces: Parts = []
    taken: set[frozenset[int]] = set()
    for id_, token in zip(new_ids, grafted.convert_ids_to_tokens(new_ids), strict=True):
        if id_ not in added:
            found = [piece.id for piece in bpe.tokenize(token)]
        else:
            found = [] if added[id_].special else host.encode(token, add_special_tokens=False)
        is_distinct = len(set(found)) > 1 and frozenset(found) not in taken
        taken.add(frozenset(found))
        pieces.append(found if is_distinct else [*found, token])
    return pieces


def japanese_ids(grafted: Any) -> list[int]:
    """The ids that cannot occur in text without Japanese characters: the graft's own, and some of the host's."""
    has_fallback = grafted.backend_tokenizer.model.byte_fallback
    added = grafted.get_added_vocab()
    found = []
    first_new_id = first_graft_id(grafted)
    for token, id_ in grafted.get_vocab().items():
        if not has_fallback:
            spelling = b"".join(_BYTE_OF_LETTER.get(letter, b"") for letter in token)
        elif byte := re.fullmatch("<0x([0-9A-F]{2})>", token):
            spelling = bytes.fromhex(byte[1])
        else:
            spelling = token.encode()
        is_japanese = _JAPANESE_START.search(spelling) or JAPANESE.search(spelling.decode(errors="ignore"))
        if (is_japanese or id_ >= first_new_id) and token not in added:
            found.append(id_)
    return sorted(found)
