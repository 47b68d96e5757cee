"""GPT-2: causal language modelling with subword dropout, then streamed generation.

    python examples/causal_lm.py
    python examples/causal_lm.py --model distilbert/distilgpt2 --train texts/ --learning-rate 5e-4

The data is a file or folder of text, JSON Lines or Parquet. A text file, or a record's "text", is one document.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import common
import models
import samples
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DataCollatorForSeq2Seq

from swe_tokenizer.hf import SWECollator, SWEStreamer


def generate(model: Any, tokenizer: Any, prompt: str, stop_strings: list[str] | None = None) -> list[int]:
    """Print the text as it is made, up to the end token or a stop string, and return the new ids."""
    inputs = tokenizer(prompt, return_tensors="pt").to(model.device)
    streamer = SWEStreamer(tokenizer, skip_special_tokens=True)
    options = {"max_new_tokens": 40, "do_sample": False, "stop_strings": stop_strings, "tokenizer": tokenizer}
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(model.generate, **inputs, **options, streamer=streamer)
        writing.add_done_callback(lambda _: streamer.end())  # so that the loop ends even if `generate` fails
        for part in streamer:
            print(part, end="", flush=True)
    print()
    return writing.result()[0, inputs["input_ids"].shape[1] :].tolist()


@torch.no_grad()
def bits_per_character(model: Any, tokenizer: Any, texts: list[str]) -> float:
    """Unlike the loss, which is for each token, this can be compared between tokenizers that lose no text."""
    nats = 0.0
    for text in texts:
        ids = torch.tensor([tokenizer.eos_token_id, *tokenizer.encode(text, add_special_tokens=False)])
        logits = model(ids[None].to(model.device)).logits[0].cpu().float()
        nats += torch.nn.functional.cross_entropy(logits[:-1], ids[1:], reduction="sum").item()
    return nats / math.log(2) / sum(map(len, texts))


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    parser = common.make_parser(__doc__, "causal_lm")
    parser.add_argument("--dropout", type=float, default=0.1, help="subword dropout in training (default: 0.1)")
    parser.add_argument("--prompt", default="今日は雨です。東京", help="default: %(default)s")
    parser.add_argument("--stop", action="append", help="a stop string; repeat for more (default: さん)")
    args = common.parse(parser, argv)

    sections = common.split(args, lambda path: common.read_sections(path, 4 * args.max_length), samples.documents())
    texts = [section["text"] for section in sections[0]]
    model, tokenizer = models.load(args, AutoModelForCausalLM, texts, style="gpt2")
    size = args.max_length * 3 // 4  # room for the tokens that dropout adds
    train, heldout = (common.cut_passages(each, tokenizer, size) for each in sections)

    def text_of(passage: common.Record) -> str:
        return passage["text"] + tokenizer.eos_token * passage["is_last"]

    def encode(passage: common.Record) -> common.Record:
        ids = tokenizer.encode(text_of(passage), add_special_tokens=False)
        return {"input_ids": ids, "labels": ids}

    # Both collators pad the labels by position, so the end token is learnt even where it is the pad token too.
    if args.own_tokenizer:
        train_set, collator = list(map(encode, train)), DataCollatorForSeq2Seq(tokenizer)
    else:  # SWECollator encodes a text anew each time, so that with dropout every epoch splits it differently
        train_set = [{"text": text_of(passage)} for passage in train]
        collator = SWECollator(tokenizer, mlm=False, dropout=args.dropout, max_length=args.max_length)
    result = common.train(args, model, tokenizer, train_set, list(map(encode, heldout)), collator)

    model, tokenizer = AutoModelForCausalLM.from_pretrained(args.output), AutoTokenizer.from_pretrained(args.output)
    measured = [passage["text"] for passage in heldout[: common.LOSS_SAMPLE]]
    result["bits_per_character"] = bits_per_character(model, tokenizer, measured)
    print(f"Held-out bits per character: {result['bits_per_character']:.2f}")
    print("Up to the end token:")
    result["to_end"] = generate(model, tokenizer, args.prompt)
    # transformers 4.57 cannot find the default stop string in tokens that are bytes, as GPT-2's own are.
    if args.stop or not args.own_tokenizer:
        print("Up to a stop string:")
        result["to_stop"] = generate(model, tokenizer, args.prompt, args.stop or ["さん"])
    return result


if __name__ == "__main__":
    common.run(main)
