"""`backend_tokenizer`: the exported tokenizer.json, kept in step with the settings and watched for changes.

Calls do not run on the backend unless a program has changed it, as in `backend_tokenizer.normalizer = Lowercase()`. The
`tokenizers` library tells nobody of that, so `look` compares each part with what it was. That takes longer than a call,
so the backend is *watched* only from when it is lent until a look finds that nobody holds it any more.

Two parts are too large to compare at each look. The added tokens are compared after `add_tokens` has been called on
the backend, and the model when it is another object or has another size or setting.
"""

import copy
import json
import os
import sys
import threading
import weakref
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from tokenizers import AddedToken, Tokenizer

from ...added.table import Added, AddedTokens

# Held while tokens, settings or a backend change, and while they are read together. A call with a plan needs none.
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

_COMPONENTS = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
_MODEL_SETTINGS = (
    *("dropout", "unk_token", "fuse_unk", "byte_fallback", "ignore_merges"),
    *("continuing_subword_prefix", "end_of_word_suffix"),
)
_OWN_REFERENCES = 2  # our attribute, and the argument of sys.getrefcount


class Settings(NamedTuple):
    """The tokenizer's settings that the backend follows."""

    clean: bool
    lowercase: bool
    split_special_tokens: bool
    post_processor: dict[str, Any] | None  # None while it cannot be made


class Changes(NamedTuple):
    """How a program has changed the backend."""

    parts: frozenset[str] = frozenset()
    splits: bool = False  # texts give other tokens or offsets
    switches_case: bool = False  # a Lowercase has been put before our normalizer, or taken away again

    @property
    def decodes(self) -> bool:
        return "decoder" in self.parts or "model" in self.parts


