"""Keep, graft or switch: held-out bits per character in Japanese and English, broken samples, and speed of writing.

    python benchmarks/transfer.py TRAIN HELDOUT HELDOUT_ENGLISH

Each is a folder of text files, one per source; docs/vocabularies.md says where ours come from. The choices are:

    host    the model as published
    keep    the host, fine-tuned whole with its own tokenizer
    adapt   `swe-tokenizer adapt`, with its defaults
    rows    a graft and `adapt_embeddings`, which trains only the Japanese rows
    switch  one of our tokenizers and `adapt_embeddings`

All run on one thread, and their budgets are in CPU time. "CPU minutes" also counts what comes before and after the
training, so give `keep` as many minutes as `adapt` took in all. Passages are drawn evenly from the files. The first few
characters of each are context and are not scored, so that no choice pays for guessing the language.
"""

import argparse
import contextlib
import itertools
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # as the command does, but for every choice

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from swe_tokenizer import cli, hf
from swe_tokenizer.adapt import budget, scoring
from swe_tokenizer.corpus.read import read_evenly, read_texts

MODELS = ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M")
CHOICES = ("host", "keep", "adapt", "rows", "switch")
PAGE = 1000  # characters
TRAINING_PASSAGE, TRAINING_CHARACTERS = 1000, 3_000_000  # for keep and switch
PASSAGE = 200  # characters that are scored
BATCH = (2, 128)  # sequences, and tokens in each
WARMUP = 0.1  # of the training time
SAMPLES, SAMPLE_TOKENS = 48, 48
TIMED_CHARACTERS = 300


def passages(folder, length, characters):
    """Random passages of one length, equally many from the first million characters of each file."""
    paths, generator = sorted(folder.iterdir()), random.Random(0)
    found = []
    for path in paths:
        text = ""
        for document in read_texts(path):
            text += document + "\n"
            if len(text) > 1_000_000:
                break
        parts = [text[start : start + length] for start in range(0, len(text) - length + 1, length)]
        generator.shuffle(parts)
        found += parts[: max(characters // length // len(paths), 1)]
    generator.shuffle(found)
    return found


def encode(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False, verbose=False)


def load(name):
    return AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)


def fine_tune(model, tokenizer, texts, rate, minutes):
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


def trained(name, choice, args):
    """Return the model and its tokenizer."""
    if choice == "adapt":
        with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
            folder = (args.output or Path(scratch)) / Path(name).name
            minutes = ["--minutes", str(args.minutes)] if args.minutes else []
            cli.group(["adapt", name, "--text", str(args.train), "-o", str(folder), *minutes], standalone_mode=False)
            return load(folder)
    model, own = load(name)
    if choice == "host":
        return model, own
    if choice == "keep":
        texts = passages(args.train, TRAINING_PASSAGE, TRAINING_CHARACTERS)
        fine_tune(model, own, texts, args.learning_rate, args.minutes)
        return model, own
    if choice == "rows":
        tokenizer, texts = hf.graft_tokenizer(own), read_evenly(args.train)
    else:
        tokenizer = hf.SWETokenizer.from_bundled("swe-lossless-32k")
        texts = passages(args.train, TRAINING_PASSAGE, TRAINING_CHARACTERS)
    return hf.adapt_embeddings(model, own, tokenizer, texts, minutes=args.minutes, device="cpu"), tokenizer


def written(model, tokenizer, prompts):
    """The last token may end inside a character, which the next one would have finished."""
    rows = scoring.sample(model.eval(), tokenizer, prompts, SAMPLE_TOKENS, seed=0, top_k=50)
    return [tokenizer.decode(row, skip_special_tokens=True).rstrip("\ufffd") for row in rows]


def measure(name, choice, japanese, english, args):
    """Return one row of the table."""
    transformers.set_seed(0)
    began = time.process_time()
    with mock.patch.object(budget, "monotonic", time.process_time):  # so that other programs spoil nothing
        model, tokenizer = trained(name, choice, args)
    minutes = (time.process_time() - began) / 60 if choice != "host" else 0

    bits = [hf.bits_per_character(model, tokenizer, texts, context=scoring.CONTEXT) for texts in (japanese, english)]
    per_page = PAGE * sum(len(encode(tokenizer, text)) for text in japanese) / sum(map(len, japanese))
    prompts = [encode(tokenizer, text[:20]) for text in japanese[:SAMPLES]]
    broken = sum("\ufffd" in text for text in written(model, tokenizer, prompts))
    began, characters = time.process_time(), 0
    for prompt in prompts:
        characters += len(written(model, tokenizer, [prompt])[0])
        if characters >= TIMED_CHARACTERS:
            break
    speed = characters / (time.process_time() - began)
    return (
        f"| {name} | {choice} | {minutes:.1f} | {per_page:,.0f} | {bits[0]:.3f} | {bits[1]:.3f} "
        f"| {broken} of {len(prompts)} | {speed:.0f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("train", type=Path, metavar="TRAIN")
    add("heldout", type=Path, metavar="HELDOUT")
    add("english", type=Path, metavar="HELDOUT_ENGLISH")
    add("--models", nargs="+", default=MODELS, help=f"default: {' '.join(MODELS)}")
    add("--choices", nargs="+", choices=CHOICES, default=["host", "adapt"], help="default: host adapt")
    add("--minutes", type=float, help="of training for each row; only adapt has a default, which is the command's")
    add("--learning-rate", type=float, default=1e-4, help="for a model that keeps its tokenizer (default: 1e-4)")
    add("--characters", type=int, default=12_000, help="about how many are scored in each language (default: 12000)")
    add("--output", type=Path, metavar="FOLDER", help="keep what adapt writes in this folder")
    args = parser.parse_args()
    if not args.minutes and not set(args.choices) <= {"host", "adapt"}:
        parser.error("these choices need --minutes")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)

    length = scoring.CONTEXT + PASSAGE
    japanese, english = (passages(folder, length, args.characters) for folder in (args.heldout, args.english))
    print(f"Scored on {len(japanese)} Japanese and {len(english)} English passages of {PASSAGE} characters\n")
    print("| Model | Choice | CPU minutes | Tokens per page | Japanese | English | Broken | Characters a second |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name, choice in itertools.product(args.models, args.choices):
        print(measure(name, choice, japanese, english, args), flush=True)


if __name__ == "__main__":
    main()
