"""The lossless rules as a tokenizer.json that every runtime reads alike: a `Split` on the trie of the pieces.

A space becomes ▁, as in the token strings. A typed ▁ must then not be taken for one, and since ▁ is a token the model
would never turn it into bytes. So the normalizer writes the names of its three bytes, each after a space, which by then
is free to serve as a mark.
"""

from ..encoder import SWEEncoder
from ..rules import BYTE_TOKENS, SPACE_SIGN
from ..vocabulary import Vocabulary
from .components import replace, replace_text, split
from .construction import Construction, ExportOptions
from .decoding import check_texts
from .errors import ExportError
from .patterns import piece_of
from .pieces import winning_spellings

_TYPED_SIGN = "".join(" " + BYTE_TOKENS[byte] for byte in SPACE_SIGN.encode())


def lossless_construction(encoder: SWEEncoder, options: ExportOptions) -> Construction:
    check_space_has_row(encoder.vocabulary)
    normalizers = [
        replace_text(SPACE_SIGN, SPACE_SIGN + " "),
        replace(f"(?<!{SPACE_SIGN}) ", SPACE_SIGN),  # every space but those that the first step wrote
        replace_text(SPACE_SIGN + " ", _TYPED_SIGN),
    ]
    pieces = ["(?<= )<0x..>", piece_of(winning_spellings(encoder.vocabulary).values(), start="[^ ]")]
    # The second decoder is for a word with a ▁ that the stock add_tokens added, and so normalized.
    decoders = [replace_text(SPACE_SIGN, " "), replace_text(_TYPED_SIGN, SPACE_SIGN)]
    marks = (SPACE_SIGN, _TYPED_SIGN)
    check_texts(encoder, marks)
    return Construction(normalizers, split(pieces), decoders, marks)


def check_space_has_row(vocabulary: Vocabulary) -> None:
    if " " not in vocabulary.ids:
        raise ExportError(f"the space has no entry, so it would become the bytes of {SPACE_SIGN}; add the entry \\s")
