"""Measure the exported tokenizer.json in the stock `tokenizers` library.

    python benchmarks/exported.py DATA

DATA holds published/ (the original author's files), corpus/heldout/ and corpus/heldout_english/. GPT-2's tokenizer.json
comes from the Hub. Each round loads every tokenizer afresh and encodes each sentence once, by one call, on one thread.
"""

import argparse
import json
import os
import statistics
import time
from functools import partial
from pathlib import Path

os.environ["TOKENIZERS_PARALLELISM"] = "false"

import tokenizers
from huggingface_hub import hf_hub_download
from texts import read_sentences
from transformers import GPTNeoXJapaneseTokenizer

from swe_tokenizer import SWEEncoder
from swe_tokenizer.export import build_tokenizer_json

PART = 500  # sentences. Tokenizers take turns this often, so that a busy moment slows them all alike.
REPEATED = (
    *("あ", "a", "1", "１", "0", "<", " ", "\r\n", "\u0301", "ｶﾞ", "葛\U000e0100", "🇯🇵", "─", "<BLOCK>", "a.", "a@"),
    *("1000万", "111111万", "万", "1,000,", "1１", "円", "2020/", "2012/", "1/", "http://"),
    *("▁", "▁ ", "-", "ー", " internationa", "𩸽", "SP "),
)
LOSSLESS = "swe-lossless-32k"


def file_text(encoder, **options):
    return json.dumps(build_tokenizer_json(encoder, **options), ensure_ascii=False, separators=(",", ":"))


def seconds(call, *arguments):
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def stock(text):
    tokenizer = tokenizers.Tokenizer.from_str(text)
    return lambda sentence: tokenizer.encode(sentence).ids


def encode_each(encode, sentences):
    for sentence in sentences:
        encode(sentence)


def print_sizes(encoders):
    print("\n| Vocabulary | File, MB | Build, s | Load, s |\n|---|--:|--:|--:|")
    for name, encoder in encoders.items():
        build, text = seconds(build_tokenizer_json, encoder), file_text(encoder)
        print(f"| {name} | {len(text.encode()) / 1e6:.2f} | {build:.2f} | {seconds(stock, text):.2f} |")


def make_loaders(encoders, published):
    """Return name -> a function that loads that tokenizer. GPT-2's comes first, as the yardstick."""
    gpt2 = Path(hf_hub_download("openai-community/gpt2", "tokenizer.json")).read_text(encoding="utf-8")
    files = str(published / "ja-swe32kfix.txt"), str(published / "emoji.json")
    loaders = {"GPT-2's tokenizer.json": partial(stock, gpt2)}
    loaders["GPTNeoXJapaneseTokenizer"] = lambda: GPTNeoXJapaneseTokenizer(*files).encode
    loaders[LOSSLESS] = partial(stock, file_text(encoders[LOSSLESS]))
    for name in ("swe-32k", "ja-swe32kfix"):
        loaders[name] = partial(stock, file_text(encoders[name]))
        loaders[f"{name}, named by text"] = partial(stock, file_text(encoders[name], token_strings="text"))
        loaders[f"{name}, cleaning"] = partial(stock, file_text(encoders[name], clean=True))
    return loaders


def print_speeds(loaders, sentences, rounds):
    megabytes = len("".join(sentences).encode()) / 1e6
    speeds = {name: [] for name in loaders}
    for _ in range(rounds):
        loaded = {name: load() for name, load in loaders.items()}
        spent = dict.fromkeys(loaded, 0.0)
        for start in range(0, len(sentences), PART):
            for name, encode in loaded.items():
                spent[name] += seconds(encode_each, encode, sentences[start : start + PART])
        for name in loaded:
            speeds[name].append(megabytes / spent[name])
    medians = {name: statistics.median(values) for name, values in speeds.items()}
    gpt2_speed, neox_speed, *_ = medians.values()
    print(f"\n{len(sentences):,} sentences, {megabytes:.1f} MB, median of {rounds} rounds")
    print("\n| Tokenizer | MB/s | Against GPT-2's file | Against GPTNeoXJapaneseTokenizer |\n|---|--:|--:|--:|")
    for name, speed in medians.items():
        print(f"| {name} | {speed:.2f} | {speed / gpt2_speed:.2f}x | {speed / neox_speed:.1f}x |")


def print_scaling(encoders, characters):
    print(f"\n{len(REPEATED)} repeated strings, with cleaning, at {characters // 10:,} and {characters:,} characters")
    print("\n| Vocabulary | Median growth in time | Worst growth | Slowest |\n|---|--:|---|---|")
    for name in (LOSSLESS, "swe-32k", "ja-swe32kfix"):
        encode = stock(file_text(encoders[name], clean=name != LOSSLESS))
        long = {unit: seconds(encode, unit * (characters // len(unit))) for unit in REPEATED}
        growth = {unit: long[unit] / seconds(encode, unit * (characters // 10 // len(unit))) for unit in REPEATED}
        worst, slowest = max(growth, key=growth.get), max(long, key=long.get)
        print(
            f"| {name} | {statistics.median(growth.values()):.1f}x | {growth[worst]:.1f}x (`{worst!r}`) "
            f"| {long[slowest]:.1f} s (`{slowest!r}`) |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="of the speed table; 0 leaves it out")
    parser.add_argument("--characters", type=int, default=1_000_000, help="in the long texts; 0 leaves them out")
    options = parser.parse_args()
    published = options.data / "published"
    encoders = {name: SWEEncoder.bundled(name) for name in (LOSSLESS, "swe-lossless-64k", "swe-32k")}
    for name in ("ja-swe32kfix", "ja-swe36k", "ja-bpe"):
        encoders[name] = SWEEncoder.from_files(published / f"{name}.txt", published / "emoji.json")

    print(f"tokenizers {tokenizers.__version__}")
    print_sizes(encoders)
    if options.rounds:
        loaders = make_loaders(encoders, published)
        for folder in ("heldout", "heldout_english"):
            print(f"\n{folder}")
            print_speeds(loaders, read_sentences(options.data / "corpus" / folder), options.rounds)
    if options.characters:
        print_scaling(encoders, options.characters)


if __name__ == "__main__":
    main()
