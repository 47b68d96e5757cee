"""Recognise the encodings of Japanese text files, and turn them into UTF-8.

An encoding is accepted on evidence, never as the best of several guesses: statistical detectors
read a short EUC-JP sentence as Korean, and the result would be valid ids for the wrong text.
"""

import codecs
import itertools
import re
from collections.abc import Iterator

from .streams import UnreadableError, has_magic, peek

SAMPLE = 1 << 16
BINARY = "this is binary data, not text; leave the file out or, if it is text, give its --encoding"

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_ALIASES = {"windows-31j": "cp932", "x-sjis": "cp932", "cp51932": "euc_jp", "utf-8-sig": "utf-8"}
_CONTROL = re.compile("[\0-\x08\x0e-\x19\x1c-\x1f]")
_CONTROL_BYTE = re.compile(_CONTROL.pattern.encode())
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
_NOT_IN_EUC = re.compile(rb"[\x80-\x8d\x90-\xa0]")
_JIS_ESCAPE = re.compile(rb"\x1b(?:\$[@B]|\$\([DOPQ]|\([IJ])")
_LINE = re.compile(rb"[^\r\n]+")
# Shift_JIS is valid UTF-8 by chance when a rare kanji precedes punctuation, whose second byte then reads as a letter.
_UTF8_SIGN = re.compile("[\u2000-\U0001ffff](?![@-~])|[a-z][À-ÿ]|[À-ÿ][a-z]")
# What a kanji or two of EUC-JP give when they happen to be valid UTF-8: 年 is ǯ.
_PHONETIC_STRAYS = re.compile("(?:[\0-\x7f]|(?<![a-z])[\u0180-\u036f](?![a-z]))*+")
_KANA = re.compile("[ぁ-んァ-ヶ]")
_BAD_BYTE = "\udcff"
_FIRST_CELL = {"euc_jp": 0xA1, "iso2022_jp_ext": 0x21}  # the byte for row or cell 1 of the JIS table
_VENDOR_ROWS = (13, 89, 90, 91, 92)
_LEGACY = ("cp932", "shift_jis", "euc_jp")
# Python's cp932 gives these for five bytes that Windows leaves undefined.
_CP932_UNDEFINED = "\x80\uf8f0\uf8f1\uf8f2\uf8f3"


def codec_name(encoding: str) -> str:
    """Python's name for a text encoding. Raises ValueError for an unknown one."""
    try:
        name = codecs.lookup(_ALIASES.get(encoding.lower(), encoding)).name
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8, cp932, euc-jp, utf-16-le or utf-16-be") from None
    return _ALIASES.get(name, name)


def _keep_going(error: UnicodeError) -> tuple[str, int]:
    """Read NEC's and IBM's additions (①, 髙), as browsers do, and mark any other bad byte."""
    assert isinstance(error, UnicodeDecodeError)
    pair = bytes(error.object[error.start : error.start + 2])
    try:
        if error.encoding == "shift_jis" and len(text := pair.decode("cp932")) == 1:
            return text, error.start + len(pair)
        if (first := _FIRST_CELL.get(error.encoding)) and len(pair) == 2:
            row, cell = (byte - first + 1 for byte in pair)
            if row in _VENDOR_ROWS and 1 <= cell <= 94:
                return _as_shift_jis(row, cell).decode("cp932"), error.start + 2
    except UnicodeDecodeError:
        pass
    return _BAD_BYTE, error.end


def _as_shift_jis(row: int, cell: int) -> bytes:
    lead = (row + (0x101 if row <= 62 else 0x181)) // 2
    return bytes([lead, cell + 0x3F + (cell >= 64) if row % 2 else cell + 0x9E])


_ERRORS = "swe_tokenizer.keep_going"
codecs.register_error(_ERRORS, _keep_going)


def _decode(data: bytes, encoding: str, final: bool) -> str:
    text = codecs.getincrementaldecoder(encoding)(_ERRORS).decode(data, final)
    return _mark_undefined(text) if encoding == "cp932" else text


def _mark_undefined(text: str) -> str:
    for character in _CP932_UNDEFINED:
        text = text.replace(character, _BAD_BYTE)
    return text


def _beyond_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _has_kana(text: str) -> bool:
    """Whether kana are as common as in Japanese. Text in the wrong encoding has next to none."""
    kana, others = _KANA.subn("", text)[1], _beyond_ascii(text)
    return kana >= max(min(2, others), others / 10, 1) and text.count(_BAD_BYTE) <= others / 20


