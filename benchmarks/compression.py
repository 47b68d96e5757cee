"""Compare the bundled vocabularies with the published ones, and with sentencepiece unigram models of the same sizes.

    python benchmarks/compression.py DATA [--write]

DATA holds corpus/train, corpus/heldout and published; docs/vocabularies.md says where they come from.
"""

import argparse
import io
import json
import math
import statistics
import time
from pathlib import Path
from typing import Any

import sentencepiece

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
FIGURES_VERSION = 1
SAMPLE_CHARACTERS = 15_000_000

Domains = dict[str, list[str]]
Figures = dict[str, Any]


def summary(domains: Figures) -> Figures:
    mean = statistics.fmean(figures["characters_per_token"] for figures in domains.values())
    return {"mean_characters_per_token": round(mean, 4), "domains": domains}


def measure(encoder: SWEEncoder, domains: Domains) -> Figures:
    results = {domain: evaluate(encoder, texts) for domain, texts in domains.items()}
    names = ("characters_per_token", "byte_fallback_rate", "round_trip_rate")
    return summary(
        {domain: {name: round(getattr(result, name), 5) for name in names} for domain, result in results.items()}
    )


def training_sample(folder: Path) -> list[str]:
    """Evenly spaced lines, each source's share following the square root of its size, as in our trainer."""
    sources = [
        [line for text in read_texts(path) for line in text.split("\n") if line] for path in sorted(folder.iterdir())
    ]
    sizes = [sum(map(len, lines)) for lines in sources]
    sample = []
    for lines, size in zip(sources, sizes, strict=True):
        share = SAMPLE_CHARACTERS * math.sqrt(size) / sum(map(math.sqrt, sizes))
        count = min(len(lines), round(len(lines) * share / size))
        sample += [lines[index * len(lines) // count] for index in range(count)]
    return sample


def measure_unigram(sample: list[str], size: int, domains: Domains) -> Figures:
    """Train a lossless model, which like ours spends a token on a line end and falls back to bytes."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sample),
        model_writer=model,
        model_type="unigram",
        vocab_size=size,
        byte_fallback=True,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        num_threads=1,
        minloglevel=2,
    )
    encode = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode
    return summary(
        {
            domain: {"characters_per_token": round(sum(map(len, texts)) / sum(len(encode(text)) for text in texts), 5)}
            for domain, texts in domains.items()
        }
    )


def speed_ratio(ours: SWEEncoder, theirs: SWEEncoder, texts: list[str]) -> float:
    """How many times as fast `ours` encodes: the best of passes that take turns."""
    best = {ours: math.inf, theirs: math.inf}
    for encoder in [ours, theirs] * 15:
        start = time.perf_counter()
        for text in texts:
            encoder.encode_to_numpy(text)
        best[encoder] = min(best[encoder], time.perf_counter() - start)
    return best[theirs] / best[ours]


def print_row(name: str, figures: Figures, baseline: Figures) -> None:
    cells = [f"{domain['characters_per_token']:.3f}" for domain in figures["domains"].values()]
    mean = figures["mean_characters_per_token"]
    cells += [f"{mean:.3f}", f"{mean / baseline['mean_characters_per_token']:.3f}"]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--write", action="store_true", help="store the figures in vocab/figures.json")
    parser.add_argument("--no-sentencepiece", action="store_true", help="skip its training, which takes minutes")
    arguments = parser.parse_args()
    if arguments.write and arguments.no_sentencepiece:
        parser.error("--write stores all the figures, so it needs sentencepiece's too")
    data = arguments.data
    domains = {path.stem: list(read_texts(path)) for path in sorted((data / "corpus/heldout").glob("*.jsonl"))}
    if not domains:
        parser.error(f"{data / 'corpus/heldout'} has no .jsonl file")
    sample = [] if arguments.no_sentencepiece else training_sample(data / "corpus/train")

    print(f"| Characters per token | {' | '.join(domains)} | Mean | Against published |")
    print("|---" + "|--:" * (len(domains) + 2) + "|")
    figures, speeds = {}, {}
    for name, published_name in PUBLISHED.items():
        ours = SWEEncoder.bundled(name)
        theirs = SWEEncoder.from_files(data / f"published/{published_name}.txt", data / "published/emoji.json")
        published = {"name": published_name, **measure(theirs, domains)}
        figures[name] = {"rows": len(ours), "checksum": ours.checksum, **measure(ours, domains), "published": published}
        print_row(name, figures[name], published)
        print_row(published_name, published, published)
        if sample and name != "sce":
            figures[name]["sentencepiece"] = measure_unigram(sample, len(ours), domains)
            print_row(f"unigram {len(ours):,}", figures[name]["sentencepiece"], published)
        speeds[name] = speed_ratio(ours, theirs, [text for texts in domains.values() for text in texts])

    print(f"\n| Lines unchanged (byte tokens) | {' | '.join(domains)} |")
    print("|---" + "|--:" * len(domains) + "|")
    for name, entry in figures.items():
        for label, measured in ((name, entry), (PUBLISHED[name], entry["published"])):
            cells = [
                f"{row['round_trip_rate']:.1%} ({row['byte_fallback_rate']:.2%})"
                for row in measured["domains"].values()
            ]
            print(f"| {label} | {' | '.join(cells)} |")
    print("\nEncoding speed against the published file:", ", ".join(f"{k} {v:.2f}x" for k, v in speeds.items()))

    if arguments.write:
        content = json.dumps({"version": FIGURES_VERSION, "vocabularies": figures}, indent=1)
        write_atomically(catalog.bundled_folder() / "figures.json", content + "\n")


if __name__ == "__main__":
    main()
