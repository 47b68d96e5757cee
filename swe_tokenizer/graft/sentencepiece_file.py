"""A graft as `tokenizer.model`, which llama.cpp's converter and sentencepiece read in place of tokenizer.json."""

import struct

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from .checking import fail, joined
from .construction import Graft
from .host import GraftError, Host, ids_of
from .japanese import JAPANESE

_NORMAL, _CONTROL, _USER_DEFINED = 1, 3, 4  # the format's types of piece


def extended_sentencepiece_file(content: bytes, host: Host, graft: Graft) -> bytes:
    """Return the host's file with the graft's pieces appended, each with a lower score than the one before."""
    old = _load(content)
    tokens = {id_: token for token, id_ in host.ids.items()}
    renamed = set(host.added_tokens.values())  # publishers give their spare tokens names in tokenizer.json alone
    compared = [id_ for id_ in range(len(old)) if old.is_byte(id_) or id_ == len(old) - 1]
    compared += [id_ for id_ in map(old.piece_to_id, graft.new_ids) if not old.is_unknown(id_)]
    if any(old.id_to_piece(id_) != tokens.get(id_) for id_ in compared if id_ not in renamed):
        raise GraftError(
            "the host's own tokenizer.model and tokenizer.json have different ids; remove the stale one from its folder"
        )

    entries = []
    special = {token["id"] for token in host.document["added_tokens"] if token["special"]}
    for id_ in range(len(old), host.next_id):  # added tokens, which the file must list to keep the later ids in step
        entries.append(piece_entry(tokens.get(id_, f"<unused{id_}>"), 0, _CONTROL if id_ in special else _USER_DEFINED))
    lowest = min((old.get_score(id_) for id_ in range(len(old)) if JAPANESE.search(old.id_to_piece(id_))), default=0)
    for rank, token in enumerate(graft.new_ids, 1):
        entries.append(piece_entry(token, lowest - rank, _NORMAL))
    # The format is Protocol Buffers, in which entries at the end of a message extend its list.
    extended = content + b"".join(entries)

    new = _load(extended)
    for text in joined(list(graft.new_ids)):
        if not _agree(new, graft.tokenizer, text) and _agree(old, host.tokenizer, text):
            fail(f"cut {text!r:.40} differently in tokenizer.model and tokenizer.json")
    return extended


def _load(content: bytes) -> SentencePieceProcessor:
    try:
        return SentencePieceProcessor(model_proto=content)
    except RuntimeError as error:
        raise GraftError(f"the host's tokenizer.model cannot be read ({error}); replace or remove it") from None


def _agree(processor: SentencePieceProcessor, tokenizer: Tokenizer, text: str) -> bool:
    """Whether the two cut a text alike, apart from the space that only one of them may put before it."""
    line_end = processor.encode("\n")[-1:]
    cuts = processor.encode("\n" + text), ids_of(tokenizer, ["\n" + text])[0]
    first, second = (ids[ids.index(line_end[0]) :] if line_end and line_end[0] in ids else ids for ids in cuts)
    return bool(first == second)


def piece_entry(piece: str, score: float, kind: int) -> bytes:
    """One item of the file's field 1, whose own fields are the piece (1), its score (2) and its type (3)."""
    return _first_field(_first_field(piece.encode()) + struct.pack("<BfBB", 0x15, score, 0x18, kind))


def _first_field(content: bytes) -> bytes:
    """Field 1 of a message: its tag, its length in groups of seven bits, and its content."""
    header, length = bytearray(b"\x0a"), len(content)
    while length >= 0x80:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length]) + content
