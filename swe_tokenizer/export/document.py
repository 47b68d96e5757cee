"""Putting the whole tokenizer.json together."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ..added.table import AddedTokens
from ..encoder import SWEEncoder
from ..rules import BYTE_TOKENS, runs_into
from ..vocabulary import Vocabulary
from ..vocabulary.names import DEFAULT_TOKEN_STRINGS, TokenNames, token_names
from .construction import Construction, ExportOptions
from .decoding import shield_added_tokens, whole_decoder
from .emoji import first_overlapping, live_keys
from .errors import ExportError
from .folding import folding_construction
from .lossless import lossless_construction
from .normalization import lowercasing, normalizers_for
from .published import published_construction

TARGETS = ("rust", "js")

# The one place where the export asks which rule set it has.
_CONSTRUCTIONS = {
    "v1": published_construction,
    "v2": published_construction,
    "folding": folding_construction,
    "lossless": lossless_construction,
}

_CACHE_SIZE = 8
_cache: dict[
    tuple[str, bool, str, tuple[str, ...]], str
] = {}  # as JSON text, so that no caller can alter another's result


def build_tokenizer_json(
    encoder: SWEEncoder,
    *,
    clean: bool = False,
    added_tokens: Iterable[Mapping[str, Any]] | None = None,
    target: str = "rust",
    token_strings: str = DEFAULT_TOKEN_STRINGS,
) -> dict[str, Any]:
    """Return the content of a tokenizer.json that gives the encoder's ids, or raise `ExportError`.

    `added_tokens` are entries as that file has them. Control tokens that are not among them are added as special.
    `target` is "rust" for the tokenizers library, or "js" for a slower file that JavaScript's port reads too.
    `token_strings="text"` names each token by its text, as grammar engines need. A lossless vocabulary has one file,
    whatever these two options say.

    The file adds nothing around a text; `save_pretrained` gives it the post-processor of the tokenizer's style.
    One thing is lost: where a token has fewer characters than the text that it stands for, as when its last one has
    absorbed a voicing mark, the token's offsets can end early.

    >>> from tokenizers import Tokenizer
    >>> content = build_tokenizer_json(SWEEncoder.bundled("swe-8k"))
    >>> Tokenizer.from_str(json.dumps(content)).encode("學校").tokens
    ['学校']
    """
    if target not in TARGETS:
        raise ValueError(f"target must be {' or '.join(map(repr, TARGETS))}, not {target!r}")
    given = list(added_tokens or ())
    names = token_names(
        encoder.vocabulary, encoder.emoji, token_strings, {each["content"]: each["id"] for each in given}
    )
    key = (encoder.checksum, bool(clean), target, tuple(names.tokens))
    try:
        added = _added_tokens(encoder.vocabulary, names, given)
        built = _cache.get(key) or json.dumps(_construct(encoder, ExportOptions(bool(clean), target == "js", names)))
    except ExportError as error:
        raise ExportError(f"{encoder.vocabulary.source} cannot be exported exactly: {error}") from None
    _cache[key] = built
    for old in list(_cache)[:-_CACHE_SIZE]:
        _cache.pop(old, None)

    construction = Construction(*json.loads(built))
    decoder = whole_decoder(construction)
    beyond_rows = {entry["id"]: entry["content"] for entry in added if entry["id"] >= len(encoder)}
    shield_added_tokens(decoder, beyond_rows, construction.marks)
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": added,
        "normalizer": {"type": "Sequence", "normalizers": construction.normalizers},
        "pre_tokenizer": construction.pre_tokenizer,
        "post_processor": None,
        "decoder": decoder,
        # Each pre-token is a whole token or one unknown character, so the model only looks up, or falls to bytes.
        "model": {
            "type": "BPE",
            "dropout": None,
            # It is never given. Without it, a tokenizer that the stock class trains from this one drops unseen text.
            "unk_token": BYTE_TOKENS[0],
            "continuing_subword_prefix": None,
            "end_of_word_suffix": None,
            "fuse_unk": False,
            "byte_fallback": True,
            "ignore_merges": True,
            "vocab": dict(names.ids),
            "merges": [],
        },
    }


def exported_json(
    added: AddedTokens, *, clean: bool, lowercase: bool, pieces_are_words: bool, target: str = "rust"
) -> dict[str, Any]:
    """The file's content, except for what the tokenizer's style puts around a text.

    The token-classification pipeline takes pieces for words only if the model has a `continuing_subword_prefix`. The
    prefix is never used, since the model only gets whole tokens and single characters. But a program that changes the
    pre-tokenizer, or gives the model a dropout, would find "##" in its text.
    """
    for token in added.by_content.values():
        if token.id != added.names.ids.get(token.content, max(token.id, added.vocab_size)):
            raise ExportError(
                f"the added token {token.content!r} has id {token.id}, but tokenizer.json allows one string per id and "
                "one id per string, and the vocabulary already uses one of the two; use SWETokenizer"
            )
    entries = [{"id": token.id, **token.flags} for token in sorted(added.by_content.values())]
    content = build_tokenizer_json(
        added.encoder, clean=clean, added_tokens=entries, target=target, token_strings=added.token_strings
    )
    if pieces_are_words:
        content["model"]["continuing_subword_prefix"] = "##"
    if lowercase:
        normalizer = content["normalizer"]
        steps = normalizer.get("normalizers", [normalizer]) if normalizer else []
        first = lowercasing(added.encoder.normalization, for_js=target == "js")
        content["normalizer"] = {"type": "Sequence", "normalizers": first + steps}
    return content


def _construct(encoder: SWEEncoder, options: ExportOptions) -> Construction:
    encoder.encode("", clean=options.clean)  # refuses to clean without the entries for it
    if not encoder.vocabulary.rules.controls_end_pieces:
        _check_controls_stand_apart(encoder, clean=options.clean)
    construction = _CONSTRUCTIONS[encoder.vocabulary.rules.name](encoder, options)
    folding_first = normalizers_for(encoder.normalization, for_js=options.for_js)
    return construction._replace(normalizers=folding_first + construction.normalizers)


def _check_controls_stand_apart(encoder: SWEEncoder, *, clean: bool) -> None:
    """The file cuts control tokens out first and the encoder meets them last, so nothing else may touch one."""
    vocabulary = encoder.vocabulary
    # Where keys are folded, loading has already checked them against the control tokens.
    keys = live_keys(encoder.emoji.tags, "".join(vocabulary.rules.rewrites)) if vocabulary.rules.keys_in_order else {}
    for control, id_ in vocabulary.control_ids.items():
        if vocabulary.tokens[id_] != control:
            raise ExportError(f"the control token {control} must be the first spelling of line {id_ + 1}; move it")
        spellings = (
            spelling
            for spelling in vocabulary.bracketed
            if spelling != control and (spelling.startswith(control) or runs_into(spelling, control))
        )
        if touching := first_overlapping(keys, control) or next(spellings, None):
            raise ExportError(f"{touching!r} can swallow part of the control token {control}; remove it")
        if encoder.encode(control, clean=clean) != [id_]:
            raise ExportError(f"cleaning rewrites part of the control token {control}; rename it")


def _added_tokens(
    vocabulary: Vocabulary, names: TokenNames, given: Iterable[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Complete the entries. The library ignores their ids and works them out anew, so they must be what it finds."""
    controls = [{"id": id_, "content": name, "special": True} for name, id_ in vocabulary.control_ids.items()]
    by_content = {entry["content"]: entry for entry in (*controls, *given)}
    ids = names.ids | vocabulary.control_ids
    added, next_id = [], len(vocabulary)
    for entry in sorted(by_content.values(), key=lambda entry: entry["id"]):
        content, id_ = entry["content"], entry["id"]
        if id_ != ids.get(content, next_id):
            raise ExportError(
                f"the added token {content!r} has the id {id_}, but tokenizer.json would give it "
                f"{ids.get(content, next_id)}; an entry keeps its own string, and new ids follow without a gap"
            )
        if entry.get("normalized"):
            raise ExportError(f"the added token {content!r} would match inside tags; add it with normalized=False")
        next_id += content not in ids
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        added.append({"id": id_, "content": content} | {flag: bool(entry.get(flag)) for flag in flags})
    return added
