"""What starts the random stream of each text under dropout."""

import hashlib
import operator
import random

from ..basics.checks import check_dropout, check_text


def stream_seed(text: str, dropout: float, seed: int | None) -> int:
    """Check the dropout options, and return what starts this text's random stream."""
    if seed is None and type(dropout) is float and dropout == 0:
        return 0
    check_dropout(dropout, seed)
    if not dropout:
        return 0
    if seed is None:
        return random.getrandbits(64)
    # Mixing in the text keeps the draws of different texts apart, whatever their order or their worker.
    check_text(text)
    digest = hashlib.blake2b(b"%d:" % operator.index(seed), digest_size=8)
    digest.update(text.encode())
    return int.from_bytes(digest.digest())


def stream_seeds(texts: list[str], dropout: float, seed: int | None) -> list[int] | None:
    return [stream_seed(text, dropout, seed) for text in texts] if dropout else None
