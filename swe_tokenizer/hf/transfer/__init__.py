"""Moving a pretrained model from its own tokenizer to an SWE tokenizer."""

from .adaptation import adapt_embeddings
from .borrowing import borrow_vocabulary
from .embeddings import transfer_embeddings

__all__ = ["adapt_embeddings", "borrow_vocabulary", "transfer_embeddings"]
