"""Measure swe-tokenizer beside transformers' SWE class, sentencepiece, tiktoken, fastokens and gigatoken, in one run.

    python benchmarks/speed.py DATA [--chart docs/speed.svg]

DATA holds published/, corpus/heldout/ and corpus/train/. The peers' models come from the Hub. Every round loads each
tokenizer afresh and shows it the text once, so no cache has seen it. The process is held to one core and timed by its
CPU time, except in the last two tables.
"""

import argparse
import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ |= {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1", "FASTOKENS_BPE_THREADS": "1"}

import fastokens
import gigatoken
import sentencepiece
import tiktoken
from huggingface_hub import hf_hub_download
from texts import read_large_sample, read_long_documents, read_sentences
from tiktoken.load import data_gym_to_mergeable_bpe_ranks
from tiktoken_ext.openai_public import r50k_pat_str
from transformers import AutoTokenizer, GPTNeoXJapaneseTokenizer

from swe_tokenizer import BACKEND, SWEEncoder, SWETokenizer, SWETokenizerFast

OURS, THEIRS, INNER = "SWEEncoder, ja-swe32kfix", "GPTNeoXJapaneseTokenizer", "SubWordJapaneseTokenizer"
BUNDLED = {f"SWEEncoder, {name}": name for name in ("swe-lossless-32k", "swe-lossless-64k", "swe-32k")}
PEERS = ("fastokens, GPT-2", "gigatoken, GPT-2", "sentencepiece, XLM-R", "tiktoken, GPT-2")


def timed(call, clock):
    gc.collect()
    start = clock()
    call()
    return clock() - start


def median_seconds(loaders, inputs, rounds, clock=time.process_time):
    """For each loader, the median time that the function it returns takes over `inputs`. They take turns."""
    seconds = {name: [] for name in loaders}
    for _ in range(rounds):
        for name, load in loaders.items():
            call = load()
            seconds[name].append(timed(lambda call=call: [call(item) for item in inputs], clock))
    return {name: statistics.median(values) for name, values in seconds.items()}


def print_table(title, seconds, texts, baselines=()):
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    print(f"\n| {title} | MB/s |" + "".join(f" × {name} |" for name in baselines))
    print("|---|--:|" + "--:|" * len(baselines))
    for name, spent in seconds.items():
        print(
            f"| {name} | {megabytes / spent:.2f} |" + "".join(f" {seconds[base] / spent:.2f} |" for base in baselines)
        )
    return {name: megabytes / spent for name, spent in seconds.items()}


def document_loaders(files):
    """Each peer is given its quickest call, with an array as the result where it has one."""
    gpt2 = {
        name: hf_hub_download("openai-community/gpt2", name) for name in ("tokenizer.json", "vocab.json", "merges.txt")
    }
    xlmr = hf_hub_download("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model")
    ranks = data_gym_to_mergeable_bpe_ranks(gpt2["merges.txt"], gpt2["vocab.json"])

    def load_fastokens():
        tokenizer = fastokens.Tokenizer.from_file(gpt2["tokenizer.json"])
        return lambda text: tokenizer.encode_batch_flat([text])

    def load_gigatoken():
        return gigatoken.Tokenizer(gpt2["tokenizer.json"]).encode

    def load_sentencepiece():
        processor = sentencepiece.SentencePieceProcessor(model_file=xlmr)
        return lambda text: processor.encode(text, return_type="numpy")

    def load_tiktoken():
        return tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={}).encode_to_numpy

    def load_folded():
        return SWEEncoder.bundled("swe-lossless-32k", fold_width=True, fold_variants=True).encode_to_numpy

    def load_swe_32k(**options):
        return partial(SWEEncoder.bundled("swe-32k").encode_to_numpy, **options)

    return {
        **{label: lambda name=name: SWEEncoder.bundled(name).encode_to_numpy for label, name in BUNDLED.items()},
        "SWEEncoder, swe-lossless-32k, both fold settings": load_folded,
        "SWEEncoder, swe-32k, dropout 0.1": lambda: load_swe_32k(dropout=0.1),
        "SWEEncoder, swe-32k, cleaning": lambda: load_swe_32k(clean=True),
        OURS: lambda: SWEEncoder.from_files(*files).encode_to_numpy,
        **dict(zip(PEERS, (load_fastokens, load_gigatoken, load_sentencepiece, load_tiktoken), strict=True)),
        INNER: lambda: GPTNeoXJapaneseTokenizer(*files).subword_tokenizer.tokenize,
    }


