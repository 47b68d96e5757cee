"""A tokenizer as the metadata of a GGUF file.

llama.cpp has no tokenizer made for SWE, but two of its own take the longest match when the scores decide nothing.
"llama" merges the leftmost pair first, which grows each piece as far as it can if every prefix of a piece is a piece.
"plamo2" looks for the best path, and on a tie takes the longest piece; it needs no prefixes, and can shut a token out.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

from ..encoder import SWEEncoder
from ..export.errors import ExportError
from ..export.lossless import check_space_has_row
from ..rules import BYTE_TOKENS
from ..vocabulary.names import token_names
from .overlaps import overlapping_pair

# The name of a method of gguf.GGUFWriter -> its argument. It is plain JSON, so that another process can write it.
Metadata = dict[str, Any]

_NORMAL, _CONTROL, _USER_DEFINED, _UNUSED, _BYTE = 1, 3, 4, 5, 6  # gguf.TokenType
# Scores under "plamo2": of a character that falls to bytes, the lowest that it considers, and one far below that.
_NO_TOKEN, _LOWEST, _NEVER = -1000.0, -1999.0, -10000.0
# The two roles, besides the end of the text, at whose ids llama.cpp stops: the end of a turn and of a message.
_OTHER_STOPS = ("add_eot_token_id", "add_eom_token_id")


class TokenizerSettings(NamedTuple):
    """What a tokenizer has beyond its encoder."""

    added_tokens: Sequence[Mapping[str, Any]]  # as tokenizer.json has them, control tokens included
    bos_id: int
    eos_id: int
    pad_id: int
    unk_id: int
    add_bos: bool = False
    add_eos: bool = False
    cleans: bool = False
    lowercases: bool = False
    chat_template: str | Mapping[str, str] | None = None
    other_stop_ids: Sequence[int] = ()  # besides `eos_id`


class _Token(NamedTuple):
    text: str
    type: int
    score: float = _NEVER


def tokenizer_metadata(encoder: SWEEncoder, settings: TokenizerSettings, embeddings: int | None = None) -> Metadata:
    """Return the tokenizer's metadata. A model with spare `embeddings` gets a token for each, as llama.cpp demands."""
    construction = _construction(encoder)
    tokens = construction.entry_tokens(encoder, _entry_names(encoder, settings))
    for entry in sorted(settings.added_tokens, key=lambda entry: entry["id"]):
        token = _Token(entry["content"], _CONTROL if entry.get("special") else _USER_DEFINED)
        if entry["id"] == len(tokens):
            tokens.append(token)
        elif tokens[entry["id"]].type != _BYTE:
            tokens[entry["id"]] = token
    tokens += [_Token(f"[PAD{id_}]", _UNUSED) for id_ in range(len(tokens), embeddings or 0)]
    _name_last_byte(tokens, encoder, can_grow=embeddings is None)
    _check_unique(tokens)
    if tokens[0].type == _BYTE and not construction.may_start_with_byte:
        raise ExportError("llama.cpp cannot load a vocabulary whose first entry is a byte; put another entry first")

    metadata: Metadata = {
        "add_tokenizer_model": construction.model,
        "add_tokenizer_pre": "default",
        "add_token_list": [token.text for token in tokens],
        "add_token_types": [token.type for token in tokens],
        "add_token_scores": [token.score for token in tokens],
        "add_add_space_prefix": False,
        "add_bos_token_id": settings.bos_id,
        "add_eos_token_id": settings.eos_id,
        "add_pad_token_id": settings.pad_id,
        "add_unk_token_id": settings.unk_id,
        "add_add_bos_token": settings.add_bos,
        "add_add_eos_token": settings.add_eos,
    }
    metadata.update(zip(_OTHER_STOPS, settings.other_stop_ids, strict=False))
    if isinstance(template := settings.chat_template, str):
        metadata["add_chat_template"] = template
    elif template:
        metadata["add_chat_template"] = [{"name": name, "template": text} for name, text in template.items()]
    return metadata


def caveats(encoder: SWEEncoder, settings: TokenizerSettings) -> list[str]:
    """Say where llama.cpp will give other ids than this tokenizer for ordinary text, or will not stop."""
    found = []
    if encoder.vocabulary.rules.loses_text:
        found.append(
            "llama.cpp cannot fold variants, group emoji or rewrite symbols as this vocabulary does, so raw text can "
            "get other ids than the model was trained on. Send ids, or the text decode(encode(text)); "
            "docs/serving.md shows both. It also drops a U+FEFF that starts a prompt or follows an added token"
        )
    if (settings.add_bos or settings.add_eos) and not _construction(encoder).adds_special_tokens:
        found.append(
            "older builds of llama.cpp, such as b9222, put no special tokens around a prompt for this kind of "
            "vocabulary; type them into the prompt there, or send ids"
        )
    if folds := encoder.normalization.settings:
        found.append(f"llama.cpp cannot apply {' or '.join(folds)}; send ids, or the text tokenizer.normalize(text)")
    if settings.cleans:
        found.append("llama.cpp cannot clean text as this tokenizer does; send ids")
    if settings.lowercases:
        found.append("llama.cpp cannot lowercase text as this tokenizer does; send ids, or text in lower case")
    if left_out := list(settings.other_stop_ids[len(_OTHER_STOPS) :]):
        found.append(f"a GGUF file holds three ids that end a text, so llama.cpp may not stop at the ids {left_out}")
    for entry in settings.added_tokens:
        if flags := [flag for flag in ("lstrip", "rstrip", "single_word") if entry.get(flag)]:
            found.append(f"llama.cpp ignores {flags[0]} on added tokens such as {entry['content']!r}; send ids")
            break
    entries = _construction(encoder).entry_tokens(encoder, _entry_names(encoder, settings))
    added = [entry["content"] for entry in settings.added_tokens]
    if pair := overlapping_pair(added, [entry.text for entry in entries if entry.type == _USER_DEFINED]):
        found.append(
            f"the added token {pair[0]!r} can overlap {pair[1]!r} in a text. This tokenizer then takes the first, but "
            "llama.cpp, which cuts out the longest token first, may take the second; send ids"
        )
    return found


