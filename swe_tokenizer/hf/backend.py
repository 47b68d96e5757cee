"""`backend_tokenizer`: the exported tokenizer.json as a `tokenizers.Tokenizer`, and what a program does to it.

Calls never run on it. A new post-processor or decoder becomes a setting of the tokenizer, and so does a `Lowercase`
before the normalizer. Any other edit is refused.

The `tokenizers` library tells nobody of an edit, so the backend is compared with what it was. All of it is compared
after it has been handed out and before it is saved or copied, which takes milliseconds. Other calls compare an outline.
"""

import json
import os
import threading
from collections.abc import Iterable
from itertools import dropwhile
from typing import Any, NamedTuple

from tokenizers import AddedToken, Tokenizer

from ..added.table import Added, AddedTokens

# Held while tokens, settings or a backend change, and while they are read together. A call with a plan needs none.
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

Component = dict[str, Any] | None  # as tokenizer.json has it
Edits = dict[str, Component]  # the post-processor and the decoder, where a program has replaced them

EDITABLE = ("post_processor", "decoder")
_PARTS = ("normalizer", "pre_tokenizer", "model", *EDITABLE)
_LOWERCASE = {"type": "Lowercase"}
_WRITTEN_IN_PYTHON = b'{"type":"Python"}'


class BackendSettings(NamedTuple):
    """The tokenizer's settings that the backend follows."""

    clean: bool
    split_special_tokens: bool
    post_processor: Component  # the style's, or None while a role's token has no id


class Backend:
    """Holds the settings that a program can change through the backend, and the backend once it has been asked for."""

    def __init__(self, added: AddedTokens, lowercase: bool, edits: Edits) -> None:  # noqa: FBT001
        self.lowercase = lowercase
        self.edits = dict(edits)
        self.version = 0  # rises when one of those two, or the encoder, may have changed
        self.tokenizer: Tokenizer | None = None
        self._added = added
        self._decoder = build_component("decoder", edits["decoder"]) if "decoder" in edits else None
        self._was_handed_out = False

    def __reduce__(self) -> tuple[Any, ...]:
        """`datasets` hashes a tokenizer's attributes without asking it, so this shows edits and nothing else."""
        with LOCK:
            if self.tokenizer is not None:
                self.follow(self._settings, whole=True)
        return Backend, (self._added, self.lowercase, self.edits)

    def hand_out(self, settings: BackendSettings) -> Tokenizer:
        with LOCK:
            if self.tokenizer is None:
                self._build(settings)
            elif settings != self._settings:
                self.follow(settings)
            self._was_handed_out = True
            assert self.tokenizer is not None
            return self.tokenizer

    def replace(self, tokenizer: Tokenizer, settings: BackendSettings) -> None:
        """Take another backend, which is then compared like an edited one."""
        with LOCK:
            self.hand_out(settings)
            self.tokenizer = tokenizer

    def add_tokens(self, tokens: Iterable[Added]) -> None:
        if self.tokenizer is not None:
            self.tokenizer.add_tokens([AddedToken(**token.flags) for token in tokens])

    def decode(self, tokens: list[str]) -> str:
        """Run the decoder of `edits`. Without a decoder, the library puts spaces between the tokens."""
        return " ".join(tokens) if self._decoder is None else str(self._decoder.decode(tokens))

    def follow(self, settings: BackendSettings, *, whole: bool = False) -> None:
        """Take over or refuse what a program has done to the backend, and then pass new settings on to it."""
        if whole or self._was_handed_out or settings != self._settings or self._outline() != self._last_outline:
            with LOCK:
                states = self._states()
                self._take_edits(states)
                self._pass_on(settings, states)
                self._was_handed_out = False

    def _build(self, settings: BackendSettings) -> None:
        content = self._exported(settings)
        self._own_decoder = content["decoder"]
        self._exported_with = self._export_options(settings)
        self._was_handed_out = True  # so that another thread's call waits for the lock until all is built
        self.tokenizer = Tokenizer.from_str(json.dumps(content | self.edits))
        self._pass_on(settings, self._states())

    def _export_options(self, settings: BackendSettings) -> tuple[object, ...]:
        return settings.clean, self.lowercase, self._added.encoder.normalization

    def _exported(self, settings: BackendSettings) -> dict[str, Any]:
        from ..export.document import exported_json

        return exported_json(self._added, clean=settings.clean, lowercase=self.lowercase, pieces_are_words=True)

    def _take_edits(self, states: dict[str, bytes]) -> None:
        changed = [part for part in _PARTS if states[part] != self._last_states[part]]
        refused = [part for part in changed if not _can_follow(part, self._last_states[part], states[part])]
        assert self.tokenizer is not None
        if not has_same_added_tokens(self.tokenizer, self._added):
            refused.append("added tokens")
        if refused:
            raise ValueError(
                f"this class cannot follow the change to the {' and '.join(refused).replace('_', '-')} of "
                "backend_tokenizer. Add tokens with the tokenizer's own add_tokens. For any other change, save an "
                "unchanged tokenizer with portable=True, load it with AutoTokenizer, and change that one's backend"
            )
        own = {"post_processor": self._settings.post_processor, "decoder": self._own_decoder}
        for part in changed:
            component = json.loads(states[part])
            if part == "normalizer":
                self.lowercase = _steps(component)[:1] == [_LOWERCASE]
            elif component == own[part]:
                self.edits.pop(part, None)
            else:
                self.edits[part] = component
            if part == "decoder":
                self._decoder = build_component(part, component)
            self.version += 1

    def _pass_on(self, settings: BackendSettings, states: dict[str, bytes]) -> None:
        """Set the parts that the settings decide, and remember the backend as it then is."""
        wanted: dict[str, Component] = {}
        if self._exported_with != self._export_options(settings):
            content = self._exported(settings)
            wanted = {part: content[part] for part in ("normalizer", "pre_tokenizer")}
        if "post_processor" not in self.edits and settings.post_processor != json.loads(states["post_processor"]):
            wanted["post_processor"] = settings.post_processor
        for part, component in wanted.items():
            setattr(self.tokenizer, part, build_component(part, component))
            states[part] = state_of(self.tokenizer, part)
        setattr(self.tokenizer, "encode_special_tokens", settings.split_special_tokens)  # noqa: B010
        self._exported_with = self._export_options(settings)
        self._settings, self._last_states, self._last_outline = settings, states, self._outline()

    def _states(self) -> dict[str, bytes]:
        return {part: state_of(self.tokenizer, part) for part in _PARTS}

    def _outline(self) -> tuple[object, ...]:
        """The small parts, and the kind and size of the large ones."""
        backend = self.tokenizer
        assert backend is not None
        normalizer, model = backend.normalizer, backend.model
        return (
            state_of(backend, "post_processor"),
            state_of(backend, "decoder"),
            len(normalizer) if hasattr(normalizer, "__len__") else None,
            type(backend.pre_tokenizer),
            getattr(model, "dropout", None),
            backend.get_vocab_size(with_added_tokens=False),
            backend.id_to_token(self._added.size),
        )


