"""The one path by which both tokenizer classes answer a call.

`options` turns the call's options into a `plan`, and `arguments` sorts its inputs into texts. The plan then runs:
`added.encoding` turns the texts into tokens, `truncation` chooses the tokens of each row, and the matcher fills the
columns. `alignments` finds positions later.
"""
