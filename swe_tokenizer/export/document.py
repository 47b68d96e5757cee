"""Putting the whole tokenizer.json together."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ..encoder import SWEEncoder
from ..rules import runs_into
from ..vocabulary import Vocabulary
from .bundled import bundled_steps
from .components import Component
from .decoding import decoder, shield_added_tokens
from .emoji import first_overlapping, live_keys
from .errors import ExportError
from .published import published_steps

TARGETS = ("rust", "js")

# A comment to the other engines. JavaScript fails on it, and shows it in the error.
_NOT_FOR_JS = "(?#This file is not for JavaScript. See: swe-tokenizer convert --target js)"

# The one place where the export asks which rule set it has.
_CONSTRUCTIONS = {"v1": published_steps, "v2": published_steps, "bundled": bundled_steps}

_CACHE_SIZE = 8
_cache: dict[tuple[str, bool, str], str] = {}  # as JSON text, so that no caller can alter another's result


def build_tokenizer_json(
    encoder: SWEEncoder,
    *,
    clean: bool = False,
    added_tokens: Iterable[Mapping[str, Any]] | None = None,
    target: str = "rust",
) -> dict[str, Any]:
    """Return the content of a tokenizer.json that gives the encoder's ids, or raise `ExportError`.

    `added_tokens` are entries as that file has them. Control tokens that are not among them are added as special.
    `target` is "rust" for the tokenizers library, or "js" for a slower file that JavaScript's port reads too.

    The file adds nothing around a text; `save_pretrained` gives it the post-processor of the tokenizer's style.
    One thing is lost: when a token's last character has absorbed a voicing mark or a variation selector, the
    token's offsets end before it.
    """
    if target not in TARGETS:
        raise ValueError(f"target must be {' or '.join(map(repr, TARGETS))}, not {target!r}")
    key = (encoder.checksum, bool(clean), target)
    try:
        added = _added_tokens(encoder.vocabulary, added_tokens or ())
        fixed = _cache.get(key) or json.dumps(
            _fixed_parts(encoder, clean=clean, for_js=target == "js"), ensure_ascii=False
        )
    except ExportError as error:
        raise ExportError(f"{encoder.vocabulary.source} cannot be exported exactly: {error}") from None
    _cache[key] = fixed
    for old in list(_cache)[:-_CACHE_SIZE]:
        _cache.pop(old, None)
    parts = json.loads(fixed)
    shield_added_tokens(parts["decoder"], (entry["content"] for entry in added if entry["id"] >= len(encoder)))
    return {"version": "1.0", "truncation": None, "padding": None, "added_tokens": added, **parts}


def _fixed_parts(encoder: SWEEncoder, *, clean: bool, for_js: bool) -> dict[str, Component | None]:
    vocabulary = encoder.vocabulary
    _check_controls_stand_apart(encoder, clean=clean)
    normalizers, pre_tokenizer = _CONSTRUCTIONS[vocabulary.rules.name](encoder, clean=clean, for_js=for_js)
    if not for_js:
        normalizers[0]["pattern"]["Regex"] += _NOT_FOR_JS
    return {
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": pre_tokenizer,
        "post_processor": None,
        "decoder": decoder(encoder, for_js=for_js),
        # Each pre-token is a whole token or one unknown character, so the model only looks up, or falls to bytes.
        "model": {
            "type": "BPE",
            "dropout": None,
            "unk_token": None,
            "continuing_subword_prefix": None,
            "end_of_word_suffix": None,
            "fuse_unk": False,
            "byte_fallback": True,
            "ignore_merges": True,
            "vocab": vocabulary.token_ids,
            "merges": [],
        },
    }


def _check_controls_stand_apart(encoder: SWEEncoder, *, clean: bool) -> None:
    """The file cuts control tokens out first and the encoder meets them last, so nothing else may touch one."""
    vocabulary = encoder.vocabulary
    encoder.encode("", clean=clean)  # refuses to clean without the rows for it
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


def _added_tokens(vocabulary: Vocabulary, given: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Complete the entries. The library ignores their ids and works them out anew, so they must be what it finds."""
    controls = [{"id": id_, "content": name, "special": True} for name, id_ in vocabulary.control_ids.items()]
    by_content = {entry["content"]: entry for entry in (*controls, *given)}
    ids = vocabulary.token_ids | vocabulary.control_ids
    added, next_id = [], len(vocabulary)
    for entry in sorted(by_content.values(), key=lambda entry: entry["id"]):
        content, id_ = entry["content"], entry["id"]
        if id_ != ids.get(content, next_id):
            raise ExportError(
                f"the added token {content!r} has the id {id_}, but tokenizer.json would give it "
                f"{ids.get(content, next_id)}; a row keeps its own string, and new ids follow the rows without a gap"
            )
        if entry.get("normalized"):
            raise ExportError(f"the added token {content!r} would match inside tags; add it with normalized=False")
        next_id += content not in ids
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        added.append({"id": id_, "content": content} | {flag: bool(entry.get(flag)) for flag in flags})
    return added
