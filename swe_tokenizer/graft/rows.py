"""The first embeddings of new tokens, from those of the old tokens that spell them. Importing this needs torch."""

import itertools
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from ..rules import BYTE_TOKENS
from .host import BYTE_LEVEL, Host

# An id of the old tokenizer, or the name of something that it has no token for, such as an unknown character.
Part = int | str
Parts = list[list[Part]]  # for each new id, what it is made of

# A token of several parts is rarer than any of them: its output bias is lowered by this for each part past the first.
_BIAS_PER_PART = 1.5
# How far the row of something new lies from the mean row, as a share of the old rows' own spread.
_NEW_ROW_SPREAD = 0.5
_ROW_MULTIPLE = 64  # tensor parallelism divides a table's rows among the devices
_NEVER_IN_UTF8 = (0xC0, 0xC1, *range(0xF5, 0x100))
_LOWEST_BIAS = -1e4  # float16 holds it


class Extension(NamedTuple):
    """How a host's tables grow to a graft's."""

    host_ids: int
    parts: Parts  # for each id past those
    unused_ids: list[int]  # the host's bytes that no text holds, which its model has learnt never to give

    @classmethod
    def of(cls, host: Host, grafted: Tokenizer) -> "Extension":
        """The mean for `でで` would be the row of `で`, and that for `社会` the row of `会社`. Equal rows tie in every
        prediction, and programs break ties differently. So such a token also gets a part of its own, its name.
        """
        added = grafted.get_added_tokens_decoder()
        parts: Parts = []
        taken: set[frozenset[int]] = set()
        for id_ in range(host.next_id, max(grafted.get_vocab().values()) + 1):
            token = str(grafted.id_to_token(id_))
            if id_ not in added:
                found = [host.ids[part] for part in host.cut(token)]
            else:
                found = [] if added[id_].special else host.tokenizer.encode(token, add_special_tokens=False).ids
            is_distinct = len(set(found)) > 1 and frozenset(found) not in taken
            taken.add(frozenset(found))
            parts.append([*found] if is_distinct else [*found, token])
        names = [(BYTE_LEVEL if host.is_byte_level else BYTE_TOKENS)[value] for value in _NEVER_IN_UTF8]
        return cls(host.next_id, parts, [host.ids[name] for name in names if name in host.ids])

    def row_count(self, host_rows: int) -> int:
        ids = self.host_ids + len(self.parts)
        multiple = _ROW_MULTIPLE if host_rows % _ROW_MULTIPLE == 0 else 1
        return max(host_rows, ids + -ids % multiple)

    def extended(self, table: Tensor) -> Tensor:
        """Keep the host's rows, and add the graft's. A spare row gets logits below those that are ever chosen."""
        kept = table[: self.host_ids]
        missing: Parts = [[id_] for id_ in range(len(kept), self.host_ids)]
        rows = torch.cat([kept, mixed(kept, missing + self.parts).to(kept)])
        rows = torch.cat([rows, table[len(rows) :]])
        unused = kept[self.unused_ids] if len(self.unused_ids) > 1 else kept
        spare = unused.mean(0, dtype=torch.float32) if table.dim() > 1 else torch.tensor(_LOWEST_BIAS)
        return torch.cat([rows, spare.to(rows).expand(self.row_count(len(table)) - len(rows), *table.shape[1:])])


def mixed(old: Tensor, parts: Parts) -> Tensor:
    """Return the mean of each token's parts, for a matrix or a bias. An id that has no row counts as something new."""
    rows = old.to("cpu", torch.float32).reshape(len(old), -1)
    flat = list(itertools.chain.from_iterable(parts))
    unknown = dict.fromkeys(part for part in flat if isinstance(part, str) or part >= len(rows))
    places = {part: place for place, part in enumerate(unknown, len(rows))}
    # Equal rows could not be told apart at first, so each new thing gets some noise of its own.
    noise = torch.randn(len(places), rows.shape[1], generator=torch.Generator().manual_seed(0))
    fresh = rows.mean(0) + noise * rows.std(0) * (_NEW_ROW_SPREAD if old.dim() > 1 else 0.0)
    counts = torch.tensor([len(found) for found in parts], dtype=torch.long)
    indices = torch.tensor([places.get(part, part) for part in flat], dtype=torch.long)
    means = torch.nn.functional.embedding_bag(indices, torch.cat([rows, fresh]), counts.cumsum(0) - counts, mode="mean")
    if old.dim() == 1:
        return means[:, 0] - _BIAS_PER_PART * (counts - 1)
    return means.reshape(len(parts), *old.shape[1:])
