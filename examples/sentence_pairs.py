"""BERT: classify or score sentence pairs.

    python examples/sentence_pairs.py
    python examples/sentence_pairs.py --model google-bert/bert-base-multilingual-cased --train pairs.jsonl

The data is JSON Lines. Labels are classes, as in JNLI; if any has a decimal point, they are scores, as in JSTS:

    {"sentence1": "犬が走っている。", "sentence2": "動物がいる。", "label": "entailment"}
"""

from collections.abc import Sequence
from typing import Any

import common
import numpy
import samples
from transformers import AutoModelForSequenceClassification

from swe_tokenizer import SWETokenizer


def check(record: common.Record) -> None:
    common.check_texts(record["sentence1"], record["sentence2"])
    if not isinstance(record["label"], str | int | float):
        raise TypeError(f"the label must be a name or a number, not {record['label']!r:.60}")


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    args = common.parse(common.make_parser(__doc__, "sentence_pairs"), argv)
    train, heldout = common.split(args, lambda path: common.read_records(path, check), samples.pairs())
    given = [record["label"] for record in train + heldout]
    are_scores = any(isinstance(label, float) for label in given)
    labels = ["score"] if are_scores else sorted(set(map(str, given)))
    if len(set(given)) < 2:
        raise ValueError(f"{args.train}: every label is {given[0]!r:.60}; give examples of at least two")

    tokenizer, old_tokenizer = common.load_tokenizer(args, SWETokenizer, "bert")
    problem = "regression" if are_scores else "single_label_classification"
    settings = common.head(labels) | {"problem_type": problem}
    model = common.load_model(args, AutoModelForSequenceClassification, tokenizer, old_tokenizer, **settings)

    def encode(record: common.Record) -> common.Record:
        """[CLS] A [SEP] B [SEP], with type id 1 from B on."""
        inputs = tokenizer(record["sentence1"], record["sentence2"], truncation=True, max_length=args.max_length)
        return {**inputs, "label": float(record["label"]) if are_scores else labels.index(str(record["label"]))}

    heldout_set = list(map(encode, heldout))
    result = common.train(args, model, tokenizer, list(map(encode, train)), heldout_set)

    logits, gold, _ = result["trainer"].predict(heldout_set)
    if are_scores:
        name, value = "pearson", numpy.corrcoef(logits.ravel(), gold)[0, 1]
    else:
        name, value = "accuracy", (logits.argmax(-1) == gold).mean()
    print(f"{len(heldout):,} held-out pairs: {name} {value:.3f}")
    return result | {name: value}


if __name__ == "__main__":
    common.run(main)
