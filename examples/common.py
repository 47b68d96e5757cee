"""What the examples share: options, reading data, and the Trainer."""

import argparse
import importlib.util
import itertools
import json
import math
import random
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

if missing := [name for name in ("torch", "accelerate") if not importlib.util.find_spec(name)]:
    sys.exit(f"Error: training needs {' and '.join(missing)}: pip install 'swe-tokenizer[finetune]'")

import torch
import transformers
from transformers import Trainer, TrainerCallback, TrainingArguments
from transformers.trainer_utils import get_last_checkpoint

from swe_tokenizer.basics.checks import is_url
from swe_tokenizer.corpus import read_texts
from swe_tokenizer.hf import SWETokenizer, SWETokenizerFast

Record = dict[str, Any]

TINY_STEPS = 150
LOSS_SAMPLE = 200  # held-out examples


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return int(text)


def above_zero(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def make_parser(description: str | None, name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--model", help="a model's name or folder (default: a tiny new model)")
    add("--vocab", help="a vocabulary's name, file or folder, or 'borrowed' to make one from the model's own pieces")
    add("--own-tokenizer", action="store_true", help="keep the model's own tokenizer, to compare with")
    add("--adapt-steps", type=positive, metavar="N", help="first adapt the model to the vocabulary for N steps")
    add("--adapt-minutes", type=above_zero, metavar="M", help="or for M minutes")
    add("--adapt-text", type=Path, nargs="+", default=[], help="more text to adapt and borrow on, beside --train")
    add("--train", type=Path, help="training data (default: built-in samples)")
    add("--eval", type=Path, help="held-out data (default: a share of the training data)")
    add("--eval-share", type=float, default=0.1, help="that share (default: 0.1)")
    add("--output", type=Path, default=Path("output", name), help="where to save (default: %(default)s)")
    add("--resume", action="store_true", help="go on from the last checkpoint in --output")
    add("--epochs", type=above_zero, help=f"default: 1, or {TINY_STEPS} steps for the tiny model")
    add("--steps", type=positive, help="instead of --epochs")
    add("--save-steps", type=positive, default=500, help="steps between checkpoints (default: 500)")
    add("--batch-size", type=positive, default=16, help="default: 16")
    add("--learning-rate", type=above_zero, help="default: 5e-5, or 3e-3 for the tiny model")
    add("--max-length", type=positive, help="tokens in a sequence (default: 128, or 48 for the tiny model)")
    add("--freeze", type=positive, metavar="N", help="leave the embeddings and the lowest N layers untrained")
    add("--bf16", action="store_true", help="quicker on processors that have bfloat16")
    add("--seed", type=int, default=0)
    return parser


def parse(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    args = parser.parse_args(argv)
    args.learning_rate = args.learning_rate or (5e-5 if args.model else 3e-3)
    args.max_length = args.max_length or (128 if args.model else 48)
    args.steps = args.steps or (-1 if args.model or args.epochs else TINY_STEPS)
    args.adapt = args.adapt_steps is not None or args.adapt_minutes is not None
    if not args.model and (args.own_tokenizer or args.adapt or args.vocab == "borrowed"):
        parser.error("--own-tokenizer, --vocab borrowed and adapting are for a pretrained model; name one with --model")
    if args.own_tokenizer and (args.vocab or args.adapt):
        parser.error("--own-tokenizer changes no embeddings, so it cannot go with --vocab or adapting")
    if args.adapt_text and not (args.adapt or args.vocab == "borrowed"):
        parser.error("--adapt-text needs --adapt-steps, --adapt-minutes or --vocab borrowed")
    if args.max_length < 16:
        parser.error("--max-length must be at least 16")
    if not 0 < args.eval_share < 1:
        parser.error("--eval-share must lie between 0 and 1")
    if is_url(args.output):
        parser.error("--output must be a local folder; copy it to the store afterwards")
    if args.resume and not (args.output.is_dir() and get_last_checkpoint(args.output)):
        parser.error(f"{args.output} has no checkpoint; leave out --resume to start afresh")
    if not args.resume and args.output.exists() and (args.output.is_file() or any(args.output.iterdir())):
        parser.error(f"{args.output} is in use; pass --resume to go on, or choose another --output")
    transformers.set_seed(args.seed)
    return args


def run(main: Callable[[], object]) -> None:
    try:
        main()
    except (FloatingPointError, OSError, ValueError) as error:
        sys.exit(f"Error: {error}")


def read_records(path: Path, check: Callable[[Record], None]) -> list[Record]:
    """Read UTF-8 JSON Lines. `check` raises for a record that the example cannot use."""
    records = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if text := line.decode("utf-8-sig").strip():
                    records.append(json.loads(text))
                    check(records[-1])
            except (KeyError, TypeError, ValueError) as error:
                cause = f"no field {error}" if isinstance(error, KeyError) else error
                raise ValueError(f"{path}, line {number}: {cause}; --help shows the format, in UTF-8") from None
    return records


def check_texts(*values: object) -> None:
    for value in values:
        if not isinstance(value, str) or not value:
            raise TypeError(f"expected some text, not {value!r:.60}")


def read_sections(path: Path, size: int) -> list[Record]:
    """Cut each document into sections of `size` characters, so that the same ones are held out for any tokenizer."""
    return [
        {"text": text[start : start + size], "is_last": start + size >= len(text)}
        for text in read_texts(path)
        for start in range(0, len(text), size)
    ]


def cut_passages(sections: list[Record], tokenizer: Any, size: int) -> list[Record]:
    """Cut each section into passages of about `size` tokens, at characters where a token starts."""
    passages = []
    for section in sections:
        text = section["text"]
        spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
        cuts = sorted({0, *(start for start, _ in spans[size::size]), len(text)})
        for start, end in itertools.pairwise(cuts):
            passages.append({"text": text[start:end], "is_last": section["is_last"] and end == len(text)})
    return passages


def split(args: argparse.Namespace, read: Callable[[Path], list[Record]], samples: list[Record]) -> tuple[Any, Any]:
    """Return the training and the held-out records."""
    train = read(args.train) if args.train else list(samples)
    if args.eval:
        heldout = read(args.eval)
    else:
        random.Random(0).shuffle(train)
        count = max(1, round(len(train) * args.eval_share))
        train, heldout = train[count:], train[:count]
    if not train or not heldout:
        raise ValueError(f"{args.eval if train else args.train}: too little data to train on some and measure on some")
    return train, heldout


class StopAtNaN(TrainerCallback):
    """Ends a run before it saves weights that are not numbers."""

    def on_step_end(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        if control.should_save and not all(weights.isfinite().all() for weights in model.parameters()):
            raise ValueError("training diverged, so the model was not saved; check the labels and --learning-rate")


def train(
    args: argparse.Namespace,
    model: Any,
    tokenizer: Any,
    train_set: Any,
    heldout_set: list[Record],
    collator: Any = None,
    *,
    group_by_length: bool = False,
) -> dict[str, Any]:
    """Train, report the held-out loss before and after, and save the model with a portable tokenizer."""
    grouping: dict[str, Any] = {}
    if group_by_length:  # less padding; transformers 5 renamed the option
        is_old = hasattr(TrainingArguments, "group_by_length")
        grouping = {"group_by_length": True} if is_old else {"train_sampling_strategy": "group_by_length"}
    settings = TrainingArguments(
        str(args.output),
        num_train_epochs=args.epochs or 1,
        max_steps=args.steps,
        per_device_train_batch_size=args.batch_size,
        learning_rate=args.learning_rate,
        warmup_steps=10,
        logging_steps=50,
        save_steps=args.save_steps,
        save_total_limit=2,
        bf16=args.bf16,
        use_cpu=not (torch.cuda.is_available() or torch.backends.mps.is_available()),
        seed=args.seed,
        report_to="none",
        remove_unused_columns=False,  # SWECollator reads the text
        **grouping,
    )
    sample = random.Random(0).sample(heldout_set, min(len(heldout_set), LOSS_SAMPLE))
    sample.sort(key=lambda example: len(example["input_ids"]))  # less padding
    trainer = Trainer(
        model,
        settings,
        data_collator=collator,
        train_dataset=train_set,
        eval_dataset=sample,
        processing_class=tokenizer,
        callbacks=[StopAtNaN()],
    )

    def heldout_loss() -> float:
        transformers.set_seed(args.seed)  # the same masks both times
        return trainer.evaluate()["eval_loss"]

    before = heldout_loss()
    trainer.train(resume_from_checkpoint=args.resume)
    after = heldout_loss()
    trainer.save_model()
    if isinstance(tokenizer, SWETokenizer | SWETokenizerFast):
        tokenizer.save_pretrained(args.output, portable=True)
    print(f"Held-out loss: {before:.3f} before, {after:.3f} after. Saved in {args.output}")
    return {"trainer": trainer, "loss_before": before, "loss_after": after}
