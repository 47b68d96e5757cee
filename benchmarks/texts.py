"""The reference text, as the benchmarks take it."""

import json
import lzma
import re


def read_documents(folder):
    lines = (line for path in sorted(folder.glob("*.jsonl")) for line in path.read_bytes().split(b"\n") if line)
    documents = [json.loads(line)["text"] for line in lines]
    if not documents:
        raise SystemExit(f'{folder}: no .jsonl files with a "text" field here')
    return documents


def read_sentences(folder):
    return [sentence for document in read_documents(folder) for sentence in re.findall("[^。\n]+。?", document)]


def read_long_documents(folder):
    return _cut("\n".join(read_documents(folder)))


def read_large_sample(folder):
    """Every sixth document of each training file: 48 MB, enough to warm the cache of a peer that has one."""
    documents = []
    for path in sorted(folder.glob("*.jsonl.xz")):
        lines = lzma.decompress(path.read_bytes()).split(b"\n")
        documents += [json.loads(line)["text"] for line in lines[::6] if line]
    if not documents:
        raise SystemExit(f'{folder}: no .jsonl.xz files with a "text" field here')
    return _cut("\n".join(documents))


def _cut(text, characters=50_000):
    return [text[start : start + characters] for start in range(0, len(text), characters)]