def _is_shift_jis_without_kana(text: str) -> bool:
    """Whether cp932 `text` is a list of names or the like, in kanji or half-width katakana."""
    if _BAD_BYTE in text or re.search("(?<![ｳｶ-ﾄﾊ-ﾎ])ﾞ|(?<![ﾊ-ﾎ])ﾟ", text):
        return False
    words = re.findall("[^\0-\x7f]+", text)
    # Western text gives lone kanji amid letters: the ’s of Windows-1252 reads as 痴.
    lone = len(re.findall("(?<=[A-Za-z])[一-鿿｡-ﾟ](?![^\0-\x7f])|(?<![^\0-\x7f])[一-鿿｡-ﾟ][a-z]", text))
    characters = "".join(words)
    common = sum(b"\x81\x40" <= c.encode("cp932", "replace") <= b"\x98\x72" for c in characters)
    if re.search("[ﾞﾟ]", text) or common > len(characters) / 4:
        common += len(re.findall("[ｦ-ﾟ]", text))
    return lone <= len(words) / 4 and common >= 0.75 * len(characters)


def _wide_encoding(head: bytes) -> str | None:
    """UTF-16 without a byte order mark, if `head` reads as that in just one byte order."""
    found = []
    for encoding in ("utf-16-le", "utf-16-be"):
        text = _decode(head, encoding, False)
        # U+0A00 is a line feed in the other byte order.
        if not text or _BAD_BYTE in text or "\u0a00" in text or _CONTROL.search(text):
            continue
        foreign = len(text) - len(text.encode("cp932", "ignore").decode("cp932"))
        japanese = foreign <= len(text) / 5 and (_has_kana(text) or "\n" in text)
        # "0" is an ideographic space in the other byte order.
        if japanese or _beyond_ascii(text) + text.count("0") <= len(text) / 2:
            found.append(encoding)
    return found[0] if len(found) == 1 else None


def _is_evidently(encoding: str, data: bytes, final: bool) -> bool:
    """Whether `data` is flawless in `encoding`, and holds what text in no other would give there."""
    if _BAD_BYTE in (text := _decode(data, encoding, final)):
        return False
    if encoding == "utf-8":
        return _UTF8_SIGN.search(text) is not None
    return len(set(_KANA.findall(text))) >= 3 and _has_kana(text)


def _starts_as_utf8(sample: bytes) -> bool:
    """Whether the sample, or its first line beyond ASCII, is evidently UTF-8."""
    line = next((match[0] for match in _LINE.finditer(sample) if not match[0].isascii()), b"")
    return _is_evidently("utf-8", line, False) or _is_evidently("utf-8", sample, False)


def _is_utf8(sample: bytes, final: bool) -> bool:
    """Whether `sample` is UTF-8, perhaps with damage that will be reported at its line."""
    text = _decode(sample, "utf-8", final)
    if _BAD_BYTE in text:
        return _starts_as_utf8(sample) or _beyond_ascii(text) > 5 * text.count(_BAD_BYTE)
    return not text.isascii() and not (
        _PHONETIC_STRAYS.fullmatch(text) and _BAD_BYTE not in _decode(sample, "euc_jp", final)
    )


def _settle(sample: bytes, final: bool, given: str) -> str:
    """The Japanese encoding that was `given`, unless `sample` is evidently in another."""
    if _starts_as_utf8(sample):
        return "utf-8"
    other = "cp932" if given == "euc_jp" else "euc_jp"
    return other if _is_evidently(other, sample, final) else given


