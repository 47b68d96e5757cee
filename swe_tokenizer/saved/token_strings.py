"""How a saved folder names its tokens."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


def saved_token_strings(tokenizer: "PreTrainedTokenizerBase", *, portable: bool) -> str:
    """Unless the user chose, a folder that may be served names tokens by their text.

    The bert style keeps the tags, with which the stock class gives CRLF and emoji sequences their whole offsets. So
    does a tokenizer with a decoder of its user's, which was written for the tags.
    """
    has_tags = bool(tokenizer.swe_encoder.vocabulary.rules.tag_texts)
    is_free = "token_strings" not in tokenizer.init_kwargs and "decoder" not in tokenizer.swe_backend_edits
    if portable and tokenizer.style == "gpt2" and has_tags and is_free:
        return "text"
    return str(tokenizer.token_strings)
