"""A vocabulary's rows and its emoji table, read and checked, and the vocabularies that have names."""

from .emoji import EmojiTable
from .rows import COMPATS, GPT_NEOX_JAPANESE, GPTSAN_JAPANESE, Vocabulary

__all__ = ["COMPATS", "GPTSAN_JAPANESE", "GPT_NEOX_JAPANESE", "EmojiTable", "Vocabulary"]
