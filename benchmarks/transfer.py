"""Held-out loss with transferred embeddings against random ones, before and after the same short fine-tune.

    python benchmarks/transfer.py gpt2 TRAIN HELDOUT
    python benchmarks/transfer.py bert TRAIN HELDOUT

TRAIN and HELDOUT are folders of text files, one per source; docs/vocabularies.md says where ours come from.
"""

import argparse
import itertools
import math
import random
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer, Trainer, TrainingArguments

from swe_tokenizer.corpus import read_texts
from swe_tokenizer.hf import SWETokenizer, transfer_embeddings

PASSAGE = 100  # characters
BLOCK = 64  # tokens in a training sequence
MAX_CHARACTERS = 1_000_000  # read from each file


class Recipe(NamedTuple):
    model: str
    auto_class: Any
    starts: tuple[str, ...]
    steps: int
    batch_size: int
    learning_rate: float
    heldout_passages: int  # from each file


RECIPES = {
    "gpt2": Recipe(
        "distilbert/distilgpt2", AutoModelForCausalLM, ("transferred", "random", "original"), 240, 4, 5e-4, 30
    ),
    "bert": Recipe(
        "google-bert/bert-base-multilingual-cased", AutoModelForMaskedLM, ("transferred", "random"), 100, 8, 1e-4, 50
    ),
}


def sample_passages(folder: Path, per_file: int, tokenizer: SWETokenizer) -> list[str]:
    """Only passages that decode unchanged: a tokenizer that loses text must not win bits per character by it."""
    generator, sample = random.Random(0), []
    for path in sorted(folder.iterdir()):
        text = ""
        for document in read_texts(path):
            text += document + "\n"
            if len(text) > MAX_CHARACTERS:
                break
        passages = [text[start : start + PASSAGE] for start in range(0, len(text) - PASSAGE + 1, PASSAGE)]
        generator.shuffle(passages)
        encoder = tokenizer.swe_encoder
        sample += itertools.islice(
            (each for each in passages if encoder.decode(encoder.encode(each)) == each), per_file
        )
    generator.shuffle(sample)
    return sample


def load(recipe: Recipe, start: str, ours: SWETokenizer) -> tuple[Any, Any]:
    model, original = recipe.auto_class.from_pretrained(recipe.model), AutoTokenizer.from_pretrained(recipe.model)
    if start == "original":
        return model, original
    transfer_embeddings(model, original, ours)
    if start == "random":  # as the architecture initialises them; both models tie their heads
        torch.nn.init.normal_(model.get_input_embeddings().weight, std=model.config.initializer_range)
        if (bias := model.get_output_embeddings().bias) is not None:
            torch.nn.init.zeros_(bias)
    return model, ours


def masked(ids: list[int], tokenizer: Any, generator: random.Random) -> dict[str, list[int]]:
    """Hide 15% of the tokens behind [MASK]: the same ones for every model."""
    hidden = set(generator.sample(range(len(ids)), round(0.15 * len(ids))))
    inputs = [tokenizer.mask_token_id if at in hidden else id_ for at, id_ in enumerate(ids)]
    labels = [id_ if at in hidden else -100 for at, id_ in enumerate(ids)]
    return {"input_ids": [tokenizer.cls_token_id, *inputs, tokenizer.sep_token_id], "labels": [-100, *labels, -100]}


def make_examples(style: str, tokenizer: Any, passages: list[str], block: int | None) -> list[dict[str, list[int]]]:
    """One example per passage, or the passages joined and cut into blocks."""
    rows = tokenizer(passages, add_special_tokens=False)["input_ids"]
    if style == "gpt2":  # an end token comes first, so that every token of the passage is predicted
        rows = [[tokenizer.eos_token_id, *row] for row in rows]
    if block:
        stream = list(itertools.chain.from_iterable(rows))
        rows = [stream[start : start + block] for start in range(0, len(stream) - block + 1, block)]
    generator = random.Random(0)
    return [masked(row, tokenizer, generator) if style == "bert" else {"input_ids": row, "labels": row} for row in rows]


@torch.no_grad()
def total_loss(model: Any, style: str, examples: list[dict[str, list[int]]], bf16: bool) -> tuple[float, int]:
    """The summed loss in nats, and how many tokens were predicted."""
    model.eval()
    total, count = 0.0, 0
    with torch.autocast(model.device.type, torch.bfloat16, enabled=bf16):
        for example in examples:
            logits = model(torch.tensor([example["input_ids"]], device=model.device)).logits[0].float()
            labels = torch.tensor(example["labels"], device=model.device)
            if style == "gpt2":
                logits, labels = logits[:-1], labels[1:]
            total += torch.nn.functional.cross_entropy(logits, labels, reduction="sum").item()
            count += int((labels >= 0).sum())
    return total, count


def fine_tune(model: Any, recipe: Recipe, examples: list[dict[str, list[int]]], bf16: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder,
            max_steps=recipe.steps,
            per_device_train_batch_size=recipe.batch_size,
            learning_rate=recipe.learning_rate,
            warmup_steps=recipe.steps // 10,
            bf16=bf16,
            use_cpu=not torch.cuda.is_available(),
            save_strategy="no",
            report_to="none",
        )
        trainer = Trainer(model, settings, train_dataset=examples)
        trainer.remove_callback(transformers.ProgressCallback)
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("style", choices=RECIPES)
    parser.add_argument("train", type=Path, metavar="TRAIN")
    parser.add_argument("heldout", type=Path, metavar="HELDOUT")
    parser.add_argument("--steps", type=int, help="default: 240 for gpt2, 100 for bert")
    parser.add_argument("--bf16", action="store_true", help="quicker on processors that have bfloat16")
    arguments = parser.parse_args()
    style, bf16 = arguments.style, arguments.bf16
    recipe = RECIPES[style]._replace(steps=arguments.steps or RECIPES[style].steps)
    transformers.logging.set_verbosity_error()

    ours = SWETokenizer.from_bundled(style=style)
    needed = 2 * recipe.steps * recipe.batch_size
    train = sample_passages(arguments.train, -(-needed // len(list(arguments.train.iterdir()))), ours)
    heldout = sample_passages(arguments.heldout, recipe.heldout_passages, ours)
    characters = sum(map(len, heldout))
    print(f"{recipe.model}, transformers {transformers.__version__}, swe-32k {ours.swe_encoder.checksum[:12]}")
    print(f"{recipe.steps} steps of {recipe.batch_size} x {BLOCK} tokens; {characters:,} held-out characters\n")
    columns = ["Embeddings", "Loss before", "Loss after"]
    columns += ["Bits/character before", "Bits/character after", "Tokens/character"] if style == "gpt2" else []
    print(f"| {' | '.join(columns)} | CPU minutes |\n|---{'|--:' * len(columns)}|")
    for start in recipe.starts:
        began = time.process_time()
        transformers.set_seed(0)
        model, tokenizer = load(recipe, start, ours)
        test = make_examples(style, tokenizer, heldout, None)
        before, count = total_loss(model, style, test, bf16)
        fine_tune(model, recipe, make_examples(style, tokenizer, train, BLOCK), bf16)
        after, _ = total_loss(model, style, test, bf16)
        cells = [before / count, after / count]
        if style == "gpt2":
            cells += [before / math.log(2) / characters, after / math.log(2) / characters, count / characters]
        minutes = (time.process_time() - began) / 60
        print(f"| {start} | {' | '.join(f'{cell:.2f}' for cell in cells)} | {minutes:.1f} |", flush=True)


if __name__ == "__main__":
    main()
