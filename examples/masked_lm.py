"""BERT: masked language modelling, then the fill-mask pipeline.

    python examples/masked_lm.py
    python examples/masked_lm.py --model google-bert/bert-base-multilingual-cased --train texts/

The data is a file or folder of text, JSON Lines or Parquet. A text file, or a record's "text", is one document.
"""

from collections.abc import Sequence
from typing import Any

import common
import models
import samples
from transformers import AutoModelForMaskedLM, DataCollatorForLanguageModeling, pipeline

from swe_tokenizer.hf import SWECollator


def stock_collator(tokenizer: Any) -> Any:
    """The collator of transformers, for --own-tokenizer. A batch in which it draws no mask would have a NaN loss."""
    masker = DataCollatorForLanguageModeling(tokenizer)

    def collate(examples: list[Any]) -> Any:
        for _ in range(100):
            if ((batch := masker(examples))["labels"] >= 0).any():
                return batch
        raise ValueError("a whole batch has no token to mask; the model's own tokenizer does not know this text")

    return collate


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    parser = common.make_parser(__doc__, "masked_lm")
    parser.add_argument("--prompt", default="今日は[MASK]です", help="a text with one [MASK] (default: %(default)s)")
    parser.add_argument("--whole-word-mask", action="store_true", help="mask whole words, not single tokens")
    args = common.parse(parser, argv)
    if args.whole_word_mask and args.own_tokenizer:
        parser.error("--whole-word-mask needs an SWE tokenizer, so it cannot go with --own-tokenizer")
    if args.prompt.count("[MASK]") != 1:
        parser.error("--prompt needs exactly one [MASK]")

    sections = common.split(args, lambda path: common.read_sections(path, 4 * args.max_length), samples.documents())
    texts = [section["text"] for section in sections[0]]
    model, tokenizer = models.load(args, AutoModelForMaskedLM, texts, style="bert")
    size = args.max_length - tokenizer.num_special_tokens_to_add()
    train, heldout = (common.cut_passages(each, tokenizer, size) for each in sections)

    options = {"max_length": args.max_length, "split_special_tokens": True}  # a typed [MASK] or [SEP] stays text

    def encode(passage: common.Record) -> common.Record:
        return dict(tokenizer(passage["text"], truncation=True, **options))

    if args.own_tokenizer:
        train_set, collator = list(map(encode, train)), stock_collator(tokenizer)
    else:
        train_set, collator = train, SWECollator(tokenizer, mlm=True, whole_word_mask=args.whole_word_mask, **options)
    result = common.train(args, model, tokenizer, train_set, list(map(encode, heldout)), collator)

    prompt = args.prompt.replace("[MASK]", tokenizer.mask_token)
    result["fills"] = pipeline("fill-mask", model=str(args.output))(prompt)
    for fill in result["fills"]:
        print(f"{fill['score']:.3f}  {fill['sequence']!r}")
    return result


if __name__ == "__main__":
    common.run(main)
