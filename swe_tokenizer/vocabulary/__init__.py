"""A vocabulary's entries and its emoji table, read and checked, and the vocabularies that have names."""

from ..rules import COMPATS, GPT_NEOX_JAPANESE, GPTSAN_JAPANESE
from .emoji import EmojiTable
from .entries import Vocabulary

__all__ = ["COMPATS", "GPTSAN_JAPANESE", "GPT_NEOX_JAPANESE", "EmojiTable", "Vocabulary"]
