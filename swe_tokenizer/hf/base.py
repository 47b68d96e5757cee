"""`SWETokenizerBase`: every public method of both tokenizer classes.

It holds three things. `AddedTokens` has the encoder and every token's id, `Backend` has `backend_tokenizer`, and a
`CallPlan` answers each kind of call. The two classes only adapt it to a base class of transformers.
"""

# ruff: noqa: FBT001, FBT002 (these signatures are those of transformers)

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from itertools import filterfalse
from json import JSONDecodeError
from pathlib import Path
from typing import Any, ClassVar, Self

from tokenizers import Tokenizer
from transformers import BatchEncoding, PreTrainedTokenizerBase

from .. import rules
from ..added.encoding import normalized
from ..added.table import Added, AddedTokens
from ..basics.checks import as_id_list, check_dropout, check_text, checked_ids
from ..basics.files import StrPath, check_not_notice
from ..encoder import SWEEncoder
from ..matcher.filling import FIRST, SECOND
from ..saved import layout
from ..saved.folder import write_vocabulary
from ..saved.settings import EDITS_KEY
from ..vocabulary import catalog
from ..vocabulary.names import DEFAULT_TOKEN_STRINGS
from ..vocabulary.normalization import Normalization, checked_normalization
from . import pickles, styles, versions
from .backend import LOCK, Backend, BackendSettings, Edits
from .calls.arguments import from_arguments, from_batch, from_example
from .calls.options import make_plan
from .calls.plan import CallPlan
from .from_folder import class_hints, from_folder
from .to_folder import to_folder, to_repository

_MAX_PLANS = 64
_UNCHANGING = (str, int, float, Enum, type(None))  # a plan is kept only under options of these types
# The steps through which a Python tokenizer of transformers takes a call. Our calls go through none of them.
_UNUSED_STEPS = (
    *("prepare_for_tokenization", "tokenize", "_tokenize", "prepare_for_model", "truncate_sequences"),
    *("build_inputs_with_special_tokens", "create_token_type_ids_from_sequences"),
)


class _Cache:
    """What was worked out from the settings. It pickles as empty, so `datasets` finds a used tokenizer unchanged."""

    def __init__(self) -> None:
        self.plans: dict[tuple[object, ...], CallPlan] = {}
        self.backend_settings: BackendSettings | None = None
        self.is_unexportable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cache, ()


