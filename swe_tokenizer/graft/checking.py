"""A graft's promises, tried on the finished tokenizer."""

from collections.abc import Iterable
from typing import NoReturn

from tokenizers import Tokenizer

from .fingerprint import FINGERPRINT_TEXT
from .host import GraftError, Host, ids_of
from .japanese import JAPANESE, RANGES

_TOKENS_PER_TEXT = 200
_MOST_HOST_TOKENS = 20_000  # to try, spread over all its ids


def unreached(host: Host, grafted: Tokenizer, pieces: list[str]) -> set[str]:
    """The pieces that do not come out as one token on a line of their own."""
    found = ids_of(grafted, ("\n" + piece for piece in pieces))
    return {
        piece for piece, ids in zip(pieces, found, strict=True) if ids[-1:] != [grafted.token_to_id(host.spell(piece))]
    }


def check_graft(host: Host, grafted: Tokenizer, pieces: list[str]) -> None:
    """Raise `GraftError` unless the host's ids, its ids for other text and its decoding are all as they were."""
    ids = grafted.get_vocab()
    for token, id_ in host.tokenizer.get_vocab().items():
        if ids.get(token) != id_:
            fail(f"move the id of {token!r}")

    if text := _first_with_other_ids(host, grafted, [*typed_special_tokens(host), *_other_texts(host)]):
        fail(f"change the ids of text with no Japanese in it, such as {text!r:.40}")
    if grafted.model.ignore_merges != host.tokenizer.model.ignore_merges:
        for token in host.document["model"]["vocab"]:
            is_exempt = token in host.added_tokens or JAPANESE.search(host.read(token))
            if not is_exempt and len(grafted.model.tokenize(token)) > 1:
                fail(f"give a special token's id for typed text, or else change the ids of {host.read(token)!r:.40}")
    if host.is_byte_level and _first_with_other_ids(host, grafted, [FINGERPRINT_TEXT]):
        fail("change the ids by which llama.cpp's converter knows the host")

    for text in joined(pieces):
        (before,), (after,) = ids_of(host.tokenizer, [text]), ids_of(grafted, [text])
        if grafted.decode(after) != host.tokenizer.decode(before):
            fail(f"decode Japanese differently from the host, such as {text!r:.40}")


def typed_special_tokens(host: Host) -> list[str]:
    """Texts that spell an added token. Under `ignore_merges`, the model gives any word that its vocabulary lists."""
    if not host.tokenizer.model.ignore_merges:
        return []
    texts = [text for text in map(host.read, host.added_tokens) if not JAPANESE.search(text)]
    return [f"{edge}{text}{edge}" for text in texts for edge in ("", "\n", "1", "a")]


def reads_typed_special_tokens(host: Host, grafted: Tokenizer) -> bool:
    return _first_with_other_ids(host, grafted, typed_special_tokens(host)) is not None


def fail(fault: str) -> NoReturn:
    raise GraftError(
        f"a graft on this host would {fault}, so none was made; keep its tokenizer, or switch with transfer_embeddings"
    )


def joined(parts: list[str]) -> list[str]:
    """Texts in which the parts stand side by side, so that merges between them are tried too."""
    return ["".join(parts[start : start + _TOKENS_PER_TEXT]) for start in range(0, len(parts), _TOKENS_PER_TEXT)]


def _first_with_other_ids(host: Host, grafted: Tokenizer, texts: Iterable[str]) -> str | None:
    return next((text for text in texts if ids_of(grafted, [text]) != ids_of(host.tokenizer, [text])), None)


def _other_texts(host: Host) -> list[str]:
    """Text with no Japanese: the host's own tokens, and the characters whose bytes are most like Japanese ones."""
    step = host.next_id // _MOST_HOST_TOKENS + 1
    parts = [host.tokenizer.decode([id_], skip_special_tokens=False) for id_ in range(0, host.next_id, step)]
    parts += host.added_tokens
    edges = [edge for first, last in RANGES for edge in (first - 1, last + 1)]
    codes = [*range(0x3000), *edges, *range(0x3100, 0xD800, 61), *range(0xE000, 0x20000, 61)]
    parts += map(chr, codes)
    return joined([part for part in parts if not JAPANESE.search(part + host.normalize(part))])
