"""Putting a graft together."""

from typing import NamedTuple

from tokenizers import Tokenizer

from ..basics.collector import collector_paused
from ..vocabulary import Vocabulary
from .checking import check_graft, unreached
from .host import GraftError, Host, Merge
from .japanese import is_japanese
from .merges import byte_fallback_merges, byte_level_merges
from .pieces import usable_pieces


class Graft(NamedTuple):
    new_ids: dict[str, int]  # by token string, in order, starting at the host's `next_id`
    merges: list[Merge]  # all of them, the host's included
    tokenizer: Tokenizer  # as `Host.tokenizer_with` makes it


@collector_paused()
def make_graft(host: Host, vocabulary: Vocabulary, *, is_second: bool = False) -> Graft:
    """Graft a lossless vocabulary's Japanese pieces on to `host`, and check the result.

    A byte-level host loses the merges that cut across Japanese words, though not their ids. `is_second` says that its
    merges come from an earlier graft. They then all stay, and its pieces get merges with the new ones, or a new piece
    that formed first could put an earlier one out of reach.
    """
    pieces = usable_pieces(host, vocabulary)
    if is_second:
        pieces = list(dict.fromkeys([*_japanese_pieces(host), *pieces]))
    while True:
        new_pieces = [piece for piece in pieces if host.spell(piece) not in host.ids]
        if not new_pieces:
            raise GraftError(
                "the host already has every Japanese piece of this vocabulary that it can use, as after a graft of it; "
                "use the host as it is, or graft another vocabulary"
            )
        graft = _assemble(host, pieces, new_pieces, keep_crossing=is_second)
        # A piece is out of reach if every way to it leads through one that was left out.
        lost = unreached(host, graft.tokenizer, new_pieces)
        if not lost:
            break
        lost_characters = {piece for piece in lost if len(piece) == 1}
        pieces = [piece for piece in pieces if piece not in lost and lost_characters.isdisjoint(piece)]
    check_graft(host, graft.tokenizer, pieces)
    return graft


def _japanese_pieces(host: Host) -> list[str]:
    """Those that the host uses, in the order of their ids."""
    texts = [host.read(token) for token in sorted(host.ids, key=host.ids.__getitem__)]
    pieces = [text for text in texts if is_japanese(text) and host.spell(text) in host.ids]
    unused = unreached(host, host.tokenizer, pieces)
    return [piece for piece in pieces if piece not in unused]


def _assemble(host: Host, pieces: list[str], new_pieces: list[str], *, keep_crossing: bool) -> Graft:
    tokens = [host.spell(piece) for piece in new_pieces]
    if host.is_byte_level:
        merges = byte_level_merges(host, pieces, keep_crossing=keep_crossing)
        tokens += [left + right for left, right in merges]  # this adds the first bytes of characters
    else:
        merges = byte_fallback_merges(host, new_pieces)
    new_tokens = [token for token in dict.fromkeys(tokens) if token not in host.ids]
    new_ids = {token: id_ for id_, token in enumerate(new_tokens, host.next_id)}
    return Graft(new_ids, merges, host.tokenizer_with(host.ids | new_ids, merges))