class SWETokenizerBase(PreTrainedTokenizerBase):  # type: ignore[misc]
    # What transformers fetches from the Hub for us, beside the files that every tokenizer has.
    vocab_files_names: ClassVar[dict[str, str]] = {
        "vocab_file": layout.VOCAB_FILE,
        "emoji_file": layout.EMOJI_FILE,
        "model_config_file": layout.MODEL_CONFIG_FILE,
    }
    add_bos_token = False
    add_eos_token = False
    _makes_windows: ClassVar[bool]  # overflow is returned as a fast class of transformers returns it
    _is_constructed = False
    _cache: _Cache  # made anew whenever an attribute is set

    def __init__(
        self,
        vocab_file: StrPath,
        emoji_file: StrPath | None = None,
        *,
        style: str = "gpt2",
        do_clean_text: bool = False,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        compat = kwargs.pop("compat", None)
        encoder = kwargs.pop("_encoder", None) or SWEEncoder.from_files(vocab_file, emoji_file, compat=compat)
        folds = {name: kwargs.pop(name, None) for name in Normalization._fields}
        encoder = _with_folds(encoder, {name: value for name, value in folds.items() if value is not None})
        token_strings = kwargs.pop("token_strings", None)
        copied_tokens = kwargs.pop("_copied_tokens", None)
        names = DEFAULT_TOKEN_STRINGS if token_strings is None else token_strings
        self._added = AddedTokens(encoder, names, copied_tokens or ())
        self._backend = Backend(self._added, bool(kwargs.pop("do_lower_case", False)), kwargs.pop(EDITS_KEY, {}))
        self._style = style
        self.dropout = dropout
        self.do_clean_text = do_clean_text
        self.add_bos_token = bool(kwargs.pop("add_bos_token", False))
        self.add_eos_token = bool(kwargs.pop("add_eos_token", False))
        if style == "bert" and (self.add_bos_token or self.add_eos_token):
            raise ValueError("add_bos_token and add_eos_token are for style='gpt2'; style='bert' adds [CLS] and [SEP]")
        styles.take_special_tokens(kwargs, self._added, style)
        kwargs.setdefault("model_input_names", list(styles.MODEL_INPUTS[style]))

        super().__init__(**self._base_class_arguments(), **kwargs)
        for name in ("style", "compat", "dropout", "do_clean_text", "add_bos_token", "add_eos_token"):
            self.init_kwargs[name] = getattr(self, name)
        self.init_kwargs.update(vocab_file=str(vocab_file), emoji_file=None if emoji_file is None else str(emoji_file))
        if self._backend.lowercase:
            self.init_kwargs["do_lower_case"] = True
        if token_strings is not None:  # otherwise a portable folder chooses
            self.init_kwargs["token_strings"] = token_strings
        self._is_constructed = True
        self._note_tokens(self._added.by_content.values())
        if copied_tokens is None:
            _check_overrides(type(self))
            self._templates()  # fails now, not at the first call, if the style lacks a token

    def _base_class_arguments(self) -> dict[str, Any]:
        """What the base class from transformers needs beside the user's arguments."""
        return {}

    @classmethod
    def from_bundled(cls, name: str = catalog.DEFAULT, **options: Any) -> Self:
        """Make a tokenizer on a vocabulary such as swe-32k or swe-lossless-32k. The options are the constructor's.

        >>> from swe_tokenizer import SWETokenizer
        >>> SWETokenizer.from_bundled("swe-lossless-32k", style="bert").mask_token
        '[MASK]'
        """
        return cls(*catalog.bundled_files(name), **options)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("add_bos_token", "add_eos_token") and self._is_constructed and value != getattr(self, name):
            self._follow_backend()
            self._backend.edits.pop("post_processor", None)  # as in the stock class, the later choice wins
        super().__setattr__(name, value)
        self.__dict__["_cache"] = _Cache()

    def __getstate__(self) -> dict[str, Any]:
        with LOCK:
            return pickles.state_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickles.restore(self, state, SWETokenizerBase.__init__)

    def __copy__(self) -> Self:
        """As with the stock class, a shallow copy shares its tokens and its backend with the original."""
        shallow = object.__new__(type(self))
        shallow.__dict__.update(vars(self))
        return shallow

    # Settings

    @property
    def swe_encoder(self) -> SWEEncoder:
        return self._added.encoder

    @swe_encoder.setter
    def swe_encoder(self, encoder: SWEEncoder) -> None:
        raise AttributeError("a tokenizer's swe_encoder cannot be replaced; make a new tokenizer on that vocabulary")

    @property
    def style(self) -> str:
        return self._style

    @property
    def compat(self) -> str | None:
        """The class of transformers whose ids this tokenizer keeps, if any."""
        return self.swe_encoder.vocabulary.compat

    @property
    def token_strings(self) -> str:
        """How tokens are named: "tags" gives `<SP>`, and "text" the text that each decodes to."""
        return self._added.token_strings

    @property
    def dropout(self) -> float:
        return self._dropout

    @dropout.setter
    def dropout(self, dropout: float | None) -> None:
        check_dropout(0.0 if dropout is None else dropout)
        self._dropout = float(dropout or 0.0)

    @property
    def do_clean_text(self) -> bool:
        return self._cleans

    @do_clean_text.setter
    def do_clean_text(self, clean: bool) -> None:
        if clean:
            self.swe_encoder.encode("", clean=True)  # a vocabulary that cannot clean says why
        self._cleans = bool(clean)

    @property
    def do_lower_case(self) -> bool:
        """Whether text is put in lower case, after added tokens have been cut out and before anything else."""
        self._follow_backend()
        return self._backend.lowercase

    @do_lower_case.setter
    def do_lower_case(self, lowercase: bool) -> None:
        with LOCK:
            self._follow_backend()
            self._backend.lowercase = bool(lowercase)
            self._follow_backend(whole=True)

    @property
    def fold_width(self) -> bool:
        """Whether NFKC is applied, so that `ＡＢＣ` is `ABC` and `㈱` is `(株)`. Added tokens are matched as typed."""
        return self.swe_encoder.normalization.fold_width

    @fold_width.setter
    def fold_width(self, is_on: bool) -> None:
        self._set_folds({"fold_width": is_on})

    @property
    def fold_variants(self) -> bool:
        """Whether variant kanji become their standard forms, so that `慶應` is `慶応`. Emoji and symbols stay."""
        return self.swe_encoder.normalization.fold_variants

    @fold_variants.setter
    def fold_variants(self, is_on: bool) -> None:
        self._set_folds({"fold_variants": is_on})

    def _set_folds(self, folds: dict[str, bool]) -> None:
        with LOCK:
            self._follow_backend()
            self._added.encoder = _with_folds(self.swe_encoder, folds)
            self._backend.version += 1
            self._follow_backend(whole=True)

    def normalize(self, text: str) -> str:
        """Return `text` folded under this tokenizer's settings, with its added tokens as they were typed.

        Unlike `decode(encode(text))`, it keeps emoji, rare symbols and line ends. It does not clean.

        >>> from swe_tokenizer import SWETokenizer
        >>> SWETokenizer.from_bundled("swe-lossless-16k", fold_width=True, fold_variants=True).normalize("㈱髙橋👎")
        '(株)高橋👎'
        """
        check_text(text)
        return normalized(
            self._added, text, lowercase=self.do_lower_case, split_special_tokens=self.split_special_tokens
        )

    @property
    def is_fast(self) -> bool:
        """True in both classes. To transformers it means that there are offsets, word ids and a backend."""
        return True

    # Calls

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> BatchEncoding:
        """Encode a text, a pair or a batch, with the arguments of every tokenizer of transformers.

        Beside those, `dropout`, `seed` and `do_clean_text` are as in `SWEEncoder.encode`, for this call alone.

        >>> from swe_tokenizer import SWETokenizer
        >>> tokenizer = SWETokenizer.from_bundled("swe-32k")
        >>> tokenizer(["今日は", "東京"], padding=True)["attention_mask"]
        [[1, 1], [1, 0]]
        >>> tokenizer("東京", dropout=1.0).tokens()
        ['東', '京']
        """
        if args or text is None or text_target is not None:  # transformers names these, and calls `_encode_plus`
            return super().__call__(text, text_pair, text_target, text_pair_target, *args, **kwargs)
        plan = self._plan(kwargs)
        if type(text) is str and text_pair is None:
            return plan.run((text,))
        return plan.run(*from_arguments(text, text_pair, are_words=plan.text_options.are_words))

    def encode(self, text: Any, text_pair: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Return the `input_ids` of a call."""
        if args or not isinstance(text, str):
            return super().encode(text, text_pair, *args, **kwargs)
        plan = self._plan(kwargs)
        result = plan.run(*from_example(text, text_pair)) if text_pair else plan.run((text,))
        return result.data["input_ids"]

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

    def apply_chat_template(self, *args: Any, **kwargs: Any) -> Any:
        output: Any = super().apply_chat_template(*args, **kwargs)
        if kwargs.get("return_assistant_tokens_mask"):
            versions.mask_whole_characters(output)
        return output

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> BatchEncoding:
        plan = self._plan(kwargs)
        are_words = plan.text_options.are_words
        if versions.ENCODE_PLUS_TAKES_BATCHES:
            return plan.run(*from_arguments(text, text_pair, are_words=are_words))
        if self._makes_windows and not text_pair:  # a fast class takes a list of two for a pair
            return plan.run(*from_batch([text], are_words=are_words)._replace(is_batch=False))
        return plan.run(*from_example(text, text_pair))

    def _batch_encode_plus(self, batch_text_or_text_pairs: Sequence[Any], **kwargs: Any) -> BatchEncoding:
        plan = self._plan(kwargs)
        return plan.run(*from_batch(batch_text_or_text_pairs, are_words=plan.text_options.are_words))

    def _plan(self, options: dict[str, Any]) -> CallPlan:
        """The plan for a call with these options. It is kept, since making one takes longer than a short call."""
        backend = self._backend
        if backend.tokenizer is not None:
            self._follow_backend()
        key = (backend.version, *self.model_input_names, *options.items())
        try:
            return self._cache.plans[key]
        except (KeyError, TypeError):
            pass
        with LOCK:
            plans = self._cache.plans
            plan = make_plan(self, options, backend.edits, lowercase=backend.lowercase, windows=self._makes_windows)
            if len(plans) >= _MAX_PLANS:
                plans.clear()
            if all(isinstance(value, _UNCHANGING) for value in options.values()):
                plans[key] = plan
        return plan

    # What is put around a text

    def _templates(self) -> styles.Templates:
        self._follow_backend()
        return styles.templates(self, self._backend.edits)

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        around_one, around_pair = self._plan({}).frame_sizes
        return around_pair if pair else around_one

    def build_inputs_with_special_tokens(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        return [id_ for id_, _ in self._framed(token_ids_0, token_ids_1)]

    def create_token_type_ids_from_sequences(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        return [type_id for _, type_id in self._framed(token_ids_0, token_ids_1)]

    def _framed(self, first: list[int], second: list[int] | None) -> list[tuple[int, int]]:
        """The id and the type id of each token in the row of one text or a pair."""
        single, pair = self._templates()
        texts = {FIRST: first, SECOND: second or []}
        template = single if second is None else pair
        return [(id_, type_id) for slot, type_id in template for id_ in texts.get(slot, [slot])]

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
        self._follow_backend()
        if "decoder" in self._backend.edits:
            text = self._backend.decode(self._added.tokens(checked_ids(token_ids, len(self))))
        else:
            text = self._added.decode(token_ids)
        if clean_up_tokenization_spaces is None:
            clean_up_tokenization_spaces = self.clean_up_tokenization_spaces
        return self.clean_up_tokenization(text) if clean_up_tokenization_spaces else text

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        """Return the text of `tokens`. A string that is no token stands for itself."""
        self._follow_backend()
        if "decoder" in self._backend.edits:
            return self._backend.decode(tokens)
        added = self._added
        return added.join(token if (id_ := added.find_id(token)) is None else id_ for token in tokens)

    # Tokens and their ids

    @property
    def swe_added(self) -> AddedTokens:
        return self._added

    @property
    def vocab_size(self) -> int:
        return self._added.vocab_size

    def __len__(self) -> int:
        return self._added.size

    def get_vocab(self) -> dict[str, int]:
        """One string per id. `convert_tokens_to_ids` also takes the other spellings, and bytes as `<|byte65|>`."""
        with LOCK:
            added = {token.content: token.id for token in self._added.by_content.values()}
        return self._added.names.ids | added

    @property
    def vocab(self) -> dict[str, int]:
        return self.get_vocab()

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

    def _convert_token_to_id(self, token: str) -> Any:
        id_ = self._added.find_id(token)
        return self._added.find_id(self.unk_token) if id_ is None and self.unk_token else id_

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
        return self._added.tokens(id_ for id_ in listed if id_ not in skipped)

    # Added and special tokens

    def add_special_tokens(self, *args: Any, **kwargs: Any) -> int:
        with LOCK:  # transformers names a role's token before it has an id
            return int(super().add_special_tokens(*args, **kwargs))

    def _add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        with LOCK:
            size = len(self)
            changed = []
            try:
                for token in new_tokens or ():
                    if added := self._added.add(token, special=special_tokens):
                        changed.append(added)
            finally:
                if changed:
                    self._backend.add_tokens(changed)
                    self._note_tokens(changed)
            return len(self) - size

    def _note_tokens(self, tokens: Iterable[Added]) -> None:
        """Take note of new or changed added tokens."""
        self._cache = _Cache()

    @property
    def all_special_tokens(self) -> list[str]:
        """The tokens with a role, then every other control token and special added token."""
        listed, named = versions.listed_and_named_tokens(self)
        return list(dict.fromkeys([*named.values(), *listed, *self._added.special]))

    def _special_ids(self) -> set[int | None]:
        """The ids of `all_special_tokens`. Roles can be assigned at any time, so they are looked up for each call."""
        listed, named = versions.listed_and_named_tokens(self)
        added = self._added
        others = {*listed, *named.values()} - added.special.keys()
        return {*added.special.values(), *map(added.find_id, others)}

    # The backend

    @property
    def backend_tokenizer(self) -> Tokenizer:
        """The `tokenizers.Tokenizer` of the exported file. docs/tokenizers.md says which changes to it calls follow."""
        return self._backend.hand_out(self._backend_settings())

    @property
    def swe_backend_edits(self) -> Edits:
        """The post-processor and the decoder, as tokenizer.json has them, where a program has replaced them."""
        self._follow_backend(whole=True)
        return dict(self._backend.edits)

    def _follow_backend(self, *, whole: bool = False) -> None:
        if self._backend.tokenizer is not None:
            self._backend.follow(self._backend_settings(), whole=whole)

    def _backend_settings(self) -> BackendSettings:
        cache = self._cache
        if cache.backend_settings is None:
            with LOCK:
                try:
                    processor = styles.post_processor(self)
                except ValueError:  # a role names a token that is yet to be added; a call says so
                    processor = None
                cache.backend_settings = BackendSettings(self._cleans, bool(self.split_special_tokens), processor)
        return cache.backend_settings

    # Saving and loading. These replace transformers' own, which differ by version.

    def save_pretrained(
        self,
        save_directory: StrPath,
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
        *,
        portable: bool | None = None,
        **kwargs: Any,
    ) -> tuple[str, ...]:
        """Write all that both classes need, and return the files' paths. A failure leaves earlier files whole.

        The folder loads as this class once `swe_tokenizer.hf` has been imported, and otherwise as the stock fast class
        of transformers. With `portable=True` it always loads as that class, and in the gpt2 style it names tokens by
        their text unless `token_strings` was given. A `dropout` setting is not saved. What `push_to_hub` sends is
        portable unless `portable=False`.

        >>> from swe_tokenizer import SWETokenizer
        >>> files = SWETokenizer.from_bundled("swe-8k", style="bert").save_pretrained("mine")
        >>> SWETokenizer.from_pretrained("mine").style
        'bert'
        """
        jinja_files = kwargs.get("save_jinja_files", True)
        with LOCK:
            saved = to_folder(self, portable=bool(portable), jinja_files=jinja_files)
        files = saved.write(save_directory, _with_dash(filename_prefix))
        if push_to_hub:
            kwargs["portable"] = portable is not False
            self.push_to_hub(kwargs.pop("repo_id", None) or Path(save_directory).resolve().name, **kwargs)
        return files

    def push_to_hub(self, repo_id: str, *, portable: bool = True, **kwargs: Any) -> Any:
        """Publish the tokenizer and a card in one commit, and return the commit's URL. An existing README is kept.

        The repository is created if need be, and loads without this package unless `portable=False`. The other
        options are those of transformers: `private`, `token`, `commit_message`, `commit_description`, `revision`,
        `create_pr` and `tags`. A push that is `private` to a public repository is refused. So is one that would break
        the repository's model, unless `force=True`.
        """
        from ..hub.push import push

        for only_for_models in ("max_shard_size", "safe_serialization", "use_temp_dir"):
            kwargs.pop(only_for_models, None)
        if (old_style_token := kwargs.pop("use_auth_token", None)) is not None and kwargs.get("token") is None:
            kwargs["token"] = old_style_token
        saved = to_repository(self, portable=portable, jinja_files=kwargs.pop("save_jinja_files", True))
        pushed = push(self, saved, repo_id, portable=portable, **kwargs)
        if pushed.removed:
            warnings.warn(f"{repo_id}: {pushed.removal_note}", stacklevel=2)
        return pushed.commit

    def save_vocabulary(self, save_directory: StrPath, filename_prefix: str | None = None) -> tuple[str, ...]:
        """Write only vocab.txt and, unless the vocabulary is lossless, emoji.json."""
        return write_vocabulary(self.swe_encoder, save_directory, _with_dash(filename_prefix))

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: StrPath, *init_inputs: Any, **kwargs: Any) -> Self:
        """Load a folder or Hub repository saved by either class, by GPTNeoXJapaneseTokenizer or by GPTSAN's class."""
        source = pretrained_model_name_or_path
        kwargs |= class_hints(kwargs)
        folder = Path(source, kwargs.get("subfolder") or "")
        try:
            if os.path.isdir(source):
                tokenizer: Self = from_folder(cls, SWETokenizerBase.__subclasses__(), folder, source, kwargs)
            else:  # transformers fetches the files, and calls `_from_pretrained`
                tokenizer = super().from_pretrained(source, *init_inputs, **kwargs)
        except (JSONDecodeError, UnicodeDecodeError) as error:  # from transformers, which reads this file first
            check_not_notice(getattr(error, "doc", ""), folder / layout.CONFIG_FILE)
            raise ValueError(f"{folder / layout.CONFIG_FILE}: not JSON in UTF-8: {error}") from None
        except RecursionError:
            raise ValueError(f"{folder / layout.CONFIG_FILE}: JSON nested too deeply; save the folder again") from None
        return tokenizer

    @classmethod
    def _from_pretrained(cls, found: dict[str, str | None], source: StrPath, *_: Any, **given: Any) -> Any:
        """`found` has the local path, or None, of each file of a Hub repository. They are all in one folder."""
        folder = next((Path(path).parent for path in found.values() if path), None)
        if folder is None:
            raise FileNotFoundError(
                f"{source} is no folder, and no tokenizer's files could be fetched from the Hub by that name; "
                "check the name and the connection"
            )
        return from_folder(cls, SWETokenizerBase.__subclasses__(), folder, source, given)


def _with_folds(encoder: SWEEncoder, folds: dict[str, bool]) -> SWEEncoder:
    return encoder.with_normalization(checked_normalization(**encoder.normalization._asdict() | folds))


def _check_overrides(cls: type) -> None:
    subclasses = [each for each in cls.__mro__ if not each.__module__.startswith(("swe_tokenizer.", "transformers."))]
    overridden = {name for each in subclasses for name in vars(each)}
    unused = [name for name in _UNUSED_STEPS if name in overridden]
    if unused and "__call__" not in overridden:
        raise TypeError(
            f"{cls.__name__} overrides {' and '.join(unused)}, which calls of this tokenizer do not go through, so "
            "their ids would stay the same; change the texts in __call__ and encode, or set the post_processor of "
            "backend_tokenizer"
        )


def _is_row(item: object) -> bool:
    """Whether an item is a sequence of ids, and not one id, which may be an array or tensor of no dimensions."""
    return isinstance(item, list | tuple) or getattr(item, "ndim", 0) > 0


def _with_dash(filename_prefix: str | None) -> str:
    return f"{filename_prefix}-" if filename_prefix else ""