def build_component(part: str, component: Component) -> Any:
    """The library makes a component from JSON only as part of a tokenizer."""
    shell = {"model": {"type": "BPE", "vocab": {}, "merges": []}, part: component}
    try:
        return getattr(Tokenizer.from_str(json.dumps(shell)), part)
    except Exception as error:  # it raises nothing narrower
        raise ValueError(f"the saved {part} cannot be read ({error}); save the folder again") from None


def state_of(backend: Tokenizer | None, part: str) -> bytes:
    """A part of the backend as JSON."""
    component = getattr(backend, part)
    try:
        return b"null" if component is None else component.__getstate__()
    except Exception:  # the library raises nothing narrower
        return _WRITTEN_IN_PYTHON


def has_same_added_tokens(backend: Tokenizer, added: AddedTokens) -> bool:
    found = {id_: token.__getstate__() for id_, token in backend.get_added_tokens_decoder().items()}
    return found == {id_: token.flags for id_, token in added.by_id.items()}


def _can_follow(part: str, old: bytes, new: bytes) -> bool:
    if part == "normalizer":
        return _without_lowercase(old) == _without_lowercase(new)
    return part in EDITABLE and new != _WRITTEN_IN_PYTHON


def _without_lowercase(normalizer: bytes) -> list[Component]:
    """sentence-transformers asks for lower case by putting a Lowercase first."""
    return list(dropwhile(lambda step: step == _LOWERCASE, _steps(json.loads(normalizer))))


def _steps(normalizer: Component) -> list[Component]:
    if normalizer is None or normalizer["type"] != "Sequence":
        return [normalizer]
    return [step for inner in normalizer["normalizers"] for step in _steps(inner)]
