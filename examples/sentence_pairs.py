"""BERT: classify or score sentence pairs.

    python examples/sentence_pairs.py
    python examples/sentence_pairs.py --model google-bert/bert-base-multilingual-cased --train pairs.jsonl

The data is JSON Lines. Labels are classes, as in JNLI. If any is a number with a decimal point, in quotes or not, they
are scores, as in JSTS. --labels overrules this.

    {"sentence1": "犬が走っている。", "sentence2": "動物がいる。", "label": "entailment"}
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import common
import models
import numpy
import samples
from transformers import AutoModelForSequenceClassification

MOST_NUMBERED_CLASSES = 20  # more different numbers than this may well be scores
FRACTION = re.compile(r"[-+]?(\d*[.,]\d+|\d+\.?\d*[eE][-+]?\d+)")  # such as 2.5, 2,5 or 1e-07


def name_of(label: str | float) -> str:
    """A label as text, so that 1, "1" and " １" are one class."""
    return unicodedata.normalize("NFKC", str(label)).strip()


def number_of(name: str) -> float | None:
    try:
        return float(name)
    except ValueError:
        return None


def check(record: common.Record) -> None:
    common.check_texts(record["sentence1"], record["sentence2"])
    label = record["label"]
    if not isinstance(label, str | int | float) or not name_of(label):
        raise TypeError(f"the label must be a name or a number, not {label!r:.60}")
    if not math.isfinite(number_of(name_of(label)) or 0):
        raise ValueError(f"the label is {label!r:.60}, which is not a finite number; mend or remove this line")


def are_scores(labels: list[str | float], meant: str | None) -> bool:
    """Whether the labels are scores. `meant` is --labels; where the data leaves a doubt, ask for it."""
    if meant == "classes":
        return False
    names = set(map(name_of, labels))
    others = sorted(name for name in names if number_of(name) is None)
    if meant == "scores" or any(map(FRACTION.fullmatch, names)):
        if others:
            raise ValueError(
                f"the labels seem to be scores, but {others[0]!r:.60} is not a number such as 2.5; "
                "mend it, or pass --labels classes"
            )
        return True
    if len(names) - len(others) > MOST_NUMBERED_CLASSES:
        if any(isinstance(label, str) for label in labels):
            raise ValueError(f"there are {len(names):,} different labels; pass --labels scores or --labels classes")
        print(f"The {len(names):,} whole numbers are taken for classes. If they are scores, pass --labels scores.")
    return False


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    parser = common.make_parser(__doc__, "sentence_pairs")
    parser.add_argument("--labels", choices=("classes", "scores"), help="what the labels are (default: see above)")
    args = common.parse(parser, argv)
    train, heldout = common.split(args, lambda path: common.read_records(path, check), samples.pairs())
    given = [record["label"] for record in train + heldout]
    names = set(map(name_of, given))
    if len(names) < 2:
        raise ValueError(f"{args.train}: every label is {min(names)!r:.60}; give examples of at least two")
    is_regression = are_scores(given, args.labels)
    labels = ["score"] if is_regression else sorted(names)

    texts = [record[key] for record in train for key in ("sentence1", "sentence2")]
    settings = models.head(labels) | {"problem_type": "regression" if is_regression else "single_label_classification"}
    model, tokenizer = models.load(
        args, AutoModelForSequenceClassification, texts, style="bert", needs_offsets=False, **settings
    )

    def encode(record: common.Record) -> common.Record:
        """[CLS] A [SEP] B [SEP], with type id 1 from B on."""
        inputs = tokenizer(record["sentence1"], record["sentence2"], truncation=True, max_length=args.max_length)
        name = name_of(record["label"])
        return {**inputs, "label": float(name) if is_regression else labels.index(name)}

    heldout_set = list(map(encode, heldout))
    result = common.train(args, model, tokenizer, list(map(encode, train)), heldout_set)

    logits, gold, _ = result["trainer"].predict(heldout_set)
    if is_regression:
        name, value = "pearson", numpy.corrcoef(logits.ravel(), gold)[0, 1]
    else:
        name, value = "accuracy", (logits.argmax(-1) == gold).mean()
    print(f"{len(heldout):,} held-out pairs: {name} {value:.3f}")
    return result | {name: value}


if __name__ == "__main__":
    common.run(main)
