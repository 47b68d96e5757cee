"""Measure the calls of both tokenizer classes beside multilingual BERT's fast tokenizer, in one run.

    python benchmarks/calls.py DATA

DATA holds corpus/heldout/ and tasks/jsquad/. BERT's tokenizer comes from the Hub. Everything runs on one thread, the
tokenizers take turns, and each figure is the least processor time of the rounds. A result is dropped once it has been
made, as a training loop drops it. The second table checks that time and memory grow in proportion to the input.
The exit status is 1 if a target is missed.
"""

import argparse
import gc
import json
import os
import time
import tracemalloc
from pathlib import Path

os.environ |= {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

import transformers
from texts import read_sentences

from swe_tokenizer import BACKEND, SWETokenizer, SWETokenizerFast

BERT = "google-bert/bert-base-multilingual-cased"
MOST_GROWTH = 20  # for ten times the input; quadratic growth would be 100


def in_batches(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def one_by_one(tokenizer, sentences):
    for sentence in sentences:
        tokenizer(sentence)


def padded_tensors(tokenizer, sentences):
    for batch in in_batches(sentences, 32):
        tokenizer(batch, padding=True, truncation=True, max_length=128, return_tensors="pt")


def word_ids(tokenizer, sentences):
    for batch in in_batches(sentences, 1000):
        encoded = tokenizer(batch, truncation=True, max_length=128)
        for row in range(len(batch)):
            encoded.word_ids(row)


def qa_windows(tokenizer, pairs):
    """SWETokenizer has no windows. The same call gives it one row for each pair, and the ids that it cut off."""
    for batch in in_batches(pairs, 1000):
        questions, contexts = map(list, zip(*batch, strict=True))
        tokenizer(
            questions,
            contexts,
            truncation="only_second",
            max_length=192,
            stride=48,
            padding="max_length",
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )


def read_pairs(path):
    paragraphs = map(json.loads, path.read_bytes().splitlines())
    return [(qa["question"], each["context"]) for each in paragraphs for qa in each["qas"] if len(qa["question"]) < 100]


def seconds(work, *arguments):
    gc.collect()
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def peak_bytes(work, *arguments):
    """Of Python's allocator. The matcher's own buffers are not seen, and hold a few words for each character."""
    tracemalloc.start()
    work(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def print_speeds(bert, ours, sentences, pairs, rounds):
    jobs = [
        ("`tokenizer(sentence)`, one by one", one_by_one, sentences, 10),
        ('Batches of 32, padded and truncated, `return_tensors="pt"`', padded_tensors, sentences, 20),
        ("Batches of 1,000, with `word_ids` read for every row", word_ids, sentences, 10),
        ("QA windows with offsets and padding", qa_windows, pairs, 8),
    ]
    print("\n| µs for each example | BERT |" + "".join(f" `{name}` | × BERT |" for name in ours) + " Target |")
    print("|---|--:|" + "--:|--:|" * len(ours) + "--:|")
    passed = True
    for title, work, examples, target in jobs:
        times = [[seconds(work, each, examples) for each in (bert, *ours.values())] for _ in range(rounds)]
        theirs, *own = (min(column) / len(examples) * 1e6 for column in zip(*times, strict=True))
        cells = "".join(f" {spent:.1f} | {theirs / spent:.1f} |" for spent in own)
        print(f"| {title} | {theirs:.1f} |{cells} {target} |")
        passed &= theirs / max(own) >= target
    return passed


def print_growth(tokenizer, sentences, pairs, rounds):
    text = "ｶﾞ" + "".join(sentences)

    def add_tokens(count):
        fresh = type(tokenizer).from_bundled("sce")
        return lambda: [fresh.add_tokens(f"語{number}号") and fresh("今日は") for number in range(count)]

    def windows(size):
        options = {"max_length": 384, "stride": 128, "return_overflowing_tokens": True, "return_offsets_mapping": True}
        return lambda: tokenizer("誰？", text[:size], truncation="only_second", **options)

    jobs = {
        "A batch of 3,000 sentences, padded": (
            3000,
            lambda n: lambda: tokenizer((sentences * 10)[:n], padding="max_length", max_length=64, truncation=True),
        ),
        "`word_ids` of 1,000 pairs": (1000, lambda n: lambda: read_word_ids(tokenizer((pairs * 10)[:n]))),
        "A text of 15,000 characters, with offsets": (
            15_000,
            lambda n: lambda: tokenizer(text[:n], return_offsets_mapping=True),
        ),
        "Windows of that text": (15_000, windows),
        "A pair of such texts, truncated and aligned": (
            15_000,
            lambda n: lambda: tokenizer(text[:n], text[:n], truncation=True, max_length=128).char_to_token(1),
        ),
        "Adding 400 tokens one at a time, with a call after each": (400, add_tokens),
    }
    print(f"\n| `{type(tokenizer).__name__}` | ms | Time at 10× | Memory at 10× |\n|---|--:|--:|--:|")
    passed = True
    for title, (size, prepare) in jobs.items():
        small, large = (min(seconds(prepare(n)) for _ in range(rounds)) for n in (size, 10 * size))
        memory = peak_bytes(prepare(10 * size)) / peak_bytes(prepare(size))
        print(f"| {title} | {small * 1e3:.2f} | {large / small:.1f}× | {memory:.1f}× |")
        passed &= max(large / small, memory) <= MOST_GROWTH
    return passed


def read_word_ids(encoded):
    return [encoded.word_ids(row) for row in range(len(encoded["input_ids"]))]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--vocab", default="swe-32k", help="a bundled vocabulary (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--only", choices=("speed", "growth"), help="print one of the two tables")
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    sentences = read_sentences(arguments.data / "corpus/heldout")[::10]
    pairs = read_pairs(arguments.data / "tasks/jsquad/valid.jsonl")[::4]
    ours = {cls.__name__: cls.from_bundled(arguments.vocab, style="bert") for cls in (SWETokenizer, SWETokenizerFast)}
    print(f"transformers {transformers.__version__}, {BACKEND} matcher; {len(sentences)} sentences, {len(pairs)} pairs")

    passed = []
    if arguments.only != "growth":
        bert = transformers.AutoTokenizer.from_pretrained(BERT)
        passed.append(print_speeds(bert, ours, sentences, pairs, arguments.rounds))
    if arguments.only != "speed":
        passed += [print_growth(tokenizer, sentences, pairs, arguments.rounds) for tokenizer in ours.values()]
    raise SystemExit(not all(passed))


if __name__ == "__main__":
    main()
