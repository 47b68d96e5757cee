"""The settings of both tokenizer classes, and keeping the backend in step with them."""

import warnings
from collections.abc import Iterable
from typing import Any

from ..added.table import Added, AddedTokens, content_of
from ..basics.checks import check_dropout
from ..basics.files import StrPath
from ..encoder import SWEEncoder
from ..saved.settings import ROLES
from ..vocabulary.names import DEFAULT_TOKEN_STRINGS
from . import styles, versions
from .backend import Backend, Settings


class Memo(dict[Any, Any]):
    """What was worked out from the settings. It pickles as empty, so `datasets` finds a used tokenizer unchanged."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


class ConfiguredTokenizer(versions.TokenizerOfAnyVersion):
    add_bos_token = False
    add_eos_token = False
    _is_constructed = False
    _memo: Memo  # made anew whenever an attribute is set

    def _configure(self, vocab_file: StrPath, emoji_file: StrPath | None, options: dict[str, Any]) -> dict[str, Any]:
        """Take our own arguments out of `options` and return them, leaving the rest ready for transformers."""
        compat = options.pop("compat", None)
        self.swe_encoder: SWEEncoder = options.pop("_encoder", None) or SWEEncoder.from_files(
            vocab_file, emoji_file, compat=compat
        )
        self._added = AddedTokens(self.swe_encoder, options.pop("token_strings", DEFAULT_TOKEN_STRINGS))
        self._backend = Backend(self._added)
        self._style: str = options.pop("style")
        self.dropout = options.pop("dropout")
        self.do_clean_text = options.pop("do_clean_text")
        self._lowercases = bool(options.pop("do_lower_case", False))
        self.add_bos_token = bool(options.pop("add_bos_token", False))
        self.add_eos_token = bool(options.pop("add_eos_token", False))
        if self.style == "bert" and (self.add_bos_token or self.add_eos_token):
            raise ValueError("add_bos_token and add_eos_token are for style='gpt2'; style='bert' adds [CLS] and [SEP]")
        self._add_special_tokens_from(options)
        options.setdefault("model_input_names", list(styles.MODEL_INPUTS[self.style]))

        names = ("style", "compat", "token_strings", "dropout", "do_clean_text", "add_bos_token", "add_eos_token")
        own = {name: getattr(self, name) for name in names}
        own |= {"vocab_file": str(vocab_file), "emoji_file": None if emoji_file is None else str(emoji_file)}
        return own | ({"do_lower_case": True} if self._lowercases else {})

    def _add_special_tokens_from(self, options: dict[str, Any]) -> None:
        """Give every special token its id, and name them in `options` as this version of transformers wants."""
        roles: dict[str, Any] = styles.default_roles(self.swe_encoder.vocabulary, self.style)
        roles |= {role: options.pop(role) for role in ROLES if role in options}
        saved = options.pop("added_tokens_decoder", None) or {}
        self._added.restore(saved, set(map(content_of, roles.values())))
        extra = options.pop("extra_special_tokens", None) or {}
        named = {name: options.pop(name) for name in sorted(options) if _is_named_token(name, options[name])}
        named |= options.pop("model_specific_special_tokens", None) or {}
        named |= extra if isinstance(extra, dict) else {}
        listed = [*(options.pop("additional_special_tokens", None) or ()), *(() if isinstance(extra, dict) else extra)]
        named = {name: token for name, token in named.items() if token}
        for token in (*filter(None, roles.values()), *listed, *named.values()):
            self._added.add(token, special=True)

        options.update({role: content_of(token) for role, token in roles.items() if token})
        options.update(
            versions.extra_token_arguments(
                list(dict.fromkeys(map(content_of, listed))), {name: content_of(token) for name, token in named.items()}
            )
        )

    def _finish_construction(self, own_arguments: dict[str, Any]) -> None:
        self.init_kwargs.update(own_arguments)
        self._is_constructed = True
        self._adopt(self._added.by_content.values())
        styles.frames(self)  # fails now, not at the first call, if the style lacks a token
        self._look_at_backend()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        self._settings_changed()

    def _settings_changed(self) -> None:
        self.__dict__["_memo"] = Memo()

    def _adopt(self, tokens: Iterable[Added]) -> None:
        """Take note of new or changed added tokens."""
        self._settings_changed()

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
        self._look_at_backend()
        return self._lowercases

    @do_lower_case.setter
    def do_lower_case(self, lowercase: bool) -> None:
        self._look_at_backend()
        self._lowercases = bool(lowercase)

    @property
    def swe_added(self) -> AddedTokens:
        """The added tokens, with any that a program has given straight to the backend."""
        backend = self._backend
        if backend.loans != backend.returned_loans and (tokens := backend.take_new_tokens()):
            self._adopt(tokens)
        return self._added

    # The backend

    @property
    def is_fast(self) -> bool:
        """True in both classes. To transformers it means that there are offsets, word ids and a backend."""
        return True

    @property
    def backend_tokenizer(self) -> Any:
        """The `tokenizers.Tokenizer` of the exported file. Once a program changes it, calls follow the change."""
        return self._backend.lend(self._settings_for_backend())

    def _current_backend(self) -> Any:
        return self._backend.current(self._settings_for_backend())

    def _settings_for_backend(self) -> Settings:
        memo = self._memo
        settings: Settings | None = memo.get(Settings)
        if settings:
            return settings
        if not self._is_constructed:
            return Settings(self._cleans, self._lowercases, split_special_tokens=False, post_processor=None)
        try:
            processor = styles.post_processor(self)
        except ValueError:  # a role names a token that is yet to be added; a call says so
            processor = None
        settings = memo[Settings] = Settings(self._cleans, self._lowercases, bool(self.split_special_tokens), processor)
        return settings

    def _look_at_backend(self) -> None:
        """Find out what has been done to the backend, if anything can have been."""
        backend = self._backend
        if backend.loans == backend.returned_loans or not self._is_constructed:
            return
        if tokens := backend.take_new_tokens():
            self._adopt(tokens)
        settings = self._settings_for_backend()
        backend.compare(settings)
        if backend.changes.switches_case:
            self._lowercases = not settings.lowercase  # the same for every thread that has seen the change
            backend.compare(self._settings_for_backend())

    def _warn_of_unsaved_changes(self) -> None:
        """Say where a saved tokenizer.json will not do what this tokenizer does."""
        self._look_at_backend()
        if parts := self._backend.changes.parts:
            names = " and ".join(sorted(parts)).replace("_", "-")
            warnings.warn(
                f"the change to the {names} of backend_tokenizer is not saved, so the folder may give other ids; "
                "use style, add_bos_token, add_eos_token, do_lower_case or the tokenizer's own add_tokens",
                stacklevel=3,
            )
        if fault := self._added.scanner.library_fault():
            warnings.warn(f"tokenizer.json cannot agree with this tokenizer: {fault}", stacklevel=3)


def _is_named_token(name: str, value: object) -> bool:
    return name.endswith("_token") and isinstance(content_of(value), str)
