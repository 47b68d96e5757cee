"""What the examples share: options, reading data, pairing a model with the tokenizer, and the Trainer."""

import argparse
import importlib.util
import itertools
import json
import random
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

if missing := [name for name in ("torch", "accelerate") if not importlib.util.find_spec(name)]:
    sys.exit(f"Error: training needs {' and '.join(missing)}: pip install 'swe-tokenizer[finetune]'")

import torch
import transformers
from transformers import AutoTokenizer, BertConfig, GPT2Config, Trainer, TrainingArguments
from transformers.trainer_utils import get_last_checkpoint

from swe_tokenizer.corpus import read_texts
from swe_tokenizer.hf import SWETokenizer, SWETokenizerFast, transfer_embeddings
from swe_tokenizer.saved import locate

Record = dict[str, Any]

TINY_STEPS = 150
LOSS_SAMPLE = 200  # held-out examples


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return int(text)


def make_parser(description: str | None, name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--model", help="a model's name or folder (default: a tiny new model)")
    add("--vocab", help="a vocabulary's name, file or folder (default: the model's if it is SWE, else swe-32k)")
    add("--own-tokenizer", action="store_true", help="keep the model's own tokenizer, to compare with")
    add("--train", type=Path, help="training data (default: built-in samples)")
    add("--eval", type=Path, help="held-out data (default: a share of the training data)")
    add("--eval-share", type=float, default=0.1, help="that share (default: 0.1)")
    add("--output", type=Path, default=Path("output", name), help="where to save (default: %(default)s)")
    add("--resume", action="store_true", help="go on from the last checkpoint in --output")
    add("--epochs", type=float, help=f"default: 1, or {TINY_STEPS} steps for the tiny model")
    add("--steps", type=positive, help="instead of --epochs")
    add("--save-steps", type=positive, default=500, help="steps between checkpoints (default: 500)")
    add("--batch-size", type=positive, default=16, help="default: 16")
    add("--learning-rate", type=float, help="default: 5e-5, or 3e-3 for the tiny model")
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
    if args.max_length < 16:
        parser.error("--max-length must be at least 16")
    if not 0 < args.eval_share < 1:
        parser.error("--eval-share must lie between 0 and 1")
    if args.resume and not (args.output.is_dir() and get_last_checkpoint(args.output)):
        parser.error(f"{args.output} has no checkpoint; leave out --resume to start afresh")
    if not args.resume and args.output.exists() and (args.output.is_file() or any(args.output.iterdir())):
        parser.error(f"{args.output} is in use; pass --resume to go on, or choose another --output")
    transformers.set_seed(args.seed)
    return args


def run(main: Callable[[], object]) -> None:
    try:
        main()
    except (OSError, ValueError) as error:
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


def read_passages(path: Path, tokenizer: Any, size: int) -> list[Record]:
    """Cut each document into passages of about `size` tokens, at characters where a token starts."""
    passages = []
    for text in read_texts(path):
        _, spans = tokenizer.swe_encoder.encode_with_offsets(text)
        cuts = sorted({0, *(start for start, _ in spans[::size]), len(text)})
        passages += [{"text": text[a:b], "is_last": b == len(text)} for a, b in itertools.pairwise(cuts)]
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


def load_tokenizer(args: argparse.Namespace, cls: Any, style: str) -> tuple[Any, Any]:
    """Return our tokenizer, and the model's old one if its embeddings must be transferred."""
    old = AutoTokenizer.from_pretrained(args.model) if args.model else None
    if args.own_tokenizer:
        return old, None
    is_swe = old is not None and (
        isinstance(old, SWETokenizer | SWETokenizerFast)
        or "swe_format" in old.init_kwargs  # a portable folder
        or type(old).__name__ == "GPTNeoXJapaneseTokenizer"
    )
    if is_swe and not args.vocab:
        return cls.from_pretrained(args.model, style=style), None
    vocab = args.vocab or ("swe-32k" if args.model else "swe-8k")
    vocab_file, emoji_file = locate(vocab)
    if vocab_file.parent == Path(vocab):  # a saved folder has settings and added tokens of its own
        return cls.from_pretrained(vocab, style=style), old
    return cls(vocab_file, emoji_file, style=style), old


def head(labels: list[str]) -> dict[str, Any]:
    return {"id2label": dict(enumerate(labels)), "label2id": {label: id_ for id_, label in enumerate(labels)}}


def load_model(args: argparse.Namespace, auto_class: Any, tokenizer: Any, old_tokenizer: Any, **settings: Any) -> Any:
    """Return a model that fits `tokenizer`. `settings` go to its config."""
    if args.model:
        # A head for another number of labels is made anew.
        model = auto_class.from_pretrained(args.model, ignore_mismatched_sizes="id2label" in settings, **settings)
        if old_tokenizer is not None:
            transfer_embeddings(model, old_tokenizer, tokenizer)
    else:
        settings |= {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos", "pad")}
        settings |= {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": len(tokenizer)}
        config = GPT2Config(**settings) if tokenizer.style == "gpt2" else BertConfig(intermediate_size=128, **settings)
        model = auto_class.from_config(config)
    if (rows := model.get_input_embeddings().num_embeddings) < len(tokenizer):
        raise ValueError(
            f"{args.model} has {rows:,} embeddings, but its tokenizer has {len(tokenizer):,} ids; restore the one "
            "it was trained with, or for added tokens, call model.resize_token_embeddings(len(tokenizer)) and save it"
        )
    if getattr(model.config, "type_vocab_size", 0) < 2:  # only BERT and a few others tell the two texts apart by id
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    # RoBERTa and its kin keep their first positions for padding.
    positions = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    reserved = 0 if getattr(positions, "padding_idx", None) is None else 2
    tokenizer.model_max_length = model.config.max_position_embeddings - reserved
    if args.max_length > tokenizer.model_max_length:
        raise ValueError(f"the model takes at most {tokenizer.model_max_length} tokens; lower --max-length")
    if args.freeze:
        freeze(model, args.freeze)
    return model


def freeze(model: Any, count: int) -> None:
    layers = next(module for module in model.base_model.modules() if isinstance(module, torch.nn.ModuleList))
    embeddings = [module for name, module in model.base_model.named_children() if name in ("embeddings", "wpe")]
    for module in (model.get_input_embeddings(), *embeddings, *layers[:count]):
        module.requires_grad_(False)


def train(
    args: argparse.Namespace,
    model: Any,
    tokenizer: Any,
    train_set: Any,
    heldout_set: list[Record],
    collator: Any = None,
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
    )

    def heldout_loss() -> float:
        transformers.set_seed(args.seed)  # the same masks both times
        return trainer.evaluate()["eval_loss"]

    before = heldout_loss()
    trainer.train(resume_from_checkpoint=args.resume)
    after = heldout_loss()
    trainer.save_model()
    if not args.own_tokenizer:
        tokenizer.save_pretrained(args.output, portable=True)
    print(f"Held-out loss: {before:.3f} before, {after:.3f} after. Saved in {args.output}")
    return {"trainer": trainer, "loss_before": before, "loss_after": after}
