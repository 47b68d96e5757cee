"""Turn a text file's bytes into UTF-8. chardet names the encoding, and Python's codec decodes it."""

import codecs
import contextlib
import itertools
import re
from collections.abc import Iterator

from ..faults import UnreadableError
from .streams import peek

SAMPLE = 1 << 16

_SELF_DECLARED = ["utf-8", "utf-16", "utf-32", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext"]
# chardet's name, and the codec to read with. euc_jis_2004 would misread IBM's 髙, which euc_jp refuses.
_JAPANESE = {"cp932": "cp932", "euc_jis_2004": "euc_jp"}
# These compete only so that text in them is refused. Without them, Korean would pass for EUC-JP.
_FOREIGN = ["cp949", "gb18030", "big5hkscs", "cp1251", "cp1252"]
_ALIASES = {"windows-31j": "cp932", "x-sjis": "cp932", "cp51932": "euc_jp", "utf-8-sig": "utf-8"}
_BEYOND_ASCII = re.compile(rb"[\0\x1b\x80-\xff]")


def codec_name(encoding: str) -> str:
    """Python's name for a text encoding. Raises ValueError for an unknown one."""
    try:
        name = codecs.lookup(_ALIASES.get(encoding.lower(), encoding)).name
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8, cp932, euc-jp, utf-16-le or utf-16-be") from None
    return _ALIASES.get(name, name)


class Transcoder:
    """Turns one stream into UTF-8, which is not yet validated. `encoding` is the one in use.

    A file that shows its own encoding overrules the `given` one, so one value serves a mixed folder.
    """

    def __init__(self, given: str | None, *, prompt: bool) -> None:
        self.encoding = given or "utf-8"
        self._given = given
        self._may_guess = given is None or given in _JAPANESE.values()
        self._prompt = prompt

    def __call__(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        if self._may_guess:
            # Every candidate reads ASCII alike, so the sample starts where that ends.
            for chunk in chunks:
                if (not chunk.isascii() or b"\x1b" in chunk or b"\0" in chunk) and (
                    match := _BEYOND_ASCII.search(chunk)
                ):
                    yield chunk[: match.start()]
                    chunks = itertools.chain([chunk[match.start() :]], chunks)
                    break
                yield chunk
        head, chunks = peek(chunks, lambda head: len(head) >= SAMPLE or (self._prompt and b"\n" in head))
        if head:
            self.encoding = self._detect(head[:SAMPLE])
        yield from chunks if self.encoding == "utf-8" else _decoded(chunks, self.encoding)

    def _detect(self, sample: bytes) -> str:
        if not sample.isascii() and _is_utf8(sample):
            return "utf-8"  # chardet takes longer to start than most commands take to run.
        import chardet

        candidates = [*_SELF_DECLARED, *_JAPANESE, *_FOREIGN] if self._may_guess else _SELF_DECLARED
        result = chardet.detect(sample, include_encodings=candidates, no_match_encoding="utf-8", compat_names=False)
        found = result["encoding"]
        if found is None and self._given is None and not sample.isascii():
            raise UnreadableError("this is binary data, not text; leave it out or, if it is text, give its --encoding")
        if found in (None, "utf-8", *_FOREIGN) or (self._given and result["confidence"] < chardet.MINIMUM_THRESHOLD):
            return self.encoding
        return _JAPANESE.get(str(found), str(found))


def _is_utf8(sample: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample, final=len(sample) < SAMPLE)
    except UnicodeDecodeError:
        return False
    return True


def _decoded(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    # A bad byte is never mended: it stays invalid in UTF-8, so that its line alone is refused.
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
