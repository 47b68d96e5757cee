"""An emoji file, read and checked: which strings become which emoji tag, and what each tag decodes to."""

import json
from collections.abc import Mapping
from typing import Any, NoReturn, Self

from ..basics.files import StrPath, read_text
from ..rules import EMOJI_TAG, MAX_SPELLING

_SHAPE = 'an emoji file is a JSON object of two objects, "emoji" and "emoji_inv"'


class EmojiTable:
    """`tags` maps a key to its tag, in file order, and `texts` a tag to its text. Treat both as read-only."""

    def __init__(self, mapping: Mapping[str, Any], *, source: str = "the emoji table", file_text: str = "") -> None:
        self.source = source
        self._file_text = file_text  # only to find the line that an error is about
        if not isinstance(mapping, Mapping):
            self.fail("", f"found a {type(mapping).__name__}, but {_SHAPE}")
        for part in ("emoji", "emoji_inv"):
            if not isinstance(mapping.get(part), Mapping):
                self.fail(part, f'"{part}" is missing or is no object; {_SHAPE}')
        self.tags: dict[str, str] = dict(mapping["emoji"])
        self.texts: dict[str, str] = dict(mapping["emoji_inv"])
        for tag, text in self.texts.items():
            if not isinstance(tag, str) or not EMOJI_TAG.fullmatch(tag):
                self.fail(tag, f"{tag!r:.60} is no emoji class; classes are named like <|emoji1|>")
            self._check_text(text, near=tag)
        for key, tag in self.tags.items():
            self._check_text(key, near=key)
            if not isinstance(tag, str) or tag not in self.texts:
                self.fail(key, f'{key!r} has the class {tag!r:.60}, which "emoji_inv" lacks; add it or use another')

    @classmethod
    def read(cls, path: StrPath) -> Self:
        text = read_text(path, "emoji file")
        try:
            mapping = json.loads(text)
        except json.JSONDecodeError as error:
            hint = "this looks like a vocabulary; are the two files swapped?" if "<|byte0|>" in text else _SHAPE
            raise ValueError(f"{path}, line {error.lineno}: not JSON ({error.msg}); {hint}") from None
        except (RecursionError, ValueError):
            raise ValueError(f"{path}, line 1: JSON nested too deeply or with too long a number; {_SHAPE}") from None
        return cls(mapping, source=str(path), file_text=text)

    @classmethod
    def empty(cls) -> Self:
        return cls({"emoji": {}, "emoji_inv": {}})

    @property
    def text(self) -> str:
        """The file's content. It is ASCII, because the original's scripts open it in the locale's encoding."""
        return json.dumps({"emoji": self.tags, "emoji_inv": self.texts})

    def fail(self, near: object, problem: str) -> NoReturn:
        """Raise an error about the first line that holds the JSON string `near`."""
        if not self._file_text:
            raise ValueError(f"{self.source}: {problem}")
        found = (self._file_text.find(json.dumps(near, ensure_ascii=escaped)) for escaped in (False, True))
        line = self._file_text.count("\n", 0, max(0, *found)) + 1
        raise ValueError(f"{self.source}, line {line}: {problem}")

    def _check_text(self, text: object, near: object) -> None:
        if not isinstance(text, str) or not 0 < len(text) <= MAX_SPELLING:
            self.fail(near, f"{text!r:.80} must be a string of 1 to {MAX_SPELLING} characters, the limit of a spelling")
        try:
            text.encode()
        except UnicodeEncodeError:
            self.fail(near, f"{text!r} holds a lone surrogate; write the whole character")
