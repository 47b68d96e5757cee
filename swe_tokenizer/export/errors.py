"""The one way in which an export fails."""


class ExportError(ValueError):
    """No tokenizer.json can give this vocabulary's ids. The message has the reason and an example."""
