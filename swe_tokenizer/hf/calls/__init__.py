"""The one path by which both tokenizer classes answer a call.

`arguments` sorts the inputs into texts. A `plan` holds the call's options and runs it: `added.encoding` turns the
texts into tokens (or `changed` does, once a program has changed the backend), `truncation` chooses the tokens of each
row, and the matcher fills the columns. `alignments` works out words and positions later, if they are asked for.
"""