def print_loading(loaders, rounds):
    seconds = {name: [] for name in loaders}
    for _ in range(3 * rounds):
        for name, load in loaders.items():
            seconds[name].append(timed(load, time.perf_counter))
    print("\n| Loading | Seconds |\n|---|--:|")
    for name, values in seconds.items():
        print(f"| {name} | {statistics.median(values):.3f} |")


def draw(speeds, path):
    import matplotlib

    matplotlib.use("svg")
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "swe", "font.size": 11}
    from matplotlib import pyplot

    names = sorted([*BUNDLED, OURS, *PEERS], key=speeds.get)
    figure, axes = pyplot.subplots(figsize=(8, 3.4), layout="constrained")
    colours = ["#1f5fa8" if name.startswith("SWEEncoder") else "#9aa3ad" for name in names]
    bars = axes.barh(names, [speeds[name] for name in names], color=colours)
    axes.bar_label(bars, [f"{speeds[name]:.3g}" for name in names], padding=4)
    axes.set_xlabel("MB/s on a first pass over 48 MB of Japanese, one core")
    axes.margins(x=0.08)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many (default 3)")
    parser.add_argument("--chart", type=Path, help="draw the table of the large sample in this SVG file")
    arguments = parser.parse_args()
    rounds, heldout = arguments.rounds, arguments.data / "corpus/heldout"
    files = str(arguments.data / "published/ja-swe32kfix.txt"), str(arguments.data / "published/emoji.json")
    documents, sentences = read_long_documents(heldout), read_sentences(heldout)
    print(f"{BACKEND} back end; {len(documents)} documents, or {len(sentences)} sentences")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})

    loaders = document_loaders(files)
    seconds = median_seconds(loaders, documents, rounds)
    print_table("Held-out text", seconds, documents, (min(PEERS, key=seconds.get), INNER))

    sample = read_large_sample(arguments.data / "corpus/train")
    del loaders[INNER]  # it would take a minute a round
    seconds = median_seconds(loaders, sample, rounds)
    speeds = print_table("A large sample", seconds, sample, [min(PEERS, key=seconds.get)])

    with tempfile.TemporaryDirectory() as folder:
        SWETokenizer(*files).save_pretrained(folder)
        classes = {
            "SWETokenizer": lambda: AutoTokenizer.from_pretrained(folder),
            THEIRS: lambda: GPTNeoXJapaneseTokenizer(*files),
        }
        loaders = classes | {"SWETokenizerFast": lambda: SWETokenizerFast(*files)}
        print_table("`tokenizer(sentences)`", median_seconds(loaders, [sentences], rounds), sentences, [THEIRS])
        some = sentences[::5]
        print_table("`tokenizer(sentence)`, one by one", median_seconds(loaders, some, rounds), some, [THEIRS])
        decoders = {name: lambda load=load: load().decode for name, load in classes.items()}
        for name, texts in (("sentence", sentences), ("document", documents)):
            ids = SWEEncoder.from_files(*files).encode_batch(texts)
            print_table(f"`decode`, by {name}", median_seconds(decoders, ids, rounds), texts, [THEIRS])

    command = [sys.executable, "-m", "swe_tokenizer", "tokenize", "今日は晴れです"]
    print_loading(
        {
            "SWETokenizer": lambda: SWETokenizer(*files),
            THEIRS: classes[THEIRS],
            "`swe-tokenizer tokenize`, start to exit": lambda: subprocess.run(command, check=True, capture_output=True),
        },
        rounds,
    )

    os.sched_setaffinity(0, cores)
    encoder = SWEEncoder.from_files(*files)
    threads = {
        f"`num_threads={n}`": lambda n=n: lambda texts: encoder.encode_batch(texts, num_threads=n)
        for n in (1, len(cores))
    }
    print_table(
        "`encode_batch`, documents",
        median_seconds(threads, [documents * 4], 3 * rounds, time.perf_counter),
        documents * 4,
        ["`num_threads=1`"],
    )
    if arguments.chart:
        draw(speeds, arguments.chart)


if __name__ == "__main__":
    main()
