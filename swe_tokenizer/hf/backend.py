"""`backend_tokenizer`: the exported tokenizer.json, kept in step with the settings and watched for changes.

Calls do not run on the backend unless a program has changed it. The `tokenizers` library tells nobody of a change and
its class cannot be extended, so the backend is compared with what it was. That takes longer than a call, and is done
only while a change is possible: after the backend has been lent, and for as long as anyone else holds it.

Writing out the model takes milliseconds, and a pipeline borrows the backend for every sentence. So that is done only
in the first few comparisons, by when a program has been set up, and whenever the model's kind, size, settings or a
sample of its tokens have changed.
"""

import json
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from tokenizers import AddedToken, Tokenizer

from ..added.table import Added, AddedTokens
from .exported import exported_json

_COMPONENTS = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
_MODEL_SETTINGS = (
    "dropout",
    "unk_token",
    "fuse_unk",
    "byte_fallback",
    "ignore_merges",
    "continuing_subword_prefix",
    "end_of_word_suffix",
)
_OWN_REFERENCES = 2  # our attribute, and the argument of sys.getrefcount
_MODEL_SAMPLES = 32
_WHOLE_MODEL_COMPARISONS = 8


class Settings(NamedTuple):
    """The tokenizer's settings that the backend follows."""

    clean: bool
    lowercase: bool
    split_special_tokens: bool
    post_processor: dict[str, Any] | None  # None while it cannot be made


class Changes(NamedTuple):
    """How a program has changed the backend. Each further change makes a new object."""

    parts: frozenset[str] = frozenset()
    splits: bool = False  # texts give other tokens or offsets
    switches_case: bool = False  # a Lowercase has been put before our normalizer, or taken away again


