"""What training needs to know of a graft's tokens."""

import re
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from ..graft.host import BYTE_LEVEL, Host
from ..graft.japanese import JAPANESE, may_be_chinese
from ..graft.record import graft_record
from .scoring import start_id

# The first bytes of a character that already show it to be kana, Japanese punctuation or a common kanji.
_JAPANESE_START = re.compile(rb"\xe3[\x80-\x83]|\xe4[\xb8-\xbf]|[\xe5-\xe9]")
_BYTE_OF_LETTER = {letter: bytes([value]) for value, letter in enumerate(BYTE_LEVEL)}


class GraftTokens(NamedTuple):
    backend: Tokenizer  # it reads a typed special token as text
    first_new_id: int
    end_id: int
    japanese_ids: Tensor  # those that no other language uses: the graft's own, and some of the host's
    continuing_ids: Tensor  # those that start inside a character


def graft_tokens(grafted: PreTrainedTokenizerFast) -> GraftTokens:
    record = graft_record(grafted)
    assert record is not None
    parsed = Host(grafted.backend_tokenizer.to_str())
    knows_chinese = parsed.knows_chinese()
    japanese, continuing = [], []
    for token, id_ in sorted(parsed.ids.items(), key=lambda item: item[1]):
        if token in parsed.added_tokens:
            continue
        if parsed.is_byte_level:
            spelling = b"".join(_BYTE_OF_LETTER.get(letter, b"") for letter in token)
        else:
            byte = re.fullmatch("<0x([0-9A-F]{2})>", token)
            spelling = bytes.fromhex(byte[1]) if byte else token.encode()
        text = spelling.decode(errors="ignore")
        is_japanese = _JAPANESE_START.search(spelling) or JAPANESE.search(text)
        if id_ >= record.first_id or (is_japanese and not (knows_chinese and may_be_chinese(text))):
            japanese.append(id_)
        if b"\x80" <= spelling[:1] < b"\xc0":
            continuing.append(id_)
    end_id = start_id(grafted) if grafted.eos_token_id is None else grafted.eos_token_id
    return GraftTokens(parsed.tokenizer, record.first_id, end_id, torch.tensor(japanese), torch.tensor(continuing))
