"""What a graft does to five hosts: characters per token, entities on token boundaries, Chinese ids, and speed.

    python benchmarks/graft.py DATA LLAMA_CPP [--hosts GPT-2 Qwen2]

DATA holds corpus/heldout, corpus/train and tasks/ner_wikipedia. LLAMA_CPP is a clone of llama.cpp, for the vocabularies
in its `models` folder. Characters per token are the mean over the held-out files. Each pair is for the host, and then
for the graft. A second table gives characters per token for smaller grafts.
"""

import argparse
import gettext
import random
import re
import statistics
import tempfile
import time
from pathlib import Path

import hosts
from boundaries import read_entities, read_records, share_on_boundaries

from swe_tokenizer.basics.checks import first_characters
from swe_tokenizer.corpus import read_texts
from swe_tokenizer.hf import graft_tokenizer
from swe_tokenizer.training import train_vocabulary

CHINESE_LINES = 3000
SIZES = (500, 2000, 8000)
LEGAL_SIZE, SMALL_SIZE = 12_000, 2600  # of vocabularies trained on laws; all of the small one is about 2,000 new ids


def read_data(data):
    """Return the texts of each held-out file, and the texts with entities."""
    files = sorted(data.glob("corpus/heldout/*.jsonl"))
    return [[record["text"] for record in read_records(file)] for file in files], read_entities(data)


def measure(tokenizer, domains, entities):
    """Return characters per token, the share of entities, and the CPU seconds that the held-out text took."""
    backend = tokenizer.backend_tokenizer

    def encode(text):
        return backend.encode(text, add_special_tokens=False)

    start = time.process_time()
    ratios = [sum(map(len, texts)) / sum(len(encode(text)) for text in texts) for texts in domains]
    seconds = time.process_time() - start
    return statistics.fmean(ratios), share_on_boundaries(lambda text: encode(text).offsets, entities), seconds


def program_messages(language):
    """The first translated lines of the system's programs, which are real text of many authors."""
    lines = {}
    for file in sorted(Path("/usr/share/locale", language).glob("LC_MESSAGES/*.mo")):
        with file.open("rb") as stream:
            messages = vars(gettext.GNUTranslations(stream))["_catalog"].values()
        lines |= dict.fromkeys(line for text in messages for line in text.split("\n") if re.search("[一-鿿]", line))
    if not lines:
        raise SystemExit(f"/usr/share/locale has no messages in {language}; install a translated program")
    return random.Random(0).sample(list(lines), min(len(lines), CHINESE_LINES))


def share_kept(host, grafted, lines):
    return statistics.fmean(host.encode(line) == grafted.encode(line) for line in lines)


def laws(data):
    """Laws to choose the pieces on, and others to measure on."""
    texts = [text[:20_000] for text in read_texts(data / "corpus/train/laws.jsonl.xz")]
    random.Random(0).shuffle(texts)
    halves = texts[::2], texts[1::2]
    return [first_characters(half, count) for half, count in zip(halves, (1_000_000, 200_000), strict=True)]


def per_token(tokenizer, texts):
    return sum(map(len, texts)) / sum(len(tokenizer.backend_tokenizer.encode(text)) for text in texts)


def whole_graft(name, host, domains, entities, chinese, **options):
    grafted = graft_tokenizer(host, **options)
    before, after = (measure(tokenizer, domains, entities) for tokenizer in (host, grafted))
    kept = " | ".join(f"{share_kept(host, grafted, lines):.1%}" for lines in chinese)
    return (
        f"| {name} | {len(grafted) - len(host):,} | {before[0]:.2f} → {after[0]:.2f} "
        f"| {before[1]:.1%} → {after[1]:.1%} | {kept} | {before[2] / after[2]:.2f}× |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("--hosts", nargs="*", choices=hosts.NAMES, default=hosts.NAMES)
    parser.add_argument("--sized-host", choices=hosts.NAMES, default="SmolLM2", help="default: %(default)s")
    args = parser.parse_args()
    domains, entities = read_data(args.data)
    chinese = [program_messages(language) for language in ("zh_CN", "zh_TW")]

    with tempfile.TemporaryDirectory() as folder:
        print(f"Chinese: {len(chinese[0]):,} simplified and {len(chinese[1]):,} traditional lines\n")
        print("| Host | New ids | Characters per token | Entities | Simplified kept | Traditional kept | Speed |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for name in args.hosts:
            host = hosts.load(name, args.llama_cpp, Path(folder, name))
            print(whole_graft(name, host, domains, entities, chinese), flush=True)
            if name in ("Llama 3", "Qwen2"):
                label = f"{name}, keep_chinese=False"
                print(whole_graft(label, host, domains, entities, chinese, keep_chinese=False), flush=True)

        host = hosts.load(args.sized_host, args.llama_cpp, Path(folder, args.sized_host))
        some_laws, other_laws = laws(args.data)
        legal = train_vocabulary({"laws": some_laws}, LEGAL_SIZE, lossless=True)
        print(f"\n| New ids for {args.sized_host} | General text | Laws | Laws, `--text` | Laws, own vocabulary |")
        print("|--:|--:|--:|--:|--:|")
        for size in (0, *SIZES, None):
            general = host if size == 0 else graft_tokenizer(host, max_new_ids=size)
            chosen = graft_tokenizer(host, max_new_ids=size, texts=some_laws) if size else general
            own = host if size == 0 else graft_tokenizer(host, legal, max_new_ids=size, texts=some_laws)
            figures = [
                measure(general, domains, entities[:1])[0],
                per_token(general, other_laws),
                per_token(chosen, other_laws),
                per_token(own, other_laws),
            ]
            print(f"| {len(general) - len(host):,} | {' | '.join(f'{each:.2f}' for each in figures)} |", flush=True)

        small = graft_tokenizer(host, train_vocabulary({"laws": some_laws}, SMALL_SIZE, lossless=True))
        figure = per_token(small, other_laws)
        print(f"\nAll of a small vocabulary of laws: {len(small) - len(host):,} new ids, {figure:.2f} on the laws")


if __name__ == "__main__":
    main()
