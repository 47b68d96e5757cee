"""Turn a text file's bytes into UTF-8.

A file has a BOM, or is UTF-8, or gives kana in exactly one of three Japanese encodings. Any other needs `--encoding`.
"""

import codecs
import contextlib
import itertools
import re
from collections.abc import Iterator

from ..faults import UnreadableError
from .streams import peek

SAMPLE = 1 << 16

_JAPANESE = ["cp932", "euc_jp", "iso2022_jp_ext"]
_ALIASES = {"windows-31j": "cp932", "x-sjis": "cp932", "cp51932": "euc_jp", "utf-8-sig": "utf-8"}
_BOM = re.compile(rb"(?P<utf8>\xef\xbb\xbf)|(?P<utf32>\xff\xfe\0\0|\0\0\xfe\xff)|(?P<utf16>\xff\xfe|\xfe\xff)")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]|\0\0\xfe|\x1b\$|\x1b\([IJ]")  # or UTF-32's BOM, or ISO-2022-JP's escapes
_SPACE = re.compile(rb"\s")  # A sample must not end inside a character, and no second byte is a space.
_KANA = re.compile("[ぁ-ヿ]")
_ASCII = bytes(range(0x20, 0x7F))


def codec_name(encoding: str) -> str:
    """Python's name for a text encoding. Raises ValueError for an unknown one."""
    try:
        name = codecs.lookup(_ALIASES.get(encoding.lower(), encoding)).name
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8, cp932, euc-jp, utf-16-le or utf-16-be") from None
    return _ALIASES.get(name, name)


class Transcoder:
    """Turns one stream into UTF-8, which is not yet validated. `encoding` is the one in use."""

    def __init__(self, given: str | None, *, prompt: bool) -> None:
        self.encoding = given or "utf-8"
        self._given = given
        self._prompt = prompt
        self._extends_ascii = _ASCII.decode(self.encoding, "ignore") == _ASCII.decode()

    def __call__(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        head, is_start = b"", True
        for chunk in chunks if self._extends_ascii else ():  # ASCII tells nothing, so the sample starts where it ends.
            head += chunk
            if (not head.isascii() or b"\x1b" in head) and (match := _BEYOND_ASCII.search(head)):
                yield head[: match.start()]
                head, is_start = head[match.start() :], is_start and not match.start()
                break
            if b"\x1b" not in head[-2:]:
                yield head
                head, is_start = b"", is_start and not head
        head, chunks = peek(itertools.chain([head], chunks), self._holds_sample)
        space = _SPACE.search(head, SAMPLE)
        if is_start and (mark := _BOM.match(head)):
            self.encoding = codec_name(str(mark.lastgroup))
        elif self._extends_ascii and _BEYOND_ASCII.search(sample := head[: space.end() if space else None]):
            if len(sample) < 4 and not self._prompt:
                chunks = iter(list(chunks))  # An archive that is cut inside the first character says so here.
            self.encoding = "utf-8" if _is_utf8(sample) else self._given or _japanese_encoding(sample)
        yield from chunks if self.encoding == "utf-8" else _decoded(chunks, self.encoding)

    def _holds_sample(self, head: bytes) -> bool:
        ends_line = head.endswith((b"\n", b"\n\0"))
        return (self._prompt and ends_line) or bool(_SPACE.search(head, SAMPLE)) or len(head) > 256 * SAMPLE


def _is_utf8(sample: bytes) -> bool:
    """Text that is damaged after its first kana counts too. Shift_JIS could make other kana of the same bytes."""
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(sample).isascii()
    except UnicodeDecodeError as error:
        return _KANA.search(sample[: error.start].decode()) is not None


def _japanese_encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    if b"\0" in sample:
        raise UnreadableError("this is binary data, not text; leave it out or, for UTF-16, give --encoding utf-16-le")
    matches = from_bytes(
        sample, cp_isolation=_JAPANESE, threshold=10, preemptive_behaviour=False, enable_fallback=False
    )
    with_kana = [match.encoding for match in matches if {"Hiragana", "Katakana"} & set(match.alphabets)]
    if len(with_kana) == 1:
        return with_kana[0]
    fitting = ["iso2022_jp_ext"] if sample.isascii() else with_kana or sorted(match.encoding for match in matches)
    raise UnreadableError(
        "this is not UTF-8, and no kana tell its encoding; give --encoding. Likely values are "
        f"{' or '.join(fitting or ['cp932', 'euc_jis_2004'])} for Japanese, and cp1252 for Western European text"
    )


def _decoded(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """A bad byte comes out as a lone surrogate, which `checked_text` refuses, so that it spoils only its line."""
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    for chunk in itertools.chain(filter(None, chunks), [b""]):
        state = decoder.getstate()
        try:
            yield decoder.decode(chunk, final=not chunk).encode("utf-8", "surrogatepass")
        except UnicodeError as error:
            # UTF-16 and ISO-2022-JP cannot go on after a fault. What precedes it tells the line.
            decoder.setstate(state)
            good = max(getattr(error, "start", 0) - len(state[0]), 0)
            with contextlib.suppress(UnicodeError):
                yield decoder.decode(chunk[:good]).encode("utf-8", "surrogatepass")
            example = f", such as {encoding}-le if it has no BOM" if encoding in ("utf-16", "utf-32") else ""
            raise UnreadableError(f"this is not valid {encoding}; mend it, or give its --encoding{example}") from None


def checked_text(data: bytes, encoding: str) -> str:
    """Decode what a `Transcoder` gave, strictly. `encoding` is the file's, for the message."""
    if b"\0" in data:
        raise UnreadableError("a NUL byte: this is binary data, not text; leave it out or, for UTF-16, give --encoding")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise UnreadableError(f"this is not valid {encoding}; mend the line, or give the file's --encoding") from None
