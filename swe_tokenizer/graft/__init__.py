"""Grafting: adding a lossless vocabulary's Japanese pieces to another model's BPE tokenizer, the host.

This package works on the host's tokenizer.json alone. `tokenizer.py` applies it to a tokenizer of transformers.
"""

from .construction import Graft, make_graft
from .host import GraftError, Host
from .sentencepiece_file import extended_sentencepiece_file

__all__ = ["Graft", "GraftError", "Host", "extended_sentencepiece_file", "make_graft"]