class Backend:
    """Callers hold `LOCK`, except to read an attribute."""

    def __init__(self, added: AddedTokens) -> None:
        self.changes = Changes()
        self.version = 0  # rises when what was worked out from the backend no longer holds
        self.is_watched = False
        self._may_have_new_tokens = False
        self._added = added
        self._tokenizer: Any = None
        self._settings: Settings | None = None
        self._unsent: dict[str, Added] = {}  # the library goes through all its tokens each time that one is added
        self._ours: dict[str, object] = {}  # the state of each part as we last left it
        self._seen: dict[str, object] = {}  # and as the last look found it
        self._seen_model: Any = None
        self._other_tokens: object = None  # the backend's added tokens, where they differ from the tokenizer's

    def __getstate__(self) -> dict[str, Any]:
        """An unchanged backend is left out, so a pickle is small and does not depend on what was read before."""
        with LOCK:
            if self.is_watched and self._settings:  # `datasets` hashes a tokenizer's attributes without asking it
                self.look(self._settings, is_for_decoding=False)
                self.is_watched = True
            is_changed = self.changes.parts or self._may_have_new_tokens
        kept = ("_added", "_tokenizer", "_settings", "_unsent", "_ours") if is_changed else ("_added",)
        return {name: getattr(self, name) for name in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Backend.__init__(self, state["_added"])
        if state.get("_tokenizer"):
            self._settings, self._unsent, self._ours = state["_settings"], state["_unsent"], state["_ours"]
            self._take(state["_tokenizer"])
            self.watch()

    def current(self, settings: Settings) -> Any:
        """Return the backend, up to date, for use within this package."""
        if self._tokenizer is None:
            built = self._exported(settings)
            built.encode_special_tokens = settings.split_special_tokens
            self._take(built)
            self._settings = settings._replace(post_processor=None)
            self._ours = self._states(_COMPONENTS)
            self._seen = dict(self._ours)
        self._send_tokens()
        if settings != self._settings:
            self._follow(settings)
        return self._tokenizer

    def lend(self, settings: Settings) -> Any:
        """Return the backend to someone who may change it."""
        tokenizer = self.current(settings)
        self.is_watched = True
        return tokenizer

    def replace(self, tokenizer: Tokenizer, settings: Settings) -> None:
        if tokenizer is not self.current(settings):
            self._stop_listening()
            is_anothers = "add_tokens" in vars(tokenizer)  # only one tokenizer can listen to it
            self._take(copy.deepcopy(tokenizer) if is_anothers else tokenizer)
            self.watch()

    def watch(self) -> None:
        """Make the next look a whole one, whatever has or has not been lent."""
        self.is_watched = self._may_have_new_tokens = self._tokenizer is not None

    def add_tokens(self, tokens: Iterable[Added]) -> None:
        """Pass on tokens that the tokenizer has added."""
        if self._tokenizer is not None:
            self._unsent |= {token.content: token for token in tokens}
            if self._is_held():
                self._send_tokens()
            if "added tokens" in self.changes.parts:  # the two lists may now agree
                self.watch()

    def add_for_program(self, method: str, tokens: list[Any]) -> Any:
        """Do what a program has asked of the backend's own `add_tokens` or `add_special_tokens`."""
        with LOCK:
            self.watch()
            return getattr(Tokenizer, method)(self._tokenizer, tokens)

    def take_new_tokens(self) -> list[Added]:
        """Give the tokens that a program has added to the backend their ids here too, and return them."""
        if not self._may_have_new_tokens and self._tokenizer.id_to_token(self._added.size) is None:
            return []
        self._send_tokens()
        listed = sorted(self._tokenizer.get_added_tokens_decoder().items())
        taken = []
        for id_, token in listed:
            if id_ == self._added.size and (entry := self._added.add(token, id_=id_)):
                taken.append(entry)
        found = {id_: token.__getstate__() for id_, token in listed}
        ours = {id_: entry.flags for id_, entry in self._added.by_id.items()}
        self._other_tokens = None if found == ours else found
        self._may_have_new_tokens = False
        return taken

    def look(self, settings: Settings, *, is_for_decoding: bool) -> None:
        """Bring `changes` up to date, after `take_new_tokens`."""
        self.current(settings)
        is_held = self._is_held()
        states = self._states(("decoder",) if is_for_decoding and is_held else _COMPONENTS)
        if states != self._seen:
            self.changes, self._seen = self._changes(states, settings), states
            self.version += 1
            self._drop_prefix()
        self.is_watched = is_held

    def _changes(self, states: dict[str, object], settings: Settings) -> Changes:
        ours = self._ours | {"added tokens": None}
        parts = {name for name in (*_COMPONENTS, "model", "added tokens") if states[name] != ours[name]}
        lower, plain = (ours, states) if settings.lowercase else (states, ours)
        switches_case = "normalizer" in parts and _is_lowercase_before(lower["normalizer"], plain["normalizer"])
        processor = states["post_processor"]
        trims_offsets = isinstance(processor, bytes) and b'"trim_offsets":true' in processor
        splits = trims_offsets or not parts <= {"post_processor", "decoder"}
        return Changes(frozenset(parts), splits, switches_case)

    def _states(self, components: Iterable[str]) -> dict[str, object]:
        states = self._seen | {name: _state(getattr(self._tokenizer, name)) for name in components}
        states["added tokens"] = self._other_tokens
        model, size = self._tokenizer.model, self._tokenizer.get_vocab_size(with_added_tokens=False)
        outline = [size, *(getattr(model, name, None) for name in _MODEL_SETTINGS)]
        if outline != states.get("model outline") or not _is_same_model(model, self._seen_model):
            states |= {"model": _state_without_prefix(model), "model outline": outline}
            self._seen_model = model
        return states

    def _drop_prefix(self) -> None:
        """A changed backend may cut a word inside the model, which would then spell out the "##" of export/added.py."""
        cuts_otherwise = self.changes.parts & {"normalizer", "pre_tokenizer", "model"}
        state = self._seen["model"]
        if cuts_otherwise and not self.changes.switches_case and isinstance(state, bytes) and b'"merges":[]' in state:
            model = self._tokenizer.model
            model.continuing_subword_prefix = None
            model._clear_cache()

    def _is_held(self) -> bool:
        return not hasattr(sys, "getrefcount") or sys.getrefcount(self._tokenizer) > _OWN_REFERENCES

    def _take(self, tokenizer: Tokenizer) -> None:
        """Make it ours, and hear when it is given tokens. It refers to us weakly, or neither would ever be freed."""
        self._tokenizer = tokenizer
        for method in ("add_tokens", "add_special_tokens"):
            setattr(tokenizer, method, partial(Backend.add_for_program, weakref.proxy(self), method))
        self._stop_listening = weakref.finalize(self, vars(tokenizer).clear)

    def _send_tokens(self) -> None:
        if self._unsent:
            Tokenizer.add_tokens(self._tokenizer, [AddedToken(**token.flags) for token in self._unsent.values()])
            self._unsent = {}

    def _exported(self, settings: Settings) -> Tokenizer:
        from ...export.added import exported_json

        content = exported_json(self._added, clean=settings.clean, lowercase=settings.lowercase, pieces_are_words=True)
        return Tokenizer.from_str(json.dumps(content))

    def _follow(self, settings: Settings) -> None:
        """Set the parts that a changed setting decides. Those alone lose what a program has done to them."""
        old = self._settings
        assert old is not None
        if (settings.clean, settings.lowercase) != (old.clean, old.lowercase):
            fresh = self._exported(settings)
            self._set("normalizer", fresh.normalizer)
            if settings.clean != old.clean:
                self._set("pre_tokenizer", fresh.pre_tokenizer)
        if settings.post_processor and settings.post_processor != old.post_processor:
            shell = {"model": {"type": "BPE", "vocab": {}, "merges": []}, "post_processor": settings.post_processor}
            self._set("post_processor", Tokenizer.from_str(json.dumps(shell)).post_processor)
        self._tokenizer.encode_special_tokens = settings.split_special_tokens
        self._settings = settings
        if self.changes.parts:
            self.changes = self._changes(self._seen, settings)

    def _set(self, name: str, component: object) -> None:
        setattr(self._tokenizer, name, component)
        self._ours[name] = self._seen[name] = _state(component)


def _state(component: Any) -> object:
    try:
        return None if component is None else component.__getstate__()
    except Exception:  # one written in Python has no state, and the library raises nothing narrower
        return object()


def _state_without_prefix(model: Any) -> object:
    state = _state(model)
    return state.replace(b'prefix":"##"', b'prefix":null', 1) if isinstance(state, bytes) else state


def _is_same_model(model: Any, other: Any) -> bool:
    """The library wraps its model anew for each reader. So switch an idle setting, and see if both show it."""
    if not all(hasattr(each, "fuse_unk") and each.unk_token is None for each in (model, other)):
        return False
    before = other.fuse_unk
    model.fuse_unk = not model.fuse_unk
    is_same: bool = other.fuse_unk != before
    model.fuse_unk = not model.fuse_unk
    return is_same


def _is_lowercase_before(lower: object, plain: object) -> bool:
    """Whether one normalizer is the other with a Lowercase first, which is what sentence-transformers makes of it."""
    if not isinstance(lower, bytes) or not isinstance(plain, bytes):
        return False
    return _steps(json.loads(lower)) == [{"type": "Lowercase"}, *_steps(json.loads(plain))]


def _steps(normalizer: dict[str, Any]) -> list[dict[str, Any]]:
    if normalizer["type"] != "Sequence":
        return [normalizer]
    return [step for inner in normalizer["normalizers"] for step in _steps(inner)]
