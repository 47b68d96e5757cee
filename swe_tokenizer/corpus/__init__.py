"""Read text corpora, encode them to token files, and read those back."""
