"""BERT: named entities from character spans, scored by entity F1 on what the pipeline returns.

    python examples/named_entities.py
    python examples/named_entities.py --model google-bert/bert-base-multilingual-cased --train entities.jsonl

The data is JSON Lines. Spans count characters, end exclusive, and do not overlap:

    {"text": "山田さんは東京にいる。", "entities": [{"span": [0, 2], "type": "人名"}, {"span": [5, 7], "type": "地名"}]}
"""

from collections.abc import Sequence
from typing import Any

import common
import models
import samples
import torch
from transformers import AutoModelForTokenClassification, DataCollatorForTokenClassification, pipeline

from swe_tokenizer import SWETokenizerFast

Entity = tuple[int, int, str]


def entities_of(record: common.Record) -> list[Entity]:
    return sorted((*entity["span"], entity["type"]) for entity in record["entities"])


def check(record: common.Record) -> None:
    common.check_texts(record["text"])
    reached = 0
    for start, end, kind in entities_of(record):
        common.check_texts(kind)
        if type(start) is not int or type(end) is not int:
            raise TypeError(f"the span [{start!r}, {end!r}] is not two whole numbers")
        if not reached <= start < end <= len(record["text"]):
            raise ValueError(f"the span [{start}, {end}] is empty, overlaps another or lies outside the text")
        reached = end


def tag(offsets: list[tuple[int, int]], entities: list[Entity]) -> list[str | None]:
    """BIO tags, and None for [CLS] and [SEP]. A token belongs to the first entity that it overlaps."""
    tags: list[str | None] = []
    previous = None
    for start, end in offsets:
        entity = next((each for each in entities if start < each[1] and each[0] < end), None)
        if entity is None:
            tags.append("O" if start < end else None)
        else:  # the bytes of a character share its offsets, so only the first of them begins an entity
            tags.append(f"{'B' if entity != previous and start <= entity[0] else 'I'}-{entity[2]}")
        previous = entity
    return tags


def encode(records: list[common.Record], tokenizer: Any, max_length: int, labels: list[str]) -> list[common.Record]:
    windows = tokenizer(
        [record["text"] for record in records],
        truncation=True,
        max_length=max_length,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    examples = []
    for index, source in enumerate(windows["overflow_to_sample_mapping"]):
        tags = tag(windows["offset_mapping"][index], entities_of(records[source]))
        ids = [-100 if each is None else labels.index(each) for each in tags]
        examples.append({"input_ids": windows["input_ids"][index], "labels": ids})
    return examples


def trim(found: common.Record, text: str) -> Entity:
    """One of the pipeline's entities, without the space that its first token may begin with."""
    start, end = found["start"], found["end"]
    return end - len(text[start:end].lstrip()), end, found["entity_group"]


def score(predicted: list[list[Entity]], gold: list[list[Entity]]) -> dict[str, float]:
    """An entity is right if its type and both ends are, so a gold span that cuts a token always counts as missed."""
    right = sum(len(set(ours) & set(theirs)) for ours, theirs in zip(predicted, gold, strict=True))
    found, wanted = sum(map(len, predicted)), sum(map(len, gold))
    return {"precision": right / (found or 1), "recall": right / (wanted or 1), "f1": 2 * right / (found + wanted or 1)}


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    args = common.parse(common.make_parser(__doc__, "named_entities"), argv)
    train, heldout = common.split(args, lambda path: common.read_records(path, check), samples.entities())
    kinds = sorted({kind for record in train + heldout for _, _, kind in entities_of(record)})
    labels = ["O", *(f"{place}-{kind}" for kind in kinds for place in "BI")]

    texts = [record["text"] for record in train]
    settings = {"style": "bert", "tokenizer_class": SWETokenizerFast, **models.head(labels)}
    model, tokenizer = models.load(args, AutoModelForTokenClassification, texts, **settings)
    train_set, heldout_set = (encode(records, tokenizer, args.max_length, labels) for records in (train, heldout))
    collator = DataCollatorForTokenClassification(tokenizer)
    result = common.train(args, model, tokenizer, train_set, heldout_set, collator, group_by_length=True)

    # "first", "max" and "average" take words to end at spaces, and would make a Japanese sentence one word.
    tokenizer = type(tokenizer).from_pretrained(args.output, model_max_length=args.max_length)
    options = {"aggregation_strategy": "simple", "stride": args.max_length // 4}
    finder = pipeline("token-classification", model=str(args.output), tokenizer=tokenizer, **options)
    with torch.autocast(finder.device.type, torch.bfloat16, enabled=args.bf16):
        found = [finder(record["text"]) for record in heldout]
    predicted = [[trim(each, record["text"]) for each in row] for record, row in zip(heldout, found, strict=True)]
    for record, entities in zip(heldout[:3], predicted, strict=False):
        print(repr(record["text"]), [(record["text"][start:end], kind) for start, end, kind in entities])
    scores = score(predicted, [entities_of(record) for record in heldout])
    texts = [record["text"] for record in heldout]
    tokens = sum(map(len, tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]))
    scores["tokens per character"] = tokens / sum(map(len, texts))
    print(f"{len(heldout):,} held-out texts:", ", ".join(f"{name} {value:.3f}" for name, value in scores.items()))
    return result | scores


if __name__ == "__main__":
    common.run(main)
