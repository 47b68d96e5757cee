"""A host's tokenizer.json, read and checked."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from tokenizers import Tokenizer

from .japanese import is_chinese_word

Merge = tuple[str, str]

# Byte-level BPE writes a byte as its Latin-1 character if that is visible, and the others as U+0100, U+0101 and so on.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = sorted(set(range(256)).difference(_VISIBLE))
_LETTER_OF_BYTE = {byte: 0x100 + number for number, byte in enumerate(_HIDDEN)}
_BYTE_OF_LETTER = {letter: byte for byte, letter in _LETTER_OF_BYTE.items()}
BYTE_LEVEL = [chr(_LETTER_OF_BYTE.get(byte, byte)) for byte in range(256)]

_MIN_CHINESE_WORDS = 100  # GPT-2 and Llama 2 have hardly any, and Llama 3 has hundreds

_SWITCH = "to give the model Japanese pieces, switch its tokenizer with transfer_embeddings"


class GraftError(ValueError):
    """This graft cannot be made. The message is one line, with the reason and the way on."""


class Host:
    """The tokenizer that receives a graft. Treat every attribute as read-only."""

    def __init__(self, tokenizer_json: str) -> None:
        self.document: dict[str, Any] = json.loads(tokenizer_json)
        model = self.document["model"]
        self.is_byte_level = _has_byte_level_step(self.document["pre_tokenizer"])
        self._check_kind(model)
        self.merges: list[Merge] = [(left, right) for left, right in model["merges"]]
        self.added_tokens = {token["content"]: token["id"] for token in self.document["added_tokens"]}
        # The library numbers an added token that the model lacks from the end of the model's ids, whatever the file
        # says. So the added tokens join the model's own, or they would move when pieces are appended.
        self.ids: dict[str, int] = model["vocab"] | self.added_tokens
        self.next_id = max(self.ids.values()) + 1
        self.tokenizer = self.tokenizer_with(model["vocab"], self.merges)

    def _check_kind(self, model: Mapping[str, Any]) -> None:
        if model["type"] != "BPE":
            raise GraftError(f"the host is a {model['type']} tokenizer, and only BPE can take a graft; {_SWITCH}")
        if not model["merges"]:
            raise GraftError(
                "the host has no merges, so it does not cut text by BPE; "
                "to add pieces to a vocabulary of this package, use swe-tokenizer train --extend"
            )
        if model["continuing_subword_prefix"] or model["end_of_word_suffix"]:
            raise GraftError(f"the host marks the edges of words in its tokens, which Japanese lacks; {_SWITCH}")
        if not self.is_byte_level and not model["byte_fallback"]:
            raise GraftError(f"the host's BPE is neither byte-level nor has byte fallback, so it loses text; {_SWITCH}")

    def knows_chinese(self) -> bool:
        return sum(is_chinese_word(self.read(token)) for token in self.ids) >= _MIN_CHINESE_WORDS

    def cut(self, token: str) -> list[str]:
        """The host's tokens for a token string, which may be part of a character."""
        return [part.value for part in self.tokenizer.model.tokenize(token)]

    def spell(self, text: str) -> str:
        """The token string that stands for a text with no space in it."""
        return text.encode().decode("latin-1").translate(_LETTER_OF_BYTE) if self.is_byte_level else text

    def read(self, token: str) -> str:
        """The text of a token string, with U+FFFD for a part of a character."""
        if not self.is_byte_level:
            return token
        return token.translate(_BYTE_OF_LETTER).encode("latin-1", "replace").decode(errors="replace")

    def normalize(self, text: str) -> str:
        normalizer = self.tokenizer.normalizer
        return str(normalizer.normalize_str(text)) if normalizer else text

    def leaves_whole(self, piece: str) -> bool:
        """Whether a piece gets as far as the merges, unchanged and in one part."""
        line = "\n" + piece  # at the very start of a text, some hosts would put a space before it
        if not self.normalize(line).endswith(piece):
            return False
        pre_tokenizer = self.tokenizer.pre_tokenizer
        last_part = pre_tokenizer.pre_tokenize_str(line)[-1][0] if pre_tokenizer else line
        return bool(last_part.endswith(self.spell(piece)))

    def tokenizer_with(self, ids: Mapping[str, int], merges: Iterable[Merge], **settings: object) -> Tokenizer:
        """The host with other tokens and merges, and with no padding, truncation or dropout to blur a comparison."""
        model = self.document["model"] | {"vocab": ids, "merges": list(merges), "dropout": None, **settings}
        tokenizer = Tokenizer.from_str(
            json.dumps(self.document | {"model": model, "padding": None, "truncation": None})
        )
        tokenizer.encode_special_tokens = True  # so that a check sees what the merges make of a typed special token
        return tokenizer


def _has_byte_level_step(pre_tokenizer: Mapping[str, Any] | None) -> bool:
    if pre_tokenizer is None:
        return False
    return pre_tokenizer["type"] == "ByteLevel" or any(
        map(_has_byte_level_step, pre_tokenizer.get("pretokenizers", ()))
    )


def ids_of(tokenizer: Tokenizer, texts: Iterable[str]) -> list[list[int]]:
    # One by one, because a batch starts threads, after which the library warns at every fork.
    return [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
