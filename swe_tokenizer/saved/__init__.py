"""A saved tokenizer's folder and its added tokens, without transformers."""
