"""The most valuable set of pieces that is closed under prefixes, which is a subtree of the trie at its root."""

import numpy as np

from .trie import ROOT, Floats, Mask, Trie


def best_subtree(trie: Trie, gains: Floats, size: int, kept: Mask) -> Mask:
    """Choose `size` nodes, with all of `kept`, whose gains have about the largest sum.

    Each entry has a price, and a branch stays only if it pays for all of its own: ありが saves little itself, but
    ありがとう pays for it. The price is the lowest at which the branches fit. A piece is chosen only together with
    its characters, unless it is kept. `gains` are whole numbers, and `kept` is closed under prefixes.
    """
    if size >= len(trie) - 1:
        return trie.lengths > 0
    ceilings = trie.least_of_characters(np.where(kept, np.inf, gains))

    too_low, price = -1, int(gains.max()) + 1
    while price - too_low > 1 + price // 256:
        middle = (too_low + price) // 2
        if np.count_nonzero(_paying(trie, gains, middle, kept, ceilings)) > size:
            too_low = middle
        else:
            price = middle
    chosen = _paying(trie, gains, price, kept, ceilings)

    # Branches come whole, so a few entries are left over. They go to the best single nodes.
    while spare := size - np.count_nonzero(chosen):
        has_parts = (chosen[trie.parents] & chosen[trie.last_characters]) | (trie.lengths == 1)
        next_nodes = np.flatnonzero(has_parts & ~chosen)
        chosen[next_nodes[np.argsort(-gains[next_nodes], kind="stable")[:spare]]] = True
    return chosen


def _paying(trie: Trie, gains: Floats, price: int, kept: Mask, ceilings: Floats) -> Mask:
    """The nodes whose branches, and whose prefixes' branches, gain more than `price` for each entry."""
    profits = np.where(ceilings > price, gains - price, -np.inf)
    for level in reversed(trie.levels[1:]):
        profits[: level.start] += np.bincount(trie.parents[level], np.maximum(profits[level], 0), level.start)
    chosen = (profits > 0) | kept
    for level in trie.levels[1:]:
        chosen[level] &= chosen[trie.parents[level]]
    chosen[ROOT] = False
    return chosen
