"""Keep, graft or switch: held-out bits per character in Japanese and English, before and after equal training.

    python benchmarks/transfer.py TRAIN HELDOUT HELDOUT_ENGLISH

Each is a folder of text files, one per source; docs/vocabularies.md says where ours come from.

Every choice gets the same three million characters of Japanese and the same CPU time on one thread, its setup included.
A model that keeps its tokenizer is fine-tuned whole. A grafted or switched one spends the time in `adapt_embeddings`.
"Before" is the model as published, or straight after `transfer_embeddings`.

Passages are drawn evenly from the files. The first few characters of each are context and are not scored, so that no
choice pays for guessing the language.
"""

import argparse
import copy
import itertools
import math
import random
import time
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from swe_tokenizer import hf
from swe_tokenizer.adapt import budget
from swe_tokenizer.adapt.texts import MAX_CHARACTERS
from swe_tokenizer.corpus import read_texts

MODELS = ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M")
CHOICES = ("keep", "graft", "switch")
PAGE = 1000  # characters
TRAINING_PASSAGE = 1000  # characters
PASSAGE, CONTEXT = 200, 10  # characters that are scored, and that come before them
BATCH = (2, 128)  # sequences, and tokens in each
WARMUP = 0.1  # of the training time

Passage = tuple[str, str]  # the context, and the text that is scored


def sample(folder: Path, length: int, characters: int) -> list[str]:
    """Random passages of one length, equally many from the first million characters of each file."""
    paths, generator = sorted(folder.iterdir()), random.Random(0)
    found: list[str] = []
    for path in paths:
        text = ""
        for document in read_texts(path):
            text += document + "\n"
            if len(text) > 1_000_000:
                break
        passages = [text[start : start + length] for start in range(0, len(text) - length + 1, length)]
        generator.shuffle(passages)
        found += passages[: max(characters // length // len(paths), 1)]
    generator.shuffle(found)
    return found


def heldout(folder: Path, characters: int) -> list[Passage]:
    passages = []
    for text in sample(folder, CONTEXT + PASSAGE, characters):
        end = text.index(" ", CONTEXT) if " " in text[CONTEXT : 3 * CONTEXT] else CONTEXT  # not inside an English word
        passages.append((text[:end], text[end:]))
    return passages


def encode(tokenizer: Any, text: str) -> list[int]:
    return tokenizer.encode(text, add_special_tokens=False, verbose=False)


@torch.no_grad()
def bits_per_character(model: Any, tokenizer: Any, passages: list[Passage]) -> float:
    model.eval()
    nats = 0.0
    for context, text in passages:
        scored = encode(tokenizer, text)
        ids = torch.tensor(encode(tokenizer, context) + scored)
        logits = model(ids[None, :-1]).logits[0, -len(scored) :]
        nats += torch.nn.functional.cross_entropy(logits, ids[-len(scored) :], reduction="sum").item()
    return nats / math.log(2) / sum(len(text) for _, text in passages)


def fine_tune(model: Any, tokenizer: Any, texts: list[str], rate: float, minutes: float) -> None:
    """Train every parameter with AdamW, at a learning rate that rises and then falls to zero."""
    began = time.process_time()
    optimizer = torch.optim.AdamW(model.train().parameters(), weight_decay=0.0, fused=True)
    rows, length = BATCH
    sequences = (ids[:length] for text in itertools.cycle(texts) if len(ids := encode(tokenizer, text)) >= length)
    while (spent := (time.process_time() - began) / (60 * minutes)) < 1:
        optimizer.param_groups[0]["lr"] = rate * min(0.1 + spent / WARMUP, (1 - spent) / (1 - WARMUP), 1)
        batch = torch.tensor(list(itertools.islice(sequences, rows)))
        model(batch, labels=batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()


def measure(
    name: str, choice: str, texts: list[str], japanese: list[Passage], english: list[Passage], args: Any
) -> str:
    """Return one row of the table."""
    transformers.set_seed(0)
    model, own = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)
    if choice == "keep":
        tokenizer, untrained = own, model
    else:
        tokenizer = (
            hf.graft_tokenizer(own, args.vocab) if choice == "graft" else hf.SWETokenizer.from_bundled(args.vocab)
        )
        untrained = hf.transfer_embeddings(copy.deepcopy(model), own, tokenizer)
    before = [bits_per_character(untrained, tokenizer, passages) for passages in (japanese, english)]

    if choice == "keep":
        fine_tune(model, own, texts, args.learning_rate, args.minutes)
    else:
        with mock.patch.object(budget, "monotonic", time.process_time):  # so that other programs spoil nothing
            hf.adapt_embeddings(model, own, tokenizer, texts, minutes=args.minutes, device="cpu", progress=False)
    after = [bits_per_character(model, tokenizer, passages) for passages in (japanese, english)]

    tokens = sum(len(encode(tokenizer, text)) for _, text in japanese)
    per_page = PAGE * tokens / sum(len(text) for _, text in japanese)
    return (
        f"| {name} | {choice} | {per_page:,.0f} | {before[0]:.2f} | {after[0]:.2f} | {before[1]:.3f} | {after[1]:.3f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("train", type=Path, metavar="TRAIN")
    add("heldout", type=Path, metavar="HELDOUT")
    add("english", type=Path, metavar="HELDOUT_ENGLISH")
    add("--models", nargs="+", default=MODELS, help=f"default: {' '.join(MODELS)}")
    add("--choices", nargs="+", choices=CHOICES, default=CHOICES, help="default: all")
    add("--vocab", default="swe-lossless-32k", help="a bundled lossless vocabulary (default: %(default)s)")
    add("--minutes", type=float, default=2, help="CPU minutes of training for each row (default: 2)")
    add("--learning-rate", type=float, default=1e-4, help="for a model that keeps its tokenizer (default: 1e-4)")
    add("--characters", type=int, default=6000, help="about how many are scored in each language (default: 6000)")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)

    texts = sample(args.train, TRAINING_PASSAGE, MAX_CHARACTERS)
    japanese, english = heldout(args.heldout, args.characters), heldout(args.english, args.characters)
    counts = [sum(len(text) for _, text in passages) for passages in (japanese, english)]
    print(
        f"{args.minutes:g} CPU minutes a row; scored on {counts[0]:,} Japanese and {counts[1]:,} English characters\n"
    )
    print("| Model | Choice | Tokens per page | Japanese before | Japanese after | English before | English after |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, choice in itertools.product(args.models, args.choices):
        print(measure(name, choice, texts, japanese, english, args), flush=True)


if __name__ == "__main__":
    main()
