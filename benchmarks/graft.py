"""What a graft does to five hosts: characters per token, entities on token boundaries, and the speed of encoding.

    python benchmarks/graft.py DATA LLAMA_CPP [--vocab NAME] [--hosts GPT-2 Qwen2]

DATA holds corpus/heldout and tasks/ner_wikipedia. LLAMA_CPP is a clone of llama.cpp, for the vocabularies in its
`models` folder. Characters per token are the mean over the held-out files. Each figure is given for the host, and then
for the graft.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import hosts
from boundaries import read_entities, read_records, share_on_boundaries

from swe_tokenizer.graft.tokenizer import DEFAULT_VOCAB, graft_tokenizer


def read_data(data):
    """Return the texts of each held-out file, and the texts with entities."""
    files = sorted(data.glob("corpus/heldout/*.jsonl"))
    return [[record["text"] for record in read_records(file)] for file in files], read_entities(data)


def measure(tokenizer, domains, entities):
    """Return characters per token, the share of entities, and the CPU seconds that the held-out text took."""
    backend = tokenizer.backend_tokenizer

    def encode(text):
        return backend.encode(text, add_special_tokens=False)

    start = time.process_time()
    ratios = [sum(map(len, texts)) / sum(len(encode(text)) for text in texts) for texts in domains]
    seconds = time.process_time() - start
    return statistics.fmean(ratios), share_on_boundaries(lambda text: encode(text).offsets, entities), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("--vocab", default=DEFAULT_VOCAB)
    parser.add_argument("--hosts", nargs="+", choices=hosts.NAMES, default=hosts.NAMES)
    args = parser.parse_args()
    domains, entities = read_data(args.data)

    print("| Host | New ids | Characters per token | Entities on token boundaries | Speed | Seconds to graft |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in args.hosts:
        with tempfile.TemporaryDirectory() as folder:
            host = hosts.load(name, args.llama_cpp, Path(folder))
            start = time.process_time()
            grafted = graft_tokenizer(host, args.vocab)
            seconds = time.process_time() - start
        before, after = (measure(tokenizer, domains, entities) for tokenizer in (host, grafted))
        print(
            f"| {name} | {len(grafted) - len(host):,} | {before[0]:.3f} → {after[0]:.3f} "
            f"| {before[1]:.2%} → {after[1]:.2%} | {before[2] / after[2]:.2f}× | {seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
