"""Which of a vocabulary's pieces a host can take."""

from unicodedata import category

from ..vocabulary import Vocabulary
from .fingerprint import FINGERPRINT_TEXT, characters_left_in_bytes
from .host import GraftError, Host
from .japanese import is_japanese


def usable_pieces(host: Host, vocabulary: Vocabulary) -> list[str]:
    """The pieces to graft, in the vocabulary's order, followed by any of their characters that have no row."""
    if vocabulary.rules.loses_text:
        raise GraftError(
            "this vocabulary folds or drops characters, which a host cannot do; "
            "graft a lossless one, such as swe-lossless-32k or one from swe-tokenizer train --lossless"
        )
    pieces = [piece for (piece,) in vocabulary.spellings if is_japanese(piece) and not _is_cut_by_some_loaders(piece)]
    pieces = list(dict.fromkeys([*pieces, *"".join(pieces)]))

    # Added tokens are cut out of a text before the merges see it.
    added = [token for token in host.added_tokens if is_japanese(token)]
    pieces = [piece for piece in pieces if host.leaves_whole(piece) and not any(token in piece for token in added)]
    if not host.is_byte_level:
        return pieces

    in_bytes = characters_left_in_bytes(host)
    return [
        piece
        for piece in pieces
        if in_bytes.isdisjoint(piece)
        and (len(piece) == 1 or piece not in FINGERPRINT_TEXT)
        and all(byte in host.ids for byte in host.spell(piece))
    ]


def _is_cut_by_some_loaders(piece: str) -> bool:
    """Loaders of one host can disagree on where digits and runs of spaces end, as transformers 4 and 5 do for SmolLM2.

    They give the same ids all the same if no token joins such a character to another.
    """
    return len(piece) > 1 and any(char.isspace() or category(char).startswith("N") for char in piece)
