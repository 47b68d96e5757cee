"""The stock normalizers that the file is made of, and the ways round their quirks."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .errors import ExportError
from .patterns import ANY, any_of, characters, either, escape, rare

Component = dict[str, Any]

# Where Unicode keeps the characters that join the grapheme after them, with room for those still to come.
_PREPENDING = frozenset(characters(((0x600, 0xFFF), (0x11000, 0x11FFF))))
_SHORT_MARKS = characters(((0x300, 0x36F), (0x483, 0x489), (0x590, 0x7FF)))  # every combining mark of two bytes is here
_NAME_KEY, _CHARSMAP_KEY = b"\x0a", b"\x12"  # in protobuf's wire format: fields 1 and 2, each with a length
# A comment to the other engines. JavaScript fails on it, and shows it in the error.
NOT_FOR_JS = "(?#This file is not for JavaScript. See: swe-tokenizer convert --target js)"
AS_ANCHOR = ""  # as the tag of a match: whichever tag its first character gets later, when it stands alone


def replace(pattern: str, content: str) -> Component:
    """Replace each match. Every character of `content` takes the offsets of the last character matched."""
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def replace_text(old: str, new: str) -> Component:
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def split(patterns: Iterable[str]) -> Component:
    """Make each match a piece, trying the patterns in order, and drop what lies between the matches."""
    return {"type": "Split", "pattern": {"Regex": "|".join(patterns)}, "behavior": "Removed", "invert": True}


def replace_by_target(mapping: Mapping[str, str]) -> list[Component]:
    """Map characters with one pass for each target. No target may hold a character that is mapped."""
    sources = defaultdict(list)
    for old, new in mapping.items():
        sources[new].append(old)
    return [replace(rare(olds), new) for new, olds in sorted(sources.items())]


def precompiled(mapping: Mapping[str, str]) -> Component:
    """Map any number of characters, or graphemes of under six bytes, in one pass.

    The library looks up a short grapheme whole, and when a key is only its beginning the rest is lost. So each
    key must end its grapheme, as a control character after it ensures.
    """
    import sentencepiece

    if unstorable := [old for old, new in mapping.items() if "\0" in old + new]:
        raise ExportError(f"{unstorable[0]!r} must be rewritten, but a character map cannot hold NUL; remove it")
    sentencepiece.set_min_log_level(1)  # or it reports each map on stderr
    compiled = sentencepiece.SentencePieceNormalizer(norm_map=sorted(mapping.items()))
    charsmap = _charsmap_in(compiled.serialized_normalizer_spec())
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(charsmap).decode()}


def _charsmap_in(spec: bytes) -> bytes:
    """Return field 2 of a NormalizerSpec, which follows an optional name.

    sentencepiece's own parser would tie us to the one version of protobuf that it was generated for.
    """
    stream = io.BytesIO(spec)
    while (key := stream.read(1)) in (_NAME_KEY, _CHARSMAP_KEY):
        length = shift = 0
        more = True
        while more:  # seven bits to a byte, the lowest first
            (byte,) = stream.read(1)
            length |= (byte & 0x7F) << shift
            shift, more = shift + 7, byte > 0x7F
        value = stream.read(length)
        if key == _CHARSMAP_KEY:
            return value
    raise ExportError("this version of sentencepiece gave no character map; install sentencepiece 0.2.3")


def map_characters(mapping: Mapping[str, str], guard: str, drop: str = "") -> list[Component]:
    """Map characters wherever they stand, and remove the control characters in `drop`.

    The control character `guard` first goes wherever a key could begin a longer grapheme of under six bytes. That
    takes a combining mark of two bytes, a key of one or two, or a key that prepends itself.
    """
    places = [f"(?={rare(_SHORT_MARKS)})(?<={ANY})"]
    if exposed := [key for key in mapping if " " <= key < "\u0800" or key in _PREPENDING]:
        places.append(f"(?<={any_of(exposed)})")
    # The \K changes nothing. JavaScript refuses it, where it would silently take the character map for NFKC.
    return [replace(rf"\K{either(places)}", guard), precompiled({**mapping, **dict.fromkeys(guard + drop, "")})]


class TagWriter(NamedTuple):
    """Writes tags over matches so that a tag's offsets cover the whole match.

    The match's first character is left standing as an anchor, and only the rest is replaced, by `joint` and the
    tag's later characters. `settle` then turns the anchor into "<", which so keeps the first character's offsets.
    """

    joint: str  # never occurs in the text; "" for a file without anchors, as JavaScript has neither \K nor offsets
    opening: str = ""
    closing: str = ""

    def written(self, tag: str) -> str:
        return self.opening + tag + self.closing

    def over(self, pattern: str, tag: str, start: str = ANY) -> Component:
        """`start` matches the first character of every match; the narrower it is, the sooner other text is passed."""
        if not self.joint:
            return replace(pattern, self.written(tag))
        # A match that ended on the anchor of an earlier pass would take a character that is already spoken for.
        return replace(rf"(?={start}\K)(?:{pattern})(?!{escape(self.joint)})", self.joint + tag[1:] + self.closing)

    def anchors_to_brackets(self) -> Component:
        """Leave only the anchors of AS_ANCHOR, after whose joint the tag closes at once."""
        not_closed = f"(?!{escape(self.closing)})" if self.closing else ""
        return replace(f"{ANY}(?={escape(self.joint)}{not_closed})", self.opening + "<")

    def stretch(self) -> Component:
        """Stretch the tag that such an anchor has become over the rest of its match, which is now a second closing."""
        return replace_text(">" + self.closing * 2, ">" + self.closing)

    def settle(self) -> list[Component]:
        return [self.anchors_to_brackets(), replace_text(self.joint, "")] if self.joint else []
