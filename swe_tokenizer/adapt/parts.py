"""Which of another tokenizer's tokens say what each of ours says."""

import copy
import unicodedata

from transformers import PreTrainedTokenizerBase

from .. import rules
from ..graft.host import BYTE_LEVEL
from ..hf.base import SWETokenizerBase
from .chat import template_tokens

# An id of the old tokenizer, or the name of something that it has no token for, such as an unknown character.
Piece = int | str
Parts = list[list[Piece]]  # for each id of the new tokenizer, the pieces that it is made of

# Our roles, each with the old tokenizer's roles that can stand for it. Earlier roles have the first claim on a token.
_ROLES = {
    "gpt2": ("eos", "bos", "pad", "unk", "sep", "cls", "mask"),
    "bert": ("sep", "cls", "mask", "pad", "unk", "eos", "bos"),
}
_STAND_INS = {"eos": ("sep",), "bos": ("cls", "eos"), "sep": ("eos",), "cls": ("bos",)}

# Texts are encoded after this, so that sentencepiece models do not put their word-start mark before each.
_ANCHOR = "、"


class _OldTokenizer:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        if getattr(tokenizer, "do_clean_text", False):  # it would take 円 for a price
            tokenizer = copy.deepcopy(tokenizer)
            tokenizer.do_clean_text = False
        self._tokenizer = tokenizer
        self.ids: dict[str, int] = tokenizer.get_vocab()
        self._anchor = self._encode([_ANCHOR])[0]
        self._is_byte_level = "Ġthe" in self.ids or all(char in self.ids for char in BYTE_LEVEL[:0x80])

    def _encode(self, texts: list[str]) -> list[list[int]]:
        options = {"dropout": 0.0} if isinstance(self._tokenizer, SWETokenizerBase) else {}
        return self._tokenizer(texts, add_special_tokens=False, **options)["input_ids"] if texts else []

    def _known_pieces(self, texts: list[str]) -> dict[str, list[Piece]]:
        """The pieces of each text as they are in mid-sentence, leaving out texts that are dropped or partly unknown."""
        size, unknown = len(self._anchor), self._tokenizer.unk_token_id
        anchored = zip(texts, self._encode([_ANCHOR + text for text in texts]), strict=True)
        found = {text: ids[size:] for text, ids in anchored if ids[:size] == self._anchor}
        merged = [text for text in texts if text not in found]
        found.update(zip(merged, self._encode(merged), strict=True))
        return {text: list(ids) for text, ids in found.items() if ids and unknown not in ids}

    def split(self, texts: list[str]) -> dict[str, list[Piece]]:
        """The pieces of every text. One unknown character makes a whole word unknown, so those go by character."""
        found = self._known_pieces(texts)
        rest = [text for text in texts if text not in found]
        plain = {char: unicodedata.normalize("NFKC", char) for text in rest for char in text}
        known = self._known_pieces(sorted({*plain, *plain.values()}))
        if "▁" in self.ids:  # sentencepiece's space, which it strips from the end of a text
            known.setdefault(" ", [self.ids["▁"]])
        for text in rest:
            found[text] = [piece for char in text for piece in known.get(char) or known.get(plain[char]) or [char]]
        return found

    def byte(self, value: int) -> int | None:
        names = [rules.BYTE_TOKENS[value], rules.BYTE_TAGS[value]]
        if self._is_byte_level:
            names.append(BYTE_LEVEL[value])
        return next((self.ids[name] for name in names if name in self.ids), None)


def check_old_tokenizer(old_tokenizer: object) -> None:
    if not isinstance(old_tokenizer, PreTrainedTokenizerBase):
        raise TypeError(
            f"old_tokenizer must be the model's own tokenizer, not {type(old_tokenizer).__name__}; "
            "load it with AutoTokenizer.from_pretrained"
        )


def token_texts(tokenizer: PreTrainedTokenizerBase) -> dict[int, str]:
    """The text that each ordinary token adds in mid-sentence: " the" for `▁the` and `Ġthe`, and "ing" for `##ing`.

    A token that is only part of a character is left out.
    """
    anchor = tokenizer.tokenize("a")
    start = len(tokenizer.convert_tokens_to_string(anchor))
    special = set(tokenizer.all_special_tokens)
    texts = {
        id_: tokenizer.convert_tokens_to_string([*anchor, token])[start:]
        for token, id_ in tokenizer.get_vocab().items()
        if token not in special
    }
    return {id_: text for id_, text in sorted(texts.items()) if text and "\ufffd" not in text}


