"""Putting a graft together."""

import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from numbers import Integral
from typing import NamedTuple

from tokenizers import Tokenizer

from ..vocabulary import Vocabulary
from .checking import check_graft, reads_typed_special_tokens, unreached
from .host import GraftError, Host, Merge, ids_of
from .japanese import is_japanese, may_be_chinese
from .merges import byte_fallback_merges, byte_level_merges, merges_after_the_hosts
from .pieces import japanese_pieces, steps_to, usable
from .ranking import by_saving


@dataclass(frozen=True, kw_only=True)
class GraftOptions:
    """As `graft_tokenizer` describes them."""

    max_new_ids: int | None = None
    texts: Sequence[str] = ()
    words: Sequence[str] = ()
    keep_chinese: bool | None = None

    def __post_init__(self) -> None:
        size = self.max_new_ids
        if size is not None and (isinstance(size, bool) or not isinstance(size, Integral) or size < 1):
            raise ValueError(f"max_new_ids must be a whole number from 1 up, not {size!r:.60}")
        if self.keep_chinese not in (None, True, False):
            raise TypeError(f"keep_chinese must be True, False or None, not {self.keep_chinese!r:.60}")


class Graft(NamedTuple):
    new_ids: dict[str, int]  # by token string, in order, starting at the host's `next_id`
    merges: list[Merge]  # all of them, the host's included
    tokenizer: Tokenizer  # as `Host.tokenizer_with` makes it
    keeps_chinese: bool
    refused_words: list[str]


Plan = Callable[[list[str]], tuple[list[str], list[Merge]]]  # from pieces to the new tokens and all the merges


def make_graft(host: Host, vocabulary: Vocabulary, options: GraftOptions, *, is_second: bool = False) -> Graft:
    """Graft a lossless vocabulary's Japanese pieces on to `host`, and check the result.

    Unless it keeps its Chinese, a byte-level host loses the merges that cut across Japanese words, though not their
    ids. `is_second` says that its merges come from an earlier graft. They then all stay, and its pieces get merges with
    the new ones, or a new piece that formed first could put an earlier one out of reach.
    """
    keeps_chinese = host.knows_chinese() if options.keep_chinese is None else options.keep_chinese
    plan = partial(_plan, host, keeps_chinese=keeps_chinese, keep_crossing=is_second)
    pieces = usable(host, japanese_pieces(vocabulary))
    if keeps_chinese:
        pieces = [piece for piece in pieces if not may_be_chinese(piece)]
    earlier = _pieces_in_use(host) if is_second else []
    wanted = usable(host, (step for word in usable(host, options.words) for step in steps_to(word)))
    pieces = list(dict.fromkeys([*earlier, *pieces, *wanted]))

    pieces, graft = _reachable(host, pieces, plan, choose=list)
    if options.max_new_ids is not None and len(graft.new_ids) > options.max_new_ids:
        counts = Counter(id_ for ids in ids_of(graft.tokenizer, options.texts) for id_ in ids)
        by_piece = {host.read(str(graft.tokenizer.id_to_token(id_))): count for id_, count in counts.items()}
        ranking = by_saving(host, pieces, by_piece)
        choose = partial(_best, ranking=ranking, required={*earlier, *wanted}, plan=plan, room=options.max_new_ids)
        pieces, graft = _reachable(host, pieces, plan, choose)

    if reads_typed_special_tokens(host, graft.tokenizer):  # Most hosts do not need the setting that causes this.
        graft = graft._replace(
            tokenizer=host.tokenizer_with(host.ids | graft.new_ids, graft.merges, ignore_merges=False)
        )
    check_graft(host, graft.tokenizer, pieces)
    words = list(dict.fromkeys(options.words))
    refused = unreached(host, graft.tokenizer, words)
    return graft._replace(keeps_chinese=keeps_chinese, refused_words=[word for word in words if word in refused])


def _reachable(
    host: Host, candidates: list[str], plan: Plan, choose: Callable[[list[str]], list[str]]
) -> tuple[list[str], Graft]:
    """Graft the chosen pieces. One is out of reach if every way to it leads through one that was left out."""
    while True:
        pieces = choose(candidates)
        new_pieces = [piece for piece in pieces if host.spell(piece) not in host.ids]
        if not new_pieces:
            raise GraftError(
                "the host already has every Japanese piece of this vocabulary that it can use, as after a graft of it; "
                "use the host as it is, or graft another vocabulary"
            )
        new_tokens, merges = plan(pieces)
        new_ids = {token: id_ for id_, token in enumerate(new_tokens, host.next_id)}
        tokenizer = host.tokenizer_with(host.ids | new_ids, merges)
        lost = unreached(host, tokenizer, new_pieces)
        if not lost:
            return pieces, Graft(new_ids, merges, tokenizer, keeps_chinese=False, refused_words=[])
        lost_characters = {piece for piece in lost if len(piece) == 1}
        candidates = [piece for piece in candidates if piece not in lost and lost_characters.isdisjoint(piece)]


def _best(candidates: list[str], *, ranking: list[str], required: set[str], plan: Plan, room: int) -> list[str]:
    """As many of the best candidates as give at most `room` new ids, in their own order."""

    @cache
    def first(count: int) -> list[str]:
        chosen = required.union(ranking[:count])
        return [piece for piece in candidates if piece in chosen]

    count = bisect.bisect_right(range(len(ranking) + 1), room, key=lambda count: len(plan(first(count))[0])) - 1
    if count < 0 or not plan(first(count))[0]:
        needed = len(plan(first(count + 1))[0])
        raise GraftError(f"this graft needs at least {needed:,} new ids; raise max_new_ids, or give fewer words")
    return first(count)


def _pieces_in_use(host: Host) -> list[str]:
    """The host's Japanese pieces, in the order of their ids."""
    texts = [host.read(token) for token in sorted(host.ids, key=host.ids.__getitem__)]
    pieces = [text for text in texts if is_japanese(text) and host.spell(text) in host.ids]
    unused = unreached(host, host.tokenizer, pieces)
    return [piece for piece in pieces if piece not in unused]


def _plan(host: Host, pieces: list[str], *, keeps_chinese: bool, keep_crossing: bool) -> tuple[list[str], list[Merge]]:
    new_pieces = [piece for piece in pieces if host.spell(piece) not in host.ids]
    tokens = [host.spell(piece) for piece in new_pieces]
    if not host.is_byte_level:
        return tokens, byte_fallback_merges(host, new_pieces)
    if keeps_chinese:
        merges = merges_after_the_hosts(host, new_pieces)
    else:
        merges = byte_level_merges(host, pieces, keep_crossing=keep_crossing)
    tokens += [left + right for left, right in merges]  # this adds the first bytes of characters
    return [token for token in dict.fromkeys(tokens) if token not in host.ids], merges
