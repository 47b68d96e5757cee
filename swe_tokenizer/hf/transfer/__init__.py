"""Moving a pretrained model from its own tokenizer to an SWE tokenizer."""

from .embeddings import VOCABULARY_KEY, fits, transfer_embeddings

__all__ = ["VOCABULARY_KEY", "fits", "transfer_embeddings"]