def prefer_whole_tokens(parts: Parts, old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: SWETokenizerBase) -> Parts:
    """Use one old token in place of several where it has the very text: `##ション`, not `シ` and `##ョン`."""
    old_ids = {text: id_ for id_, text in token_texts(old_tokenizer).items()}
    preferred = list(parts)
    for id_, text in token_texts(new_tokenizer).items():
        if len(parts[id_]) > 1 and text in old_ids:
            preferred[id_] = [old_ids[text]]
    return preferred


def find_pieces(old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: SWETokenizerBase) -> Parts:
    """Return, for each id of `new_tokenizer`, the pieces that it is made of. No list is empty."""
    old = _OldTokenizer(old_tokenizer)
    encoder = new_tokenizer.swe_encoder
    vocabulary = encoder.vocabulary
    tokens = [*vocabulary.tokens, *new_tokenizer.convert_ids_to_tokens(list(range(len(encoder), len(new_tokenizer))))]
    special = set(new_tokenizer.all_special_tokens)
    byte_values = {id_: value for value, id_ in new_tokenizer.byte_token_ids.items()}

    pieces = _by_role(old_tokenizer, new_tokenizer) | _kept(old_tokenizer, new_tokenizer)
    taken = {piece for found in pieces.values() for piece in found}
    texts = {}
    for id_, token in enumerate(tokens):
        if id_ in pieces:
            continue
        is_name = token in special or vocabulary.rules.is_tag(token)
        if id_ in byte_values and (same := old.byte(byte_values[id_])) is not None:
            pieces[id_] = [same]
        elif is_name and token in old.ids and old.ids[token] not in taken:
            pieces[id_] = [old.ids[token]]
        elif token in special or byte_values.get(id_, 0) >= 0x80:
            pieces[id_] = [token]
        else:
            texts[id_] = encoder.decode([id_]) if id_ < len(encoder) else token
    split = old.split(list(dict.fromkeys(texts.values())))
    return [pieces.get(id_) or split[texts[id_]] for id_ in range(len(tokens))]


def vocabulary_checksum(tokenizer: PreTrainedTokenizerBase) -> str | None:
    """Of an SWE tokenizer's vocabulary, also where the stock class has loaded it from a portable folder."""
    if isinstance(tokenizer, SWETokenizerBase):
        return tokenizer.swe_encoder.vocabulary_checksum
    checksum: str | None = tokenizer.init_kwargs.get("swe_checksums", {}).get("vocabulary")
    return checksum


def _kept(old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: SWETokenizerBase) -> dict[int, list[Piece]]:
    """If the new vocabulary extends the old one, every old token, at its new id. Only added tokens move."""
    if vocabulary_checksum(old_tokenizer) is None:
        return {}
    old_ids, added = old_tokenizer.get_vocab(), old_tokenizer.get_added_vocab()
    new_ids = dict(zip(old_ids, new_tokenizer.convert_tokens_to_ids(list(old_ids)), strict=True))
    if any(new_ids[token] != id_ for token, id_ in old_ids.items() if token not in added):
        return {}
    unknown = new_tokenizer.unk_token_id  # what a token that is gone converts to
    return {new_ids[token]: [id_] for token, id_ in old_ids.items() if new_ids[token] not in (None, unknown)}


def _by_role(old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: SWETokenizerBase) -> dict[int, list[Piece]]:
    """Match the special tokens by what they do: our end of text is the old one, whatever its name.

    GPT-2 has one token for the start and the end. Were both of ours copies of it, they would tie in every prediction,
    and generation would choose the one that does not stop it. So only the first to claim a token is a plain copy.
    The tokens of a chat template claim first, and by name.
    """
    old_added, new_added = old_tokenizer.get_added_vocab(), new_tokenizer.get_added_vocab()
    in_both_templates = template_tokens(new_tokenizer) & template_tokens(old_tokenizer)
    pieces: dict[int, list[Piece]] = {new_added[token]: [old_added[token]] for token in in_both_templates}
    for role in _ROLES[new_tokenizer.style]:
        id_ = getattr(new_tokenizer, f"{role}_token_id")
        old_ids = (getattr(old_tokenizer, f"{name}_token_id", None) for name in (role, *_STAND_INS.get(role, ())))
        old_id = next((found for found in old_ids if found is not None), None)
        if id_ is not None and id_ not in pieces and old_id is not None:
            pieces[id_] = [old_id, f"{role}_token"] if [old_id] in pieces.values() else [old_id]
    return pieces
