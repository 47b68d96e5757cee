"""BERT: masked language modelling, then the fill-mask pipeline.

    python examples/masked_lm.py
    python examples/masked_lm.py --model google-bert/bert-base-multilingual-cased --train texts/

The data is a file or folder of text, JSON Lines or Parquet. A text file, or a record's "text", is one document.
"""

from collections.abc import Sequence
from typing import Any

import common
import samples
from transformers import AutoModelForMaskedLM, DataCollatorForLanguageModeling, pipeline

from swe_tokenizer import SWETokenizer


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    parser = common.make_parser(__doc__, "masked_lm")
    parser.add_argument("--prompt", default="今日は[MASK]です", help="a text with one [MASK] (default: %(default)s)")
    args = common.parse(parser, argv)
    if args.prompt.count("[MASK]") != 1:
        parser.error("--prompt needs exactly one [MASK]")

    tokenizer, old_tokenizer = common.load_tokenizer(args, SWETokenizer, "bert")
    size = args.max_length - tokenizer.num_special_tokens_to_add()
    splits = common.split(args, lambda path: common.read_passages(path, tokenizer, size), samples.documents())
    model = common.load_model(args, AutoModelForMaskedLM, tokenizer, old_tokenizer)
    # A [MASK] or [SEP] that is typed in a document stays text.
    options = {"truncation": True, "max_length": args.max_length, "split_special_tokens": True}
    train_set, heldout_set = ([tokenizer(record["text"], **options) for record in records] for records in splits)
    masker = DataCollatorForLanguageModeling(tokenizer)

    def collate(examples: list[Any]) -> Any:
        """A small batch may draw no mask, and its loss would be NaN."""
        while ((batch := masker(examples))["labels"] < 0).all():
            pass
        return batch

    result = common.train(args, model, tokenizer, train_set, heldout_set, collate)

    result["fills"] = pipeline("fill-mask", model=str(args.output))(args.prompt)
    for fill in result["fills"]:
        print(f"{fill['score']:.3f}  {fill['sequence']!r}")
    return result


if __name__ == "__main__":
    common.run(main)