class Backend:
    def __init__(self, added: AddedTokens) -> None:
        self._added = added
        self._tokenizer: Any = None
        self._settings: Settings | None = None
        self._unsent: dict[str, Added] = {}  # the library goes through all its tokens each time that one is added
        self._ours: dict[str, object] = {}  # the state of each part as we last left it
        self._seen: dict[str, object] = {}  # and as `compare` last found it
        self._comparisons = 0
        self.changes = Changes()
        # A change is possible while these two differ.
        self.loans = 0
        self.returned_loans = 0

    def __getstate__(self) -> dict[str, Any]:
        """An unchanged backend is left out, so a pickle is small and does not depend on what was read before."""
        changes = self.changes
        if self.loans != self.returned_loans and self._settings:
            self.current(self._settings)
            changes = self._changes(self._states(self._tokenizer), self._settings)
        if not changes.parts:
            return vars(Backend(self._added))
        return vars(self) | {"_seen": {}, "_comparisons": 0, "loans": 1, "returned_loans": 0}

    def current(self, settings: Settings) -> Any:
        """Return the backend, up to date, for use within this package."""
        if self._tokenizer is None:
            self._build(settings)
        if self._unsent:
            self._send_tokens()
        if settings != self._settings:
            self._follow(settings)
        return self._tokenizer

    def lend(self, settings: Settings) -> Any:
        """Return the backend to someone who may change it."""
        tokenizer = self.current(settings)
        self.loans += 1
        return tokenizer

    def replace(self, tokenizer: Tokenizer, settings: Settings) -> None:
        self.current(settings)
        if tokenizer is not self._tokenizer:
            self._tokenizer = tokenizer
            self._comparisons = 0
            self.loans += 1

    def add_tokens(self, tokens: Iterable[Added]) -> None:
        if self._tokenizer is not None:
            self._unsent |= {token.content: token for token in tokens}
            if self._is_held():
                self._send_tokens()

    def take_new_tokens(self) -> list[Added]:
        """Give the tokens that a program has added to the backend their ids here too, and return them."""
        if self._tokenizer.id_to_token(self._added.size) is None:
            return []
        taken = []
        for id_, token in sorted(self._tokenizer.get_added_tokens_decoder().items()):
            if id_ == self._added.size and (entry := self._added.add(token, id_=id_)):
                taken.append(entry)
        return taken

    def decodes_differently(self) -> bool:
        if self.loans == self.returned_loans:
            return not self.changes.parts.isdisjoint(("decoder", "model"))
        return "model" in self.changes.parts or _state(self._tokenizer.decoder) != self._ours["decoder"]

    def compare(self, settings: Settings) -> None:
        """Bring `changes` up to date."""
        self.current(settings)  # first, because following a setting counts as a loan
        loans = self.loans
        is_held = self._is_held()
        seen = self._seen
        self._comparisons += 1
        known_model = seen.get("model") if self._comparisons > _WHOLE_MODEL_COMPARISONS else None
        states = self._states(self._tokenizer, known_model)
        if states["model sample"] != seen.get("model sample"):
            states = self._states(self._tokenizer)
        if states != seen:
            self.changes = self._changes(states, settings)
            self._seen = states
        if not is_held:
            self.returned_loans = loans

    def _changes(self, states: dict[str, object], settings: Settings) -> Changes:
        entries = {id_: (*entry[1:], False) for id_, entry in self._added.by_id.items()}
        ours = self._ours | {"added tokens": entries}
        parts = {"model" if name == "model sample" else name for name in states if states[name] != ours[name]}
        lower, plain = (ours, states) if settings.lowercase else (states, ours)
        switches_case = "normalizer" in parts and _is_lowercase_before(lower["normalizer"], plain["normalizer"])
        processor = states["post_processor"]
        trims = isinstance(processor, bytes) and b'"trim_offsets":true' in processor
        splits = trims or not parts <= {"post_processor", "decoder"}
        return Changes(frozenset(parts), splits, switches_case)

    def _states(self, tokenizer: Any, known_model: object = None) -> dict[str, object]:
        model, size = tokenizer.model, tokenizer.get_vocab_size(with_added_tokens=False)
        states = {name: _state(getattr(tokenizer, name)) for name in _COMPONENTS}
        settings = [getattr(model, name, None) for name in _MODEL_SETTINGS]
        ids = *range(0, size, size // _MODEL_SAMPLES + 1), *self._added.encoder.vocabulary.control_ids.values()
        sample = [model.id_to_token(id_) for id_ in ids]
        states["model sample"] = type(model).__name__, size, settings, sample
        states["added tokens"] = _added_state(tokenizer)
        states["model"] = known_model or _state(model)
        return states

    def _is_held(self) -> bool:
        return not hasattr(sys, "getrefcount") or sys.getrefcount(self._tokenizer) > _OWN_REFERENCES

    def _build(self, settings: Settings) -> None:
        tokenizer = self._exported(settings)
        tokenizer.encode_special_tokens = settings.split_special_tokens
        states = self._states(tokenizer)
        if self._tokenizer is None:  # unless another thread has been quicker
            self._settings = settings._replace(post_processor=None)
            self._ours, self._seen = states, dict(states)
            self._tokenizer = tokenizer

    def _exported(self, settings: Settings) -> Tokenizer:
        content = exported_json(self._added, clean=settings.clean, lowercase=settings.lowercase)
        return Tokenizer.from_str(json.dumps(content))

    def _send_tokens(self) -> None:
        unsent, self._unsent = self._unsent, {}
        self._tokenizer.add_tokens([AddedToken(**token.flags) for token in unsent.values()])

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

    def _set(self, name: str, component: object) -> None:
        setattr(self._tokenizer, name, component)
        self._ours[name] = _state(component)
        self._seen = self._seen | {name: object()}
        self.loans += 1  # so that `changes` is worked out again


def _state(component: Any) -> object:
    try:
        return None if component is None else component.__getstate__()
    except Exception:  # one written in Python has no state, and the library raises nothing narrower
        return object()


def _added_state(tokenizer: Tokenizer) -> dict[int, tuple[Any, ...]]:
    return {
        id_: (token.content, token.special, token.lstrip, token.rstrip, token.single_word, token.normalized)
        for id_, token in tokenizer.get_added_tokens_decoder().items()
    }


def _is_lowercase_before(lower: object, plain: object) -> bool:
    """Whether one normalizer is the other with a Lowercase first, which is what sentence-transformers makes of it."""
    if not isinstance(lower, bytes) or not isinstance(plain, bytes):
        return False
    return _steps(json.loads(lower)) == [{"type": "Lowercase"}, *_steps(json.loads(plain))]


def _steps(normalizer: dict[str, Any]) -> list[dict[str, Any]]:
    if normalizer["type"] != "Sequence":
        return [normalizer]
    return [step for inner in normalizer["normalizers"] for step in _steps(inner)]
