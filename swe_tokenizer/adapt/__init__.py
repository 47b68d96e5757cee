"""All that trains or runs a model: moving it to an SWE tokenizer (a switch) or to a graft, and scoring it.

`embeddings` makes the new rows, with `parts`, `tables`, `settings` and `chat`. `training` is the one training loop.
A switch gives it `distillation`. A graft gives it `learner`, after `lesson` has prepared `counts`, `other_text`,
`fitting` and `directions`. `adaptation` does this for a model in memory, and `folder` for the command.
"""

from .adaptation import adapt_embeddings
from .borrowing import borrow_vocabulary
from .embeddings import transfer_embeddings
from .scoring import bits_per_character

__all__ = ["adapt_embeddings", "bits_per_character", "borrow_vocabulary", "transfer_embeddings"]
