"""Grafting: adding a lossless vocabulary's Japanese pieces to another model's BPE tokenizer, the host.

`construction` makes the new tokens and merges, with `pieces`, `merges` and `checking`. `files` writes them into the
host's tokenizer files, `rows` makes their embeddings and `weights` writes those. `tokenizer` and `saving` do this for
a tokenizer in memory, and `folder` for a model's folder, which `source` finds.
"""
