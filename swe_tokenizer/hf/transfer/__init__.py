"""Moving a pretrained model from its own tokenizer to an SWE tokenizer."""

from .adaptation import adapt_embeddings
from .embeddings import VOCABULARY_KEY, fits, transfer_embeddings

__all__ = ["VOCABULARY_KEY", "adapt_embeddings", "fits", "transfer_embeddings"]
