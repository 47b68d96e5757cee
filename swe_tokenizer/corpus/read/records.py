"""The text of JSON records: one a line, or in an array. A dotted field such as messages.content is nested."""

import codecs
import functools
import json
import re
from collections.abc import Iterator
from typing import Any

from ..faults import UnreadableError, bad_input, choose_field, no_such_field, shown
from . import blocks
from .blocks import Fields, Row

_TYPE_NAMES = {bool: "true or false", dict: "an object"}
_SPACE = re.compile(r"[ \t\n\r\x1a]*")
_TOO_DEEP = "the JSON is nested too deeply; drop the record"
# Python's parser takes the NaN that Python writes. Integers are read as floats, which have no limit on digits.
_LENIENT = json.JSONDecoder(parse_int=float)


def texts_of(record: Any, fields: Fields) -> list[str]:
    """The texts of these fields in a parsed record. Of several fields, an empty or null one is passed over."""
    if len(fields) == 1:
        return field_texts(record, fields[0], may_be_null=False)
    return [text for field in fields for text in field_texts(record, field, may_be_null=True) if text.strip()]


def field_texts(record: Any, field: str, *, may_be_null: bool) -> list[str]:
    """One text, or each string that the field leads to through arrays.

    A null, or an object without the key, is passed over if it has a sibling with text: in a chat it is a tool call
    or an image. A key that has a dot in it wins over a nested one.
    """
    values = _items([record])
    if not values or not all(isinstance(value, dict) for value in values):
        raise UnreadableError(f'this is not a JSON object; write {{"{shown(field)}": "..."}}')
    in_array = False
    for key in [field] if field in values[0] else field.split("."):
        if in_array and key == "text":  # In a chat, "content": "a" is short for "content": [{"text": "a"}].
            values = [{key: value} if isinstance(value, str) else value for value in values]
        found = [value[key] for value in values if isinstance(value, dict) and key in value]
        if values and not (found and all(isinstance(value, dict) for value in values)):
            raise no_such_field("field", field, map(repr, _field_names(record)))
        in_array = in_array or list in map(type, found)
        items = _items(found)
        values = [item for item in items if item is not None]
        if items and not values and not may_be_null:
            raise UnreadableError(f"field {field!r} is null, not a string; mend it, or check --field")
    for value in values:
        if not isinstance(value, str):
            raise _not_text(value, field)
    return values


def _items(values: list[Any]) -> list[Any]:
    """`values` with each array replaced by its items, at any depth."""
    while list in map(type, values):
        values = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return values


def _not_text(value: Any, field: str) -> UnreadableError:
    kind, remedy = _TYPE_NAMES.get(type(value), "a number"), "mend it, or check --field"
    if isinstance(value, dict) and "0" in value:  # By default pandas saves a column with the keys "0", "1", ...
        remedy = 'in pandas, use to_json(orient="records")'
    elif isinstance(value, dict) and value:
        remedy = choose_field(repr(f"{field}.{name}") for name in _field_names(value))
    return UnreadableError(f"field {field!r} is {kind}, not a string; {remedy}")


def _field_names(value: Any, depth: int = 4) -> list[str]:
    names = []
    for item in _items([value]):
        for key, inner in item.items() if isinstance(item, dict) and depth else ():
            names += [f"{key}.{name}" for name in _field_names(inner, depth - 1)] or [key]
    return list(dict.fromkeys(names))


def encoded(texts: list[str]) -> list[bytes]:
    try:
        return [text.encode() for text in texts]
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        raise UnreadableError(f"the text has half a character, the lone surrogate {half!a}; remove it") from None


@functools.cache
def _quick_decoder(fields: Fields) -> Any:
    import msgspec

    field, *others = fields
    if others or "." in field or not field.isprintable() or set(field) & {'"', "\\"}:
        return msgspec.json.Decoder()
    return msgspec.json.Decoder(msgspec.defstruct("Record", [("text", str)], rename={"text": field}, gc=False))


def texts_of_lines(data: bytes, count: int, fields: Fields) -> list[str] | None:
    """The texts of `count` lines, quickly, or None if any of them needs a closer look."""
    import msgspec

    decoder = _quick_decoder(fields)
    try:
        records = decoder.decode_lines(data)
        # decode_lines also takes a record that spans lines, and several on one line.
        if len(records) != count:
            return None
        if decoder.type is Any:
            return [text for record in records for text in texts_of(record, fields)]
        return [record.text for record in records]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, UnreadableError):
        return None


