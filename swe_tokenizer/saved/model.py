"""How to tell whether a saved model was made for a tokenizer."""

VOCABULARY_KEY = "swe_checksum"  # in a model's config: the vocabulary that its embeddings were transferred to
GRAFT_KEY = "swe_graft"  # in a tokenizer's settings, its graft; in a model's config, the graft that it has rows for

# Models round their embedding count up for speed, so some rows may have no token.
_MAX_SPARE_ROWS = 1023


def fits(rows: int, ids: int) -> bool:
    """Whether a model with `rows` embeddings can have been made for a tokenizer with `ids` ids."""
    return ids <= rows <= ids + _MAX_SPARE_ROWS
