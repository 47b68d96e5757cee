"""Which of a vocabulary's pieces a host can take."""

from collections.abc import Iterable
from unicodedata import category

from ..vocabulary import Vocabulary
from .fingerprint import FINGERPRINT_TEXT, characters_left_in_bytes
from .host import GraftError, Host
from .japanese import is_japanese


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
