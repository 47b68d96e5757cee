"""Moving a pretrained model from its own tokenizer to an SWE tokenizer (a switch) or to a graft.

`embeddings` makes the new rows, with `parts`, `tables`, `settings` and `chat`. `adaptation` then trains them: through
`starting` and `distillation` for a switch, and through `japanese_rows` for a graft.
"""

from .adaptation import adapt_embeddings
from .borrowing import borrow_vocabulary
from .embeddings import transfer_embeddings
from .scoring import bits_per_character

__all__ = ["adapt_embeddings", "bits_per_character", "borrow_vocabulary", "transfer_embeddings"]
