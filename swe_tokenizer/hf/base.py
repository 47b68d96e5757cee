"""What SWETokenizer and SWETokenizerFast share: token strings, special tokens and decoding."""

# ruff: noqa: FBT001, FBT002 (these signatures are those of transformers)

from collections.abc import Mapping
from itertools import filterfalse
from typing import Any, Self

from .. import rules
from ..basics.checks import as_id_list, check_text, checked_ids
from ..vocabulary import catalog
from . import styles
from .configured import ConfiguredTokenizer


class SWETokenizerBase(ConfiguredTokenizer):
    @classmethod
    def from_bundled(cls, name: str = catalog.DEFAULT, **options: Any) -> Self:
        """Make a tokenizer on a vocabulary such as swe-32k or swe-lossless-32k. The options are the constructor's."""
        return cls(*catalog.bundled_files(name), **options)

    @property
    def emoji_token_ids(self) -> dict[str, int]:
        """`{"<|emoji1|>": id, ...}`. These, like the byte and tag tokens, carry text and are not special."""
        vocabulary = self.swe_encoder.vocabulary
        tags = filter(rules.EMOJI_TAG.fullmatch, vocabulary.bracketed) if vocabulary.rules.uses_emoji_table else ()
        return {tag: vocabulary.bracketed[tag] for tag in tags}

    @property
    def byte_token_ids(self) -> dict[int, int]:
        """`{byte value: id}`. The published vocabularies have no byte 255, which UTF-8 never uses."""
        return dict(self.swe_encoder.vocabulary.byte_ids)

    @property
    def tag_token_ids(self) -> dict[str, int]:
        """`{"<SP>": id, ...}`: the tags for whitespace, cleaning and rare symbols."""
        vocabulary = self.swe_encoder.vocabulary
        tags = filter(vocabulary.rules.is_tag, rules.TEXT_TAGS)
        return {tag: vocabulary.ids[tag] for tag in tags if tag in vocabulary.ids}

    # Token strings

    @property
    def vocab_size(self) -> int:
        return self.swe_added.rows

    def __len__(self) -> int:
        return self.swe_added.size

    def get_vocab(self) -> dict[str, int]:
        """One string per id. `convert_tokens_to_ids` also takes the other spellings, and bytes as `<|byte65|>`."""
        added = {token.content: token.id for token in self.swe_added.by_content.values()}
        return self.swe_added.names.ids | added

    @property
    def vocab(self) -> dict[str, int]:
        return self.get_vocab()

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        """Return the token strings of `text`. The options are those of a call."""
        if not kwargs.get("is_split_into_words"):
            check_text(text)
        tokens: list[str] = self.convert_ids_to_tokens(
            self.encode(text, pair, add_special_tokens=add_special_tokens, **kwargs)
        )
        return tokens

    def _convert_token_to_id(self, token: str) -> Any:
        id_ = self.swe_added.find_id(token)
        return self.swe_added.find_id(self.unk_token) if id_ is None and self.unk_token else id_

    _convert_token_to_id_with_added_voc = _convert_token_to_id

    def _convert_id_to_token(self, index: int) -> str:
        token: str = self.convert_ids_to_tokens([index])[0]
        return token

    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        ids = ids.tolist() if hasattr(ids, "tolist") else ids
        if isinstance(ids, int):
            return self._convert_id_to_token(ids)
        skipped = self._special_ids() if skip_special_tokens else ()
        listed = checked_ids(as_id_list(ids), len(self))
        return self.swe_added.tokens(id_ for id_ in listed if id_ not in skipped)

    # Added and special tokens

    def _add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        size = len(self)
        changed = []
        try:
            for token in new_tokens or ():
                if entry := self.swe_added.add(token, special=special_tokens):
                    changed.append(entry)
        finally:
            if changed:
                self._backend.add_tokens(changed)
                self._adopt(changed)
        return len(self) - size

    @property
    def all_special_tokens(self) -> list[str]:
        """The tokens with a role, then every other control token and special added token."""
        listed, named = self.listed_and_named_tokens()
        return list(dict.fromkeys([*named.values(), *listed, *self.swe_added.special]))

    def _special_ids(self) -> set[int | None]:
        """The ids of `all_special_tokens`. Roles can be assigned at any time, so they are looked up for each call."""
        listed, named = self.listed_and_named_tokens()
        others = {*listed, *named.values()} - self.swe_added.special.keys()
        return {*self.swe_added.special.values(), *map(self.swe_added.find_id, others)}

    def build_inputs_with_special_tokens(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        sides = zip(styles.frames(self), (token_ids_0, token_ids_1), strict=True)
        return [id_ for frame, ids in sides if ids is not None for id_ in (*frame.before, *ids, *frame.after)]

    def create_token_type_ids_from_sequences(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        first, second = styles.frames(self)
        return [0] * (len(token_ids_0) + first.size) + (
            [] if token_ids_1 is None else [1] * (len(token_ids_1) + second.size)
        )

    def get_special_tokens_mask(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        if not already_has_special_tokens:
            blanks = [-1] * len(token_ids_0), None if token_ids_1 is None else [-1] * len(token_ids_1)
            return [int(id_ >= 0) for id_ in self.build_inputs_with_special_tokens(*blanks)]
        if token_ids_1 is not None:
            raise ValueError("ids that already have their special tokens are one sequence; leave out token_ids_1")
        special = self._special_ids()
        return [int(id_ in special) for id_ in as_id_list(token_ids_0)]

    # Decoding

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Return the text of some ids, or the texts of a batch, with the losses of `SWEEncoder.decode`."""
        if type(token_ids) is not list:
            token_ids = token_ids["input_ids"] if isinstance(token_ids, Mapping) else token_ids
            token_ids = token_ids.tolist() if hasattr(token_ids, "tolist") else token_ids
            token_ids = [token_ids] if isinstance(token_ids, int) else as_id_list(token_ids)
        if token_ids and type(token_ids[0]) is not int and _is_row(token_ids[0]):
            return [self.decode(ids, skip_special_tokens, clean_up_tokenization_spaces) for ids in token_ids]
        return self._decode(token_ids, skip_special_tokens, clean_up_tokenization_spaces)

    def batch_decode(self, sequences: Any, *args: Any, **kwargs: Any) -> list[str]:
        if isinstance(sequences, list) and sequences and isinstance(sequences[0], list):
            return [self.decode(ids, *args, **kwargs) for ids in sequences]  # transformers 5 would copy them first
        return list(super().batch_decode(sequences, *args, **kwargs))

    def _decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **kwargs: Any,
    ) -> str:
        if skip_special_tokens:
            special = self._special_ids()
            plain = token_ids if set(map(type, token_ids)) <= {int} else checked_ids(token_ids, len(self))
            token_ids = list(filterfalse(special.__contains__, plain))
        if not self._backend.loans:  # no program has had the backend, so none has changed it
            text = self._added.decode(token_ids)
        elif self._backend.decodes_differently():
            text = self._current_backend().decode(checked_ids(token_ids, len(self)), skip_special_tokens=False)
        else:
            text = self.swe_added.decode(token_ids)
        if clean_up_tokenization_spaces is None:
            clean_up_tokenization_spaces = self.clean_up_tokenization_spaces
        return self.clean_up_tokenization(text) if clean_up_tokenization_spaces else text

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        """Return the text of `tokens`. A string that is no token stands for itself."""
        if self._backend.decodes_differently():
            decoder = self._current_backend().decoder
            return str(decoder.decode(tokens)) if decoder else " ".join(tokens)
        added = self.swe_added
        return added.join(token if (id_ := added.find_id(token)) is None else id_ for token in tokens)


def _is_row(item: object) -> bool:
    """Whether an item is a sequence of ids, and not one id, which may be an array or tensor of no dimensions."""
    return isinstance(item, list | tuple) or getattr(item, "ndim", 0) > 0