def _entry_names(encoder: SWEEncoder, settings: TokenizerSettings) -> list[str]:
    vocabulary = encoder.vocabulary
    names = token_names(vocabulary, encoder.emoji, "text").tokens
    added = {entry["content"] for entry in settings.added_tokens}
    # An added "\n" is cut out before <BR> is written, so the string is the added token's.
    return [tag if name in added else name for name, tag in zip(names, vocabulary.tokens, strict=True)]


def _llama_tokens(encoder: SWEEncoder, names: list[str]) -> list[_Token]:
    check_space_has_row(encoder.vocabulary)
    byte_tokens = frozenset(BYTE_TOKENS)
    return [_Token(name, _BYTE if name in byte_tokens else _NORMAL, 0.0) for name in names]


def _plamo2_tokens(encoder: SWEEncoder, names: list[str]) -> list[_Token]:
    vocabulary = encoder.vocabulary
    byte_tokens = frozenset(BYTE_TOKENS)
    emoji_ids = {vocabulary.ids.get(tag) for tag in encoder.emoji.texts}
    chosen = {names[id_] for id_, ids in enumerate(encoder.encode_batch(names)) if ids == [id_]}
    tokens = []
    for id_, name in enumerate(names):
        if name in byte_tokens:
            tokens.append(_Token(name, _BYTE))
        elif name not in chosen:  # the rules never give this id for its own text
            tokens.append(_Token(name, _NORMAL))
        elif id_ in emoji_ids and len(name) > 1:  # llama.cpp cuts these out first, as the rules do with emoji
            tokens.append(_Token(name, _USER_DEFINED))
        else:
            tokens.append(_Token(name, _NORMAL, _score(name, chosen)))
    return tokens


class _Construction(NamedTuple):
    model: str  # the kind of tokenizer, as llama.cpp names it
    entry_tokens: Callable[[SWEEncoder, list[str]], list[_Token]]
    may_start_with_byte: bool
    adds_special_tokens: bool


_LLAMA = _Construction("llama", _llama_tokens, may_start_with_byte=True, adds_special_tokens=True)
_PLAMO2 = _Construction("plamo2", _plamo2_tokens, may_start_with_byte=False, adds_special_tokens=False)
# The one place where this export asks which rule set it has.
_CONSTRUCTIONS = {"v1": _PLAMO2, "v2": _PLAMO2, "folding": _PLAMO2, "lossless": _LLAMA}


def _construction(encoder: SWEEncoder) -> _Construction:
    return _CONSTRUCTIONS[encoder.vocabulary.rules.name]


def _score(piece: str, chosen: Container[str]) -> float:
    """Score each character alike in any piece, so that all paths through a text tie and the longest piece decides.

    "plamo2" charges for a character with no token. If a piece that holds one were free, as なぁ in ja-swe36k would
    be, a path through it would beat the longest match.
    """
    return max(sum(1.0 if char in chosen else _NO_TOKEN for char in piece), _LOWEST)


def _name_last_byte(tokens: list[_Token], encoder: SWEEncoder, *, can_grow: bool) -> None:
    """llama.cpp wants a token for byte 255, though UTF-8 never uses it. ja-bpe has no entry for it."""
    last_byte = _Token(BYTE_TOKENS[255], _BYTE)
    if any(token.text == last_byte.text and token.type == _BYTE for token in tokens):
        return
    if can_grow:
        tokens.append(last_byte)
        return
    # The id of a spare embedding will do, or that of an entry whose one character is always rewritten, such as ♀.
    spellings = encoder.vocabulary.spellings
    for id_, token in reversed(list(enumerate(tokens))):
        is_shut_out = token.type == _NORMAL and token.score == _NEVER
        if token.type == _UNUSED or (is_shut_out and len(token.text) == 1 and spellings[id_] == [token.text]):
            tokens[id_] = last_byte
            return
    raise ExportError(
        f"llama.cpp needs an id for byte 255, and {encoder.vocabulary.source} has none to spare; "
        f"give the model one more with resize_token_embeddings({len(tokens) + 1})"
    )


def _check_unique(tokens: list[_Token]) -> None:
    ids: dict[str, int] = {}
    for id_, token in enumerate(tokens):
        if ids.setdefault(token.text, id_) != id_:
            raise ExportError(
                f"the ids {ids[token.text]} and {id_} would both be {token.text!r}, which llama.cpp refuses; "
                "rename the added token"
            )
