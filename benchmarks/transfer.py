"""Held-out bits per character of distilgpt2 after the same CPU time, from its own tokenizer and from ours.

    python benchmarks/transfer.py TRAIN HELDOUT

TRAIN and HELDOUT are folders of text files, one per source; docs/vocabularies.md says where ours come from.
The time includes the transfer and the adaptation. It is CPU time, so other programs do not spoil the comparison.
"""

import argparse
import itertools
import math
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from swe_tokenizer import SWEEncoder, hf
from swe_tokenizer.corpus import read_texts

MODEL = "distilbert/distilgpt2"
STARTS = ("own", "adapted", "transferred", "random")
PASSAGE = 100  # characters
MAX_CHARACTERS = 1_000_000  # read from each file
TRAINING_PASSAGES = 1000  # from each file
HELDOUT_PASSAGES = 30  # from each file
BATCH = (4, 128)  # sequences, and tokens in each
WARMUP = 0.1  # of the training time


def sample_passages(folder: Path, per_file: int) -> list[str]:
    """Only passages that swe-32k decodes unchanged: a vocabulary that loses text must not win bits by it."""
    encoder, generator = SWEEncoder.bundled("swe-32k"), random.Random(0)
    sample: list[str] = []
    for path in sorted(folder.iterdir()):
        text = ""
        for document in read_texts(path):
            text += document + "\n"
            if len(text) > MAX_CHARACTERS:
                break
        passages = [text[start : start + PASSAGE] for start in range(0, len(text) - PASSAGE + 1, PASSAGE)]
        generator.shuffle(passages)
        unchanged = (passage for passage in passages if encoder.decode(encoder.encode(passage)) == passage)
        sample += itertools.islice(unchanged, per_file)
    generator.shuffle(sample)
    return sample


def switch(model: Any, own: Any, start: str, passages: list[str], args: argparse.Namespace) -> Any:
    """Prepare the model as `start` says, and return the tokenizer that it now goes with."""
    if start == "own":
        return own
    ours = hf.SWETokenizer.from_bundled(args.vocab)
    if start == "adapted":
        hf.adapt_embeddings(model, own, ours, passages, steps=args.adapt_steps, bf16=args.bf16, progress=False)
    else:
        hf.transfer_embeddings(model, own, ours)
    if start == "random":
        torch.nn.init.normal_(model.get_input_embeddings().weight, std=model.config.initializer_range)
    return ours


def encode(tokenizer: Any, passage: str) -> list[int]:
    """An end token comes first, so that every token of the passage is predicted."""
    return [tokenizer.eos_token_id, *tokenizer.encode(passage, add_special_tokens=False)]


def batches(tokenizer: Any, passages: list[str]) -> Iterator[torch.Tensor]:
    ids = (id_ for passage in itertools.cycle(passages) for id_ in encode(tokenizer, passage))
    while True:
        yield torch.tensor(list(itertools.islice(ids, math.prod(BATCH)))).reshape(BATCH)


def fine_tune(model: Any, data: Iterator[torch.Tensor], rate: float, seconds: float, *, bf16: bool) -> int:
    """Train for so many CPU seconds, with a learning rate that rises and then falls to zero. Return the steps."""
    optimizer = torch.optim.AdamW(model.train().parameters(), weight_decay=0.0, fused=True)
    began, steps = time.process_time(), 0
    while (spent := (time.process_time() - began) / seconds) < 1:
        optimizer.param_groups[0]["lr"] = rate * min(spent / WARMUP, (1 - spent) / (1 - WARMUP))
        ids = next(data)
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            loss = model(ids, labels=ids).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        steps += 1
    return steps


@torch.no_grad()
def bits_per_character(model: Any, tokenizer: Any, passages: list[str], *, bf16: bool) -> float:
    model.eval()
    nats = 0.0
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        for passage in passages:
            ids = torch.tensor(encode(tokenizer, passage))
            logits = model(ids[None]).logits[0].float()
            nats += torch.nn.functional.cross_entropy(logits[:-1], ids[1:], reduction="sum").item()
    return nats / math.log(2) / sum(map(len, passages))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("train", type=Path, metavar="TRAIN")
    add("heldout", type=Path, metavar="HELDOUT")
    add("--vocab", default="swe-lossless-32k", help="default: %(default)s")
    add("--starts", nargs="+", choices=STARTS, default=STARTS[:2], help="default: own adapted")
    add("--learning-rates", nargs="+", type=float, default=[1.5e-4, 5e-4], help="default: 1.5e-4 5e-4")
    add("--minutes", type=float, default=4, help="CPU minutes for each row (default: 4)")
    add("--adapt-steps", type=int, default=30, help="default: 30")
    add("--bf16", action="store_true", help="quicker on processors that have bfloat16")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()

    train = sample_passages(args.train, TRAINING_PASSAGES)
    heldout = sample_passages(args.heldout, HELDOUT_PASSAGES)
    characters = sum(map(len, heldout))
    print(f"{MODEL}, {args.vocab}, {args.minutes:g} CPU minutes a row, {characters:,} held-out characters\n")
    print("| Start | Learning rate | Seconds to switch | Steps | Tokens per character | Bits per character |")
    print("|---|--:|--:|--:|--:|--:|")
    for start, rate in itertools.product(args.starts, args.learning_rates):
        transformers.set_seed(0)
        model, own = AutoModelForCausalLM.from_pretrained(MODEL), AutoTokenizer.from_pretrained(MODEL)
        began = time.process_time()
        tokenizer = switch(model, own, start, train, args)
        switching = time.process_time() - began
        if switching >= args.minutes * 60:
            raise SystemExit("The switch took all the time; raise --minutes or lower --adapt-steps")
        steps = fine_tune(model, batches(tokenizer, train), rate, args.minutes * 60 - switching, bf16=args.bf16)
        tokens = sum(len(encode(tokenizer, passage)) - 1 for passage in heldout)
        bits = bits_per_character(model, tokenizer, heldout, bf16=args.bf16)
        print(
            f"| {start} | {rate:g} | {switching:.0f} | {steps} | {tokens / characters:.2f} | {bits:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
