"""How to tell whether a saved model was made for a tokenizer."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

VOCABULARY_KEY = "swe_checksum"  # in a model's config: the vocabulary that its embeddings were transferred to
GRAFT_KEY = "swe_graft"  # in a tokenizer's settings, its graft; in a model's config, the graft that it has rows for

# Models round their embedding count up for speed, so some rows may have no token.
_MAX_SPARE_ROWS = 1023
# Publishers round the number of rows up, or leave room for later tokens. Far more rows mean another tokenizer.
_MAX_SPARE_ROWS_OF_OTHERS = 1500
_MAX_SPARE_SHARE = 0.05  # of the ids, if that is more

SIZE_SETTINGS = ("vocab_size", "vocab_size_per_layer_input", "unpadded_vocab_size", "decoder_vocab_size")
# These look up a hash of neighbouring ids, so their tables have no row that belongs to one token.
HASH_SETTINGS = ("ngram_vocab_size_base", "ngram_vocab_size_ratio", "encoder_hash_byte_group_vocab")


def has_rows_for(rows: int, tokenizer: "PreTrainedTokenizerBase") -> bool:
    """For anyone's tokenizer. Rows may be missing only for added tokens, such as a pad token that came later."""
    ids = id_count(tokenizer)
    is_too_short = not set(range(rows, ids)) <= set(tokenizer.get_added_vocab().values())
    return not is_too_short and rows - ids <= max(_MAX_SPARE_ROWS_OF_OTHERS, _MAX_SPARE_SHARE * ids)


def id_count(tokenizer: "PreTrainedTokenizerBase") -> int:
    """Not `len`, which counts strings in some classes and so can be less."""
    return int(max(tokenizer.get_vocab().values())) + 1


def fits(rows: int, ids: int) -> bool:
    """Whether a model with `rows` embeddings can have been made for a tokenizer with `ids` ids."""
    return ids <= rows <= ids + _MAX_SPARE_ROWS
