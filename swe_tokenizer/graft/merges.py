"""The tokens and merges that make a host cut Japanese into our pieces."""

from collections.abc import Collection, Container, Iterator

from .host import Host, Merge
from .japanese import JAPANESE, block_of, may_be_chinese, may_cross_words


def byte_level_merges(host: Host, pieces: list[str], *, keep_crossing: bool) -> list[Merge]:
    """Characters are built first, then our pieces, and only then may the host's merges join what is left."""
    spelled = [host.spell(piece) for piece in pieces]
    ours = dict.fromkeys(spelled)
    merges = list(_character_merges(host, [piece for piece in pieces if len(piece) == 1]))
    for token in spelled:
        merges += _splits(token, ours)
    for left, right in host.merges:
        if keep_crossing or left + right in ours or not may_cross_words(host.read(left + right)):
            merges.append((left, right))
    return list(dict.fromkeys(merges))  # of two equal merges, the library would give both the later one's rank


def merges_after_the_hosts(host: Host, pieces: list[str]) -> list[Merge]:
    """All the host's merges come first. Each of ours makes one of `pieces`, so it can change no text without one."""
    merges = list(host.merges)
    known = host.ids.keys() | set(map(host.spell, pieces))
    for piece in pieces:
        token = host.spell(piece)
        if len(piece) > 1:
            halves = [(host.spell(piece[:cut]), host.spell(piece[cut:])) for cut in range(len(piece) - 1, 0, -1)]
            merges += [(left, right) for left, right in halves if left in known and right in known]
        elif len(parts := host.cut(token)) == 2:
            merges.append((parts[0], parts[1]))
        elif piece < "\u3100" or may_be_chinese(piece):
            # The first bytes of a kanji may start a Chinese one too, so only kana and the user's words get them.
            merges += [(token[:end], token[end]) for end in range(1, len(token))]
    return list(dict.fromkeys(merges))


def _character_merges(host: Host, characters: Collection[str]) -> Iterator[Merge]:
    """Join each character's bytes from the left. Two later bytes are never joined first: other scripts have them too.

    The host may build its own characters in another order, which these merges would cut short. So its characters that
    start with the same bytes as one of ours get such merges too.
    """
    blocks = {block_of(char)[0] for char in characters}
    neighbours = [char for first in sorted(blocks) for char in block_of(first) if host.spell(char) in host.ids]
    for char in [*characters, *neighbours]:
        token = host.spell(char)
        for end in range(1, len(token)):
            yield token[:end], token[end]


def byte_fallback_merges(host: Host, new_pieces: list[str]) -> list[Merge]:
    """The host's merges come first, and ours after them.

    sentencepiece and llama.cpp read no merges: they join any two tokens that spell a third, by that token's score.
    These merges do the same, so they include the new ways to spell the host's own tokens.
    """
    known = host.ids.keys() | new_pieces
    merged = dict.fromkeys(left + right for left, right in host.merges)
    merges = list(host.merges)
    for token in [*filter(JAPANESE.search, merged), *new_pieces]:
        merges += _splits(token, known)
    return list(dict.fromkeys(merges))


def _splits(token: str, known: Container[str]) -> list[Merge]:
    """Every way to make a token from two others. With them all, the order in which its parts form does not matter."""
    halves = [(token[:cut], token[cut:]) for cut in range(len(token) - 1, 0, -1)]
    return [(left, right) for left, right in halves if left in known and right in known]
