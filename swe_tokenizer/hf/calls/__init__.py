"""The one path by which both tokenizer classes answer a call.

`plan.Plan` holds a call's options and runs it: `arguments` sorts the inputs into texts, `splitters` turn those into
tokens, `truncation` chooses the tokens of each row, and the matcher fills the columns. `alignments` works out words
and positions later, if they are asked for.
"""
