"""The V1 and V2 rules as a normalizer and a pre-tokenizer. Tags are written out as text, as those rules have it."""

from ..encoder import SWEEncoder
from ..rules import BYTE_TOKENS, is_tag
from ..vocabulary import Vocabulary
from .cleaning import published_cleaning
from .components import NOT_FOR_JS, Component, TagWriter, map_characters, replace, replace_text
from .construction import Construction, ExportOptions
from .decoding import tag_decoders
from .emoji import check_apart_from_tags, emoji_passes, live_keys, single_keys
from .errors import ExportError
from .fences import rename
from .patterns import either, escape
from .pieces import PIECE_FENCE, cut_then_rename, symbol_tags, winning_spellings

# The first step takes these characters out of the text, so they are free to serve as marks.
_WRITER = TagWriter(joint="\t")
_GUARD = "\r"
_TYPED_BRACKETS = {"<": "\u2014", "[": "\u2212"}


def published_construction(encoder: SWEEncoder, options: ExportOptions) -> Construction:
    vocabulary, clean = encoder.vocabulary, options.clean
    if options.for_js:
        raise ExportError(
            f"the {vocabulary.rules.name.upper()} rules need \\K, which JavaScript's regular expressions lack; "
            "for JavaScript, use a vocabulary with the folding rules, such as swe-32k"
        )
    rewrites = vocabulary.rules.rewrites
    keys = live_keys(encoder.emoji.tags, absent="".join(rewrites))
    characters = single_keys(keys)
    check_apart_from_tags(keys, dict.fromkeys(keys.values()))
    tokens = _tokens(vocabulary)

    steps = [
        replace(r"\r(?!\n)|\n(?<!\r\n)" + NOT_FOR_JS, "<BR>"),
        replace_text("\r", "<"),  # a CRLF in two halves, so that its offsets cover both characters
        replace_text("\n", "BR>"),
        *(replace_text(old, new) for old, new in rewrites.items() if old not in "\r\n"),
        *emoji_passes(keys, _WRITER, in_order=True),
        _WRITER.anchors_to_brackets(),
    ]
    if clean and (narrowing := vocabulary.rules.narrowing):
        characters = {chr(old): chr(new) for old, new in narrowing.items() if chr(old) not in rewrites} | characters
        steps += _admit_narrowed_controls(vocabulary, tokens)
    steps += map_characters(characters, _GUARD, drop=_WRITER.joint)
    if clean:
        steps += published_cleaning(vocabulary.rules, _WRITER)
    cutting, pre_tokenizer = cut_then_rename(tokens)
    steps += cutting + rename(options.renamed(vocabulary, tokens.values()), PIECE_FENCE)
    return Construction(steps, pre_tokenizer, tag_decoders(encoder, options, PIECE_FENCE), PIECE_FENCE.marks)


def _tokens(vocabulary: Vocabulary) -> dict[str, str]:
    """Return spelling -> token for everything that can match. Control tokens are left to the added tokens."""
    tags = {
        tag: vocabulary.tokens[id_]
        for tag, id_ in vocabulary.bracketed.items()
        if is_tag(tag) and tag not in vocabulary.control_ids
    }
    tokens = symbol_tags(vocabulary) | winning_spellings(vocabulary) | tags
    everything = "".join(tokens)
    for absent in filter(everything.__contains__, vocabulary.rules.rewrites):
        tokens = {spelling: token for spelling, token in tokens.items() if absent not in spelling}
    return tokens


def _admit_narrowed_controls(vocabulary: Vocabulary, tokens: dict[str, str]) -> list[Component]:
    """Let ＜｜endoftext｜＞ give its id once V1's cleaning has narrowed it, adding to `tokens` what that takes.

    A control token in ASCII only gets this far when it is to be read as text, so its bracket is disguised.
    """
    steps = []
    for bracket, disguise in _TYPED_BRACKETS.items():
        controls = {name: vocabulary.tokens[id_] for name, id_ in vocabulary.control_ids.items() if name[0] == bracket}
        if controls:
            steps.append(replace(f"{escape(bracket)}(?={either(escape(name[1:]) for name in controls)})", disguise))
            tokens[disguise] = BYTE_TOKENS[ord(bracket)]
            tokens |= {disguise + spelling[1:]: token for spelling, token in tokens.items() if spelling[0] == bracket}
            tokens |= controls
    return steps
