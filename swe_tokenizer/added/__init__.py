"""Added tokens, without transformers. `table` holds them, `scan` finds them in a text, and `encoding` gives its ids."""
