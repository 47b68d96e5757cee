"""Moving a pretrained model from its own tokenizer to an SWE tokenizer."""

from .adaptation import adapt_embeddings
from .borrowing import borrow_vocabulary
from .embeddings import VOCABULARY_KEY, fits, transfer_embeddings

__all__ = ["VOCABULARY_KEY", "adapt_embeddings", "borrow_vocabulary", "fits", "transfer_embeddings"]