def _without_foreign_lines(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """Spoil each line that is evidently in another encoding. It might decode without error, as mojibake."""

    def check(match: re.Match[bytes]) -> bytes:
        line = match[0]
        try:
            is_foreign = _UTF8_SIGN.search(line.decode()) is not None
        except UnicodeDecodeError:
            may_be_euc = encoding != "euc_jp" and not _NOT_IN_EUC.search(line)
            is_foreign = may_be_euc and _is_evidently("euc_jp", line, True)
        return b"\xff\xff" if is_foreign else line

    rest = b""
    for chunk in chunks:
        data = rest + chunk
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        yield _LINE.sub(check, data[:end])
        if len(rest := data[end:]) > 16 * SAMPLE:  # no line so long is valid in two encodings by chance
            yield rest
            rest = b""
    yield _LINE.sub(check, rest)


def _detect(sample: bytes, final: bool) -> str:
    """The encoding of `sample`, which is not plain ASCII."""
    if sample.isascii():
        return "iso2022_jp_ext"
    if _is_utf8(sample, final):
        return "utf-8"
    texts = {name: _decode(sample, name, final) for name in ("cp932", "euc_jp")}
    found = [name for name, text in texts.items() if _has_kana(text)]
    if len(found) == 1:
        return found[0]
    if len(_CONTROL_BYTE.findall(sample)) > len(sample) / 100:
        raise UnreadableError(BINARY)
    valid = [name for name, text in texts.items() if _BAD_BYTE not in text]
    if _BAD_BYTE not in (strays := _decode(sample, "utf-8", final)) and not strays.isascii():
        texts["utf-8"] = strays
        valid.append("utf-8")
    if valid == ["cp932"] and _is_shift_jis_without_kana(texts["cp932"]):
        return "cp932"
    if not valid:
        raise UnreadableError("this is not UTF-8, UTF-16, Shift_JIS or EUC-JP text; if it is text, give its --encoding")
    readings = " or ".join(f"--encoding {name} gives {texts[name][:12]!r}" for name in valid)
    raise UnreadableError(
        f"the encoding is ambiguous, with too few kana to tell ({readings}); give the right --encoding"
    )


class Transcoder:
    """Turns a stream into UTF-8. An undecodable byte becomes one that is invalid in UTF-8 too.

    A byte order mark, or text that is evidently in another encoding, overrules `encoding`, so that one value
    serves a folder in which only some files need it. `self.encoding` is the one in use.
    """

    def __init__(self, encoding: str | None) -> None:
        self._given = encoding
        self.encoding = encoding or "utf-8"

    def __call__(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        head, chunks = peek(chunks, has_magic)
        sample = head[:SAMPLE]
        for mark, encoding in _BOMS.items():
            if head.startswith(mark):
                rest = itertools.chain([next(chunks)[len(mark) :]], chunks)
                return self._convert(rest, encoding)
        is_utf8 = _starts_as_utf8(sample)
        if self._given in ("utf-16", "utf-32") and not is_utf8:
            return self._convert(chunks, _wide_encoding(sample) or f"{self._given}-le")
        if self._given not in (None, *_LEGACY):
            return self._convert(chunks, "utf-8" if is_utf8 else self.encoding)
        if not is_utf8:
            odd = _CONTROL_BYTE.search(sample) or not (sample.isascii() or _is_utf8(sample, False))
            if odd and (wide := _wide_encoding(sample)):
                return self._convert(chunks, wide)
            controls = len(_CONTROL_BYTE.findall(sample))
            if controls > max(len(sample) / (100 if b"\0" in sample else 10), 8):
                raise UnreadableError(BINARY)
        return self._after_ascii(chunks)

    def _after_ascii(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Pass ASCII on, as every candidate reads it alike, and decide on what follows it."""
        for chunk in chunks:
            while chunk.endswith((b"\x1b", b"\x1b$", b"\x1b(")) and (more := next(chunks, b"")):
                chunk = chunk + more
                if len(chunk) > 64 * SAMPLE:
                    break
            sign = _JIS_ESCAPE.search(chunk) if chunk.isascii() else _HIGH_BYTE.search(chunk)
            if sign is None:
                yield chunk
                continue
            yield chunk[: sign.start()]
            before = chunk[max(sign.start() - 1, 0) : sign.start()]
            rest, encoding = self._decide(before, chunk[sign.start() :], chunks)
            yield from self._convert(itertools.chain([rest], chunks), encoding)
            return

    def _decide(self, before: bytes, data: bytes, chunks: Iterator[bytes]) -> tuple[bytes, str]:
        """Read on from `data` as far as it takes to tell the encoding; give both."""
        ended = False
        while True:
            full = len(data) >= SAMPLE
            if ended or full or b"\n" in data:
                sample = before.strip() + data[:SAMPLE]
                if self._given and not sample.isascii():
                    return data, _settle(sample, ended, self._given)
                try:
                    return data, _detect(sample, ended)
                except UnreadableError:
                    if ended or full:
                        raise
            more = next(chunks, b"")
            data, ended = data + more, not more

    def _convert(self, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
        self.encoding = encoding
        if encoding == "utf-8":
            yield from chunks
            return
        if encoding in _LEGACY:
            chunks = _without_foreign_lines(chunks, encoding)
        decoder = codecs.getincrementaldecoder(encoding)(_ERRORS)
        for chunk in itertools.chain(filter(None, chunks), [b""]):
            try:
                text = decoder.decode(chunk, not chunk)
            except UnicodeError as error:
                raise UnreadableError(f"this is not {encoding} ({error}); check --encoding") from None
            if encoding == "cp932":
                text = _mark_undefined(text)
            yield text.encode("utf-8", "surrogatepass")