def texts_of_line(line: str, fields: Fields) -> list[str]:
    """The texts of one line, which may be blank. Joining files leaves marks between them, which are dropped."""
    line = line.lstrip("\ufeff").rstrip("\x1a")
    if not line.strip():
        return []
    try:
        texts = texts_of(_LENIENT.decode(line), fields)
    except json.JSONDecodeError as error:
        cause = f"broken JSON at column {error.colno} ({error.msg.removesuffix(' at')})"
        raise UnreadableError(f"{cause}; each line must be one whole object") from None
    except RecursionError:
        raise UnreadableError(_TOO_DEEP) from None
    encoded(texts)
    return texts


def streamed_rows(chunks: Iterator[bytes], path: str, fields: Fields) -> Iterator[Row]:
    """The texts of an array's strings or objects, or of indented objects that follow each other."""
    stream = _Stream(chunks)
    number = 0
    try:
        for number, value in enumerate(stream.values(), 1):
            try:
                yield from encoded([value] if isinstance(value, str) else texts_of(value, fields))
            except UnreadableError as error:
                yield bad_input(path, stream.line(), f"item {number}: {error}")
    except UnreadableError as error:
        yield bad_input(path, stream.line(), error).losing(f"from item {number + 1} to the end of the file")
    else:
        if not number:
            yield bad_input(path, None, blocks.EMPTY)


class _Stream:
    """JSON text that is parsed one value at a time, so that an array may have any size."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._fault: UnreadableError | None = None
        self._text = ""
        self._at = 0  # where parsing goes on
        self._start = 0  # of the value or the fault that `line` is asked about
        self._line, self._counted = 1, 0

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._start)
        self._counted = self._start
        return self._line

    def values(self) -> Iterator[Any]:
        if not self._skip("["):
            while self._next_character():
                yield self._value()
            return
        if not self._skip("]"):
            yield self._value()
            while self._skip(","):
                yield self._value()
            if not self._skip("]"):
                raise UnreadableError("broken JSON (a comma or the closing ] is missing); is the file cut short?")
        if self._next_character():
            raise UnreadableError("something follows the JSON array; write one array, or one object a line")

    def _next_character(self) -> str:
        """Pass over white space and give the character after it, or "" at the end."""
        while True:
            space: Any = _SPACE.match(self._text, self._at)
            self._start = self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _skip(self, character: str) -> bool:
        found = self._next_character() == character
        self._at += found
        return found

    def _value(self) -> Any:
        self._next_character()
        while True:
            try:
                value, end = _LENIENT.raw_decode(self._text, self._at)
            except RecursionError:
                raise UnreadableError(_TOO_DEEP) from None
            except json.JSONDecodeError as error:
                # A value that is merely not all here yet fails in its last few characters, or in an open string.
                may_go_on = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                self._check_size(len(self._text) if may_go_on else error.pos)
                if not (may_go_on and self._read_more()):
                    self._start = error.pos
                    raise UnreadableError(f"broken JSON ({error.msg.removesuffix(' at')}); mend it") from None
            else:
                self._check_size(end)
                # The 1 of a 1.5e3 that has not all arrived is a number too.
                if not (isinstance(value, float) and end > len(self._text) - 3 and self._read_more()):
                    self._at = end
                    return value

    def _check_size(self, end: int) -> None:
        limit = blocks.MAX_DOCUMENT_SIZE
        if end - self._at > limit // 4 and len(self._text[self._at : end].encode()) > limit:
            raise UnreadableError(blocks.too_long())

    def _read_more(self) -> bool:
        """Drop what has been parsed, and add at least as much as is left, so that a long value is parsed few times."""
        if self._fault:
            self._start = len(self._text)
            raise self._fault
        parts, size = [], 0
        try:
            for chunk in self._chunks:
                parts.append(self._decoder.decode(chunk))
                size += len(chunk)
                if size > len(self._text) - self._at:
                    break
            else:
                self._decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            parts.append(error.object[: error.start].decode())
            self._fault = UnreadableError("this is not valid text; mend the line, or give the file's --encoding")
        except UnreadableError as error:
            self._fault = error
        if not size and not self._fault:
            return False
        self.line()
        self._text = "".join([self._text[self._at :], *parts])
        self._at = self._start = self._counted = 0
        return True
