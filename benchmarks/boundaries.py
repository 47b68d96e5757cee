"""The share of gold spans that start and end on token boundaries: the most that a model could get exactly right.

    python benchmarks/boundaries.py ENTITIES QUESTIONS...

The files are JSON Lines, as examples/named_entities.py and examples/question_answering.py take them.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

from swe_tokenizer import SWETokenizer
from swe_tokenizer.vocabulary import catalog

PEER = "google-bert/bert-base-multilingual-cased"

Labelled = list[tuple[str, list[tuple[int, int]]]]


def read(paths: list[Path]) -> list[dict[str, Any]]:
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines() if line.strip()]


def measure(tokenizer: Any, labelled: Labelled) -> tuple[float, float]:
    """The share of spans on boundaries, and tokens per character."""
    texts = [text for text, _ in labelled]
    rows = tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
    hits = []
    for offsets, (_, spans) in zip(rows, labelled, strict=True):
        starts, ends = {start for start, _ in offsets}, {end for _, end in offsets}
        hits += [start in starts and end in ends for start, end in spans]
    return sum(hits) / len(hits), sum(map(len, rows)) / sum(map(len, texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("entities", type=Path, metavar="ENTITIES")
    parser.add_argument("questions", type=Path, nargs="+", metavar="QUESTIONS")
    arguments = parser.parse_args()
    entities = [(row["text"], [tuple(each["span"]) for each in row["entities"]]) for row in read([arguments.entities])]
    answers = []
    for row in read(arguments.questions):
        firsts = [qa["answers"][0] for qa in row["qas"]]
        spans = [(first["answer_start"], first["answer_start"] + len(first["text"])) for first in firsts]
        answers.append((row["context"], spans))

    counts = [sum(len(spans) for _, spans in labelled) for labelled in (entities, answers)]
    print(f"| Tokenizer | {counts[0]:,} entities | {counts[1]:,} answers | Tokens/character, entities' text |")
    print("|---|--:|--:|--:|")
    tokenizers = {name: SWETokenizer.from_bundled(name) for name in catalog.BUNDLED}
    for name, tokenizer in (tokenizers | {PEER: AutoTokenizer.from_pretrained(PEER)}).items():
        (entity_share, density), (answer_share, _) = measure(tokenizer, entities), measure(tokenizer, answers)
        print(f"| {name} | {entity_share:.2%} | {answer_share:.2%} | {density:.2f} |")


if __name__ == "__main__":
    main()
