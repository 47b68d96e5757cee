"""What a graft must leave alone so that llama.cpp's converter still knows a byte-level host.

The converter tells pre-tokenizers apart by a hash of the ids of one text, and stops at a hash that it does not know.
"""

from itertools import accumulate

from .host import Host
from .japanese import block_of, is_japanese

# The only part of that text with characters that we take for Japanese, with a neighbour on each side.
FINGERPRINT_TEXT = "?我想在apple工作1314151天～ -"


def characters_left_in_bytes(host: Host) -> set[str]:
    """The characters that must not become tokens.

    They are those of the text that the host writes in bytes. If it does not even join their first two bytes, no other
    character that starts with those bytes can be built either.
    """
    tokens = host.tokenizer.encode(FINGERPRINT_TEXT, add_special_tokens=False).tokens
    cuts = set(accumulate(map(len, tokens)))
    spelled = "".join(tokens)
    left = set()
    for char in filter(is_japanese, FINGERPRINT_TEXT):
        start = spelled.find(host.spell(char))
        if start < 0:  # the host's normalizer has replaced it
            continue
        if start + 1 in cuts:
            left.update(block_of(char))
        elif start + 2 in cuts:
            left.add(char)
    return left
