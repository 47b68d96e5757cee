"""What a transfer needs to know of a grafted tokenizer."""

from typing import Any

from ...graft import Host
from ...saved.model import GRAFT_KEY
from ..grafting import graft_record
from .parts import Parts, id_count


def stored_record(tokenizer: Any) -> dict[str, Any] | None:
    """The tokenizer's latest graft, as a model's config names it."""
    record = graft_record(tokenizer)
    return None if record is None else {"version": 1, **record._asdict()}


def has_graft_rows(model: Any, grafted: Any) -> bool:
    """Whether the model has been through a transfer to this very tokenizer."""
    is_recorded = getattr(model.config, GRAFT_KEY, None) == stored_record(grafted)
    return is_recorded and len(model.get_input_embeddings().weight) >= id_count(grafted)


def host_pieces(host: Any, grafted: Any) -> Parts:
    """For each id past the host's, the host's tokens that spell the same. No list is empty."""
    bpe = Host(host.backend_tokenizer.to_str()).tokenizer.model  # it takes a token's string, even half a character
    added = grafted.added_tokens_decoder
    new_ids = list(range(id_count(host), id_count(grafted)))
    pieces: Parts = []
    for id_, token in zip(new_ids, grafted.convert_ids_to_tokens(new_ids), strict=True):
        if id_ not in added:
            found = [piece.id for piece in bpe.tokenize(token)]
        else:
            found = [] if added[id_].special else host.encode(token, add_special_tokens=False)
        pieces.append(found or [token])
    return pieces
