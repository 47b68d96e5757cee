"""Bringing a model's settings into line with the tokenizer that it has switched to."""

from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.tokenization_utils_base import LARGE_INTEGER

from ..hf.base import SWETokenizerBase
from ..saved.model import GRAFT_KEY, VOCABULARY_KEY
from .parts import Parts, Piece

_MAX_NAMED = 20  # tokens in one warning

_ROLE_IDS = ("bos_token_id", "eos_token_id", "pad_token_id")
_OPTIONAL_ROLE_IDS = ("cls_token_id", "sep_token_id", "mask_token_id", "unk_token_id")
_ID_LISTS = ("suppress_tokens", "begin_suppress_tokens")
_ID_SEQUENCES = ("bad_words_ids", "force_words_ids", "forced_decoder_ids", "sequence_bias")


def update_settings(
    model: PreTrainedModel, old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: SWETokenizerBase, pieces: Parts
) -> list[str]:
    """Move the ids in the config and the generation config. Return a sentence on each thing that was dropped."""
    # Where an old token is both a byte and a character, the character is what the new tokenizer will produce.
    bytes_first = [*new_tokenizer.byte_token_ids.values()]
    bytes_first += sorted(set(range(len(pieces))).difference(bytes_first))
    moved = {pieces[id_][0]: id_ for id_ in bytes_first if len(pieces[id_]) == 1}
    old_added, new_added = old_tokenizer.get_added_vocab(), new_tokenizer.get_added_vocab()
    namesakes = {id_: moved[id_] for token, id_ in old_added.items() if moved.get(id_, -1) == new_added.get(token)}

    dropped = []
    if old_tokenizer.chat_template not in (None, new_tokenizer.chat_template):
        dropped.append(
            "new_tokenizer has a chat template of its own, so the one that the model knows is dropped; train the model "
            "on the new one, or set new_tokenizer.chat_template to None before the transfer"
        )
    if tokens := _dropped_tokens(old_tokenizer, new_tokenizer, pieces):
        rest = f" and {len(tokens) - _MAX_NAMED} more" if len(tokens) > _MAX_NAMED else ""
        dropped.append(
            f"new_tokenizer lacks added tokens of old_tokenizer, such as {', '.join(map(repr, tokens[:_MAX_NAMED]))}"
            f"{rest}, so their embeddings are dropped; to keep them, add them to new_tokenizer before the transfer"
        )
    for config in filter(None, (model.config, getattr(model, "generation_config", None))):
        if names := _update_ids(config, new_tokenizer, moved, namesakes):
            dropped.append(
                f"{type(config).__name__}: dropped old ids with no counterpart from {', '.join(names)}; "
                "set these again with the new tokenizer's ids"
            )

    setattr(model.config, VOCABULARY_KEY, new_tokenizer.swe_encoder.vocabulary_checksum)
    vars(model.config).pop(GRAFT_KEY, None)
    if getattr(model.config, "tokenizer_class", None):
        model.config.tokenizer_class = None
    if new_tokenizer.model_max_length > LARGE_INTEGER:  # how transformers says that there is no limit
        new_tokenizer.model_max_length = old_tokenizer.model_max_length
    return dropped


def _dropped_tokens(
    old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: SWETokenizerBase, pieces: Parts
) -> list[str]:
    """The old added tokens that no new token stands for. Runs of spaces and the standard roles are no loss."""
    kept = {found[0] for found in pieces if len(found) == 1}
    kept |= {getattr(old_tokenizer, name) for name in (*_ROLE_IDS, *_OPTIONAL_ROLE_IDS)}
    known = new_tokenizer.get_vocab()
    added = sorted(old_tokenizer.get_added_vocab().items(), key=lambda item: item[1])
    return [token for token, id_ in added if id_ not in kept and token not in known and token.strip()]


def _update_ids(
    config: Any, tokenizer: SWETokenizerBase, moved: dict[Piece, int], namesakes: dict[int, int]
) -> list[str]:
    """Rewrite every setting that holds token ids. One whose token is gone is dropped; return their names.

    `moved` gives the new id that has taken over an old id's row, and `namesakes` that of the same added token.
    """
    lost = []
    for name, value in {**dict.fromkeys(_ROLE_IDS), **vars(config)}.items():
        is_list = isinstance(value, list | tuple)
        old_ids = value if is_list else [value]
        if name == "eos_token_id":
            # A chat model stops at the end of a turn, which need not be the new tokenizer's end token.
            others = map(moved.get if len(old_ids) > 1 else namesakes.get, old_ids)
            stops = [id_ for id_ in dict.fromkeys([tokenizer.eos_token_id, *others]) if id_ is not None]
            new = stops if len(old_ids) > 1 or len(stops) > 1 else tokenizer.eos_token_id
        elif name in _ROLE_IDS or (name in _OPTIONAL_ROLE_IDS and value is not None):
            new = getattr(tokenizer, name)
        elif value is None or name.startswith("_"):
            continue
        elif name == "decoder_start_token_id":  # which some configs may not leave empty
            new = moved.get(value, tokenizer.bos_token_id)
        elif name in _ID_SEQUENCES:
            new = None
            lost.append(name)
        elif name in _ID_LISTS or name.endswith(("_token_id", "_token_ids")):
            kept = [moved[id_] for id_ in old_ids if id_ in moved]
            new = (kept if is_list else kept[0]) if kept else None
            if len(kept) < len(old_ids):
                lost.append(name)
        else:
            continue
        setattr(config, name, new)
    return lost
