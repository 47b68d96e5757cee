"""The held-out text, as the benchmarks take it."""

import json
import re


def read_documents(folder):
    lines = (line for path in sorted(folder.glob("*.jsonl")) for line in path.read_bytes().split(b"\n") if line)
    documents = [json.loads(line)["text"] for line in lines]
    if not documents:
        raise SystemExit(f'{folder}: no .jsonl files with a "text" field here')
    return documents


def read_sentences(folder):
    return [sentence for document in read_documents(folder) for sentence in re.findall("[^。\n]+。?", document)]


def read_long_documents(folder, characters=50_000):
    text = "\n".join(read_documents(folder))
    return [text[start : start + characters] for start in range(0, len(text), characters)]
