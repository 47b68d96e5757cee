"""Turn a text file's bytes into UTF-8. charset-normalizer tells what a sample fits, and Python's codec decodes it."""

import codecs
import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..faults import UnreadableError
from .streams import peek

SAMPLE = 1 << 16

_ALIASES = {"windows-31j": "cp932", "x-sjis": "cp932", "cp51932": "euc_jp", "utf-8-sig": "utf-8"}
_BOM = re.compile(rb"(?P<utf8>\xef\xbb\xbf)|(?P<utf32>\xff\xfe\0\0|\0\0\xfe\xff)|(?P<utf16>\xff\xfe|\xfe\xff)")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]|\0\0\xfe|\x1b\$|\x1b\([IJ]")  # or UTF-32's BOM, or ISO-2022-JP's escapes
_SPACE = re.compile(rb"\s")  # A sample must not end inside a character, and no second byte is a space.
_WINDOWS_ROW = re.compile(rb"[\xad\xf9-\xfc][\xa1-\xfe]|[-y-|][!-~]")  # JIS's rows 13 and 89 to 92, in EUC or ISO-2022
_ISO_2022_JP = ["iso2022_jp_ext", "iso2022_jp_2004", "iso2022_jp_2"]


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

    def __init__(self, given: str | None, on_guess: Callable[[str, str], None], *, prompt: bool) -> None:
        self.encoding = given or "utf-8"
        self._given = given
        self._on_guess = on_guess
        self._prompt = prompt
        self._may_guess = given is None or given.startswith(("cp932", "shift_jis", "euc_j"))

    def __call__(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        head, start = b"", 0
        for chunk in chunks if self._may_guess else ():  # ASCII tells nothing, so the sample starts where it ends.
            head += chunk
            if (not head.isascii() or b"\x1b" in head) and (match := _BEYOND_ASCII.search(head)):
                start = match.start()
                break
            if b"\x1b" not in head[-2:]:
                yield head
                head = b""
        head, chunks = peek(itertools.chain([head], chunks), lambda head: self._holds_sample(head, start))
        space = _SPACE.search(head, start + SAMPLE)
        self.encoding = self._encoding_of(head[start // 2 * 2 : space.end() // 2 * 2 if space else None])  # for UTF-16
        yield from chunks if self.encoding == "utf-8" else _decoded(chunks, self.encoding)

    def _holds_sample(self, head: bytes, start: int) -> bool:
        ends_line = head.endswith((b"\n", b"\n\0"))
        return (self._prompt and ends_line) or bool(_SPACE.search(head, start + SAMPLE)) or len(head) > 256 * SAMPLE

    def _encoding_of(self, sample: bytes) -> str:
        """A BOM or valid UTF-8 overrules a given legacy encoding, so that one value serves a mixed folder."""
        if mark := _BOM.match(sample):
            return codec_name(str(mark.lastgroup))
        with contextlib.suppress(UnicodeDecodeError):
            if not codecs.getincrementaldecoder("utf-8")().decode(sample[:SAMPLE]).isascii():
                return self.encoding if self.encoding.startswith(("utf-16", "utf-32")) else "utf-8"
        guess = _guess(sample, self._given) if self._may_guess and _BEYOND_ASCII.search(sample) else None
        if not (guess or self._given) and b"\0" in sample:
            raise UnreadableError("this is binary data, not text; leave it out or, if it is text, give its --encoding")
        if guess and guess != self._given:
            self._on_guess(guess, sample[:48].decode(guess, "ignore").lstrip())
        return guess or self.encoding


def _guess(sample: bytes, given: str | None) -> str | None:
    """The first Japanese encoding that `sample` fits. Only a reading with hiragana is evidence against a `given` one.

    The library's own ranking and threshold would read EUC-JP's half-width kana as kanji, and refuse coloured logs.
    So they only tell UTF-16 from binary data, and Korean or Chinese from Japanese without hiragana.
    """
    from charset_normalizer import from_bytes

    # EUC-JP is often valid Shift_JIS too, and the reverse is rare.
    names = _ISO_2022_JP if sample.isascii() else [given or "euc_jp", "euc_jp", "cp932", "euc_jis_2004"]
    tried = names + (["utf_16_le", "utf_16_be"] if b"\0" in sample else ["cp949", "gbk", "big5"])
    matches = from_bytes(sample, cp_isolation=tried, threshold=10, language_threshold=0.05, preemptive_behaviour=False)
    japanese = [match for match in matches if set(names) & set(match.could_be_from_charset)]
    plausible = [match for match in japanese if "Hiragana" in match.alphabets]
    if not plausible and (best := matches.best()) and best not in japanese:
        if best.encoding.startswith("utf_16") and "Hiragana" in best.alphabets and best.chaos < 0.2:
            return codec_name(best.encoding)
        if best.coherence:  # It has recognised another language.
            return None
    found = {name for match in plausible or ([] if given else japanese) for name in match.could_be_from_charset}
    first = next((name for name in names if name in found), names[0] if sample.isascii() else None)
    return "euc_jp" if first == "euc_jis_2004" != given else first  # which would misread IBM's 髙


def _on_bad_bytes(error: Any) -> tuple[str | bytes, int]:
    """Read Windows's ① and 髙, which Python knows only in cp932. Any other bad byte spoils just its line."""
    if error.encoding.startswith(("euc_jp", "iso2022_jp")) and (pair := _WINDOWS_ROW.match(error.object, error.start)):
        row, cell = (byte % 0x80 - 0x21 for byte in pair[0])
        lead, trail = divmod(row * 94 + cell, 188)
        shift_jis = bytes([lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)])
        with contextlib.suppress(UnicodeDecodeError):
            return shift_jis.decode("cp932"), pair.end()
    return codecs.lookup_error("surrogateescape")(error)


codecs.register_error(__name__, _on_bad_bytes)


def _decoded(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)(__name__)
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
