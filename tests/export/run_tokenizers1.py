"""Run tokenizer.json files under tokenizers 1.0, which lives in an environment of its own. See `runtimes.py`."""

import json
import sys

import tokenizers

assert tokenizers.__version__.startswith("1."), tokenizers.__version__

results = []
for job in json.load(sys.stdin):
    tokenizer = tokenizers.Tokenizer.from_str(job["file"]).compile()
    ids = [list(tokenizer.encode(text).ids) for text in job["texts"]]
    decoded = [tokenizer.decode(listed, skip_special_tokens=False) for listed in job["ids"]]
    results.append({"ids": ids, "decoded": decoded})
json.dump(results, sys.stdout)
