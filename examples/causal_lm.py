"""GPT-2: causal language modelling with subword dropout, then streamed generation.

    python examples/causal_lm.py
    python examples/causal_lm.py --model distilbert/distilgpt2 --train texts/ --learning-rate 5e-4

The data is a file or folder of text, JSON Lines or Parquet. A text file, or a record's "text", is one document.
"""

from collections.abc import Sequence
from typing import Any

import common
import samples
from transformers import AutoModelForCausalLM, AutoTokenizer, DataCollatorForSeq2Seq, TextStreamer

from swe_tokenizer import SWETokenizer


class Passages(Sequence[common.Record]):
    """Encodes a passage each time it is read, so that with dropout every epoch splits it differently."""

    def __init__(self, records: list[common.Record], tokenizer: SWETokenizer, max_length: int, dropout: float) -> None:
        self.records, self.tokenizer, self.max_length, self.dropout = records, tokenizer, max_length, dropout

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        record = self.records[index]
        ids = self.tokenizer.encode(record["text"], add_special_tokens=False, dropout=self.dropout)
        ids = (ids + [self.tokenizer.eos_token_id] * record["is_last"])[: self.max_length]
        return {"input_ids": ids, "labels": ids}


def generate(model: Any, tokenizer: Any, prompt: str, stop_strings: list[str] | None = None) -> list[int]:
    """Print the text as it is made, up to the end token or a stop string, and return the new ids."""
    inputs = tokenizer(prompt, return_tensors="pt").to(model.device)
    output = model.generate(
        **inputs,
        max_new_tokens=40,
        do_sample=False,
        streamer=TextStreamer(tokenizer, skip_special_tokens=True),
        stop_strings=stop_strings,
        tokenizer=tokenizer,
    )
    return output[0, inputs["input_ids"].shape[1] :].tolist()


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    parser = common.make_parser(__doc__, "causal_lm")
    parser.add_argument("--dropout", type=float, default=0.1, help="subword dropout in training (default: 0.1)")
    parser.add_argument("--prompt", default="今日は雨です。東京", help="default: %(default)s")
    parser.add_argument("--stop", action="append", help="a stop string; repeat for more (default: さん)")
    args = common.parse(parser, argv)

    tokenizer, old_tokenizer = common.load_tokenizer(args, SWETokenizer, "gpt2")
    size = args.max_length * 3 // 4  # room for the tokens that dropout adds
    train, heldout = common.split(args, lambda path: common.read_passages(path, tokenizer, size), samples.documents())
    model = common.load_model(args, AutoModelForCausalLM, tokenizer, old_tokenizer)
    train_set = Passages(train, tokenizer, args.max_length, args.dropout)
    heldout_set = list(Passages(heldout, tokenizer, args.max_length, 0.0))
    # This collator pads the labels by position, so the end token is learnt even where it is the pad token too.
    result = common.train(args, model, tokenizer, train_set, heldout_set, DataCollatorForSeq2Seq(tokenizer))

    model, tokenizer = AutoModelForCausalLM.from_pretrained(args.output), AutoTokenizer.from_pretrained(args.output)
    print("Up to the end token:")
    result["to_end"] = generate(model, tokenizer, args.prompt)
    print("Up to a stop string:")
    result["to_stop"] = generate(model, tokenizer, args.prompt, args.stop or ["さん"])
    return result


if __name__ == "__main__":
    common.run(main)
