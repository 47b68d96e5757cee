"""Which of a vocabulary's pieces a host can take, and which of them save most tokens."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from unicodedata import category

from ..vocabulary import Vocabulary
from .fingerprint import FINGERPRINT_TEXT, characters_left_in_bytes
from .host import GraftError, Host
from .japanese import is_japanese

_GENERAL_WEIGHT = 1000  # the count of the commonest piece in general Japanese, beside counts in the user's texts


def japanese_pieces(vocabulary: Vocabulary) -> list[str]:
    """In the vocabulary's order, which is the commonest first, and then any of their characters that have no entry."""
    if vocabulary.rules.loses_text:
        raise GraftError(
            "this vocabulary folds or drops characters, which a host cannot do; "
            "graft a lossless one, such as swe-lossless-32k or one from swe-tokenizer train --lossless"
        )
    pieces = [piece for (piece,) in vocabulary.spellings if is_japanese(piece) and not _is_cut_by_some_loaders(piece)]
    return list(dict.fromkeys([*pieces, *"".join(pieces)]))


def steps_to(word: str) -> list[str]:
    """The pieces through which merges build a word: its characters and its prefixes."""
    return [*word, *(word[:end] for end in range(2, len(word) + 1))]


def usable(host: Host, pieces: Iterable[str]) -> list[str]:
    """Those that the host can give as one token, without a change to the ids of other text."""
    added = [token for token in host.added_tokens if is_japanese(token)]  # they are cut out before the merges
    found = [
        piece
        for piece in pieces
        if is_japanese(piece)
        and not _is_cut_by_some_loaders(piece)
        and host.leaves_whole(piece)
        and not any(token in piece for token in added)
    ]
    if not host.is_byte_level:
        return found

    in_bytes = characters_left_in_bytes(host)
    return [
        piece
        for piece in found
        if in_bytes.isdisjoint(piece)
        and (len(piece) == 1 or piece not in FINGERPRINT_TEXT)
        and all(byte in host.ids for byte in host.spell(piece))
    ]


def _is_cut_by_some_loaders(piece: str) -> bool:
    """Loaders of one host can disagree on where digits and runs of spaces end, as transformers 4 and 5 do for SmolLM2.

    They give the same ids all the same if no token joins such a character to another.
    """
    return len(piece) > 1 and any(char.isspace() or category(char).startswith("N") for char in piece)


def by_saving(host: Host, pieces: list[str], counts: Mapping[str, int]) -> list[str]:
    """Order the pieces by the tokens that they save. `counts` says how often a whole graft gave each on some text.

    A character saves all of its bytes but one wherever it stands. A longer piece saves one token in each word that
    starts with it. So the steps to a piece always come before it. Zipf's law stands in for counts of general Japanese.
    """
    savings: dict[str, float] = defaultdict(float)
    bytes_saved = {piece: max(len(host.cut(host.spell(piece))) - 1, 1) for piece in pieces if len(piece) == 1}
    for rank, piece in enumerate(pieces, 1):
        count = counts.get(piece, 0) + _GENERAL_WEIGHT / rank
        for step in steps_to(piece):
            savings[step] += count * bytes_saved.get(step, 1)
    return sorted(pieces, key=lambda piece: (-savings[piece], len(piece)))
