"""Compare the bundled vocabularies with the published ones, and with sentencepiece unigram models of the same sizes.

    python benchmarks/compression.py DATA ARCHIVES [--write]

DATA holds corpus/train, corpus/heldout, corpus/heldout_english and published; docs/vocabularies.md says where they
come from. The code is that of the packages which vocab/recipe/packages.tsv keeps out of training.
"""

import argparse
import json
import math
import statistics
import time
from typing import Any

import unigram
from tokenizers import Tokenizer
from unigram import packages

from swe_tokenizer import SWEEncoder
from swe_tokenizer.basics.files import write_atomically
from swe_tokenizer.corpus import read_texts
from swe_tokenizer.training import evaluate
from swe_tokenizer.vocabulary import catalog

PUBLISHED = {
    "swe-32k": "ja-swe32kfix",
    "swe-24k": "ja-swe24k",
    "swe-16k": "ja-swe16k",
    "swe-8k": "ja-swe8k",
    "sce": "ja-sce",
}
WITH_UNIGRAM = ("swe-32k", "swe-24k", "swe-16k", "swe-8k", "swe-lossless-32k")  # each takes minutes to train
LENGTH = ("characters_per_token",)
LENGTH_AND_LOSS = (*LENGTH, "byte_fallback_rate", "round_trip_rate")
FIGURES_VERSION = 1
DOMAIN_KEYS = ("domains", "other_domains")

Domains = dict[str, list[str]]
Figures = dict[str, Any]


def measure(
    tokenizer: Any, domains: Domains, other_domains: Domains, names: tuple[str, ...] = LENGTH_AND_LOSS
) -> Figures:
    """The figures of each domain, and the mean over the Japanese ones."""

    def figures_of(texts: list[str]) -> Figures:
        result = evaluate(tokenizer, texts)
        return {name: round(getattr(result, name), 5) for name in names}

    japanese = {domain: figures_of(texts) for domain, texts in domains.items()}
    mean = statistics.fmean(figures["characters_per_token"] for figures in japanese.values())
    others = {domain: figures_of(texts) for domain, texts in other_domains.items()}
    return {"mean_characters_per_token": round(mean, 4), "domains": japanese, "other_domains": others}


def speed_ratio(ours: SWEEncoder, theirs: SWEEncoder, texts: list[str]) -> float:
    """How many times as fast `ours` encodes: the best of passes that take turns."""
    best = {ours: math.inf, theirs: math.inf}
    for encoder in [ours, theirs] * 15:
        start = time.perf_counter()
        for text in texts:
            encoder.encode_to_numpy(text)
        best[encoder] = min(best[encoder], time.perf_counter() - start)
    return best[theirs] / best[ours]


def print_row(name: str, figures: Figures) -> None:
    japanese, others = ([each["characters_per_token"] for each in figures[key].values()] for key in DOMAIN_KEYS)
    cells = [f"{value:.3f}" for value in [*japanese, figures["mean_characters_per_token"], *others]]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_losses(rows: dict[str, Figures], domains: Domains) -> None:
    print(f"\n| Lines unchanged (byte tokens) | {' | '.join(domains)} |")
    print("|---" + "|--:" * len(domains) + "|")
    for name, figures in rows.items():
        measured = figures["domains"].values()
        cells = [f"{each['round_trip_rate']:.1%} ({each['byte_fallback_rate']:.2%})" for each in measured]
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    unigram.add_arguments(parser)
    parser.add_argument("--write", action="store_true", help="store the figures in vocab/figures.json")
    parser.add_argument("--no-sentencepiece", action="store_true", help="skip its training, which takes minutes")
    arguments = parser.parse_args()
    if arguments.write and arguments.no_sentencepiece:
        parser.error("--write stores all the figures, so it needs sentencepiece's too")
    data, unigrams = arguments.data, unigram.Unigrams(arguments)
    domains = {path.stem: list(read_texts(path)) for path in sorted((data / "corpus/heldout").glob("*.jsonl"))}
    if not domains:
        parser.error(f"{data / 'corpus/heldout'} has no .jsonl file")
    other_domains = {
        "English": list(read_texts(data / "corpus/heldout_english")),
        "Code": [text for pin in packages.pinned("measure") for text in packages.read_texts(arguments.archives, pin)],
    }

    print(f"| Characters per token | {' | '.join([*domains, 'Mean', *other_domains])} |")
    print("|---" + "|--:" * (len(domains) + 1 + len(other_domains)) + "|")
    figures, published, speeds = {}, {}, {}
    for name in catalog.BUNDLED:
        ours = SWEEncoder.bundled(name)
        entry = figures[name] = {"rows": len(ours), "checksum": ours.checksum, **measure(ours, domains, other_domains)}
        print_row(name, entry)
        if peer := PUBLISHED.get(name):
            theirs = SWEEncoder.from_files(data / f"published/{peer}.txt", data / "published/emoji.json")
            entry["published"] = published[peer] = {"name": peer, **measure(theirs, domains, other_domains)}
            print_row(peer, published[peer])
            speeds[name] = speed_ratio(ours, theirs, [text for texts in domains.values() for text in texts])
        if arguments.no_sentencepiece or name not in WITH_UNIGRAM:
            continue
        if name in catalog.LOSSLESS:
            entry["sentencepiece"] = measure(unigrams.general(len(ours)), domains, other_domains, LENGTH)
        else:
            entry["sentencepiece"] = measure(unigrams.japanese(len(ours)), domains, {}, LENGTH)
        print_row(f"unigram {len(ours):,}", entry["sentencepiece"])

    print_row("GPT-2", measure(Tokenizer.from_pretrained("openai-community/gpt2"), domains, other_domains, LENGTH))

    print_losses(figures | published, domains)
    print("\nEncoding speed against the published file:", ", ".join(f"{k} {v:.2f}x" for k, v in speeds.items()))

    if arguments.write:
        content = json.dumps({"version": FIGURES_VERSION, "vocabularies": figures}, indent=1)
        write_atomically(catalog.bundled_folder() / "figures.json", content + "\n")


if __name__ == "__main__":
    main()
