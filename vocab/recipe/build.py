"""Rebuild the tables and the folding vocabularies from the training text, wordfreq and two npm packages."""

import argparse
import importlib.metadata
import json
from collections import Counter
from pathlib import Path

import character_table
import emoji_table
import lossless_table
from japanese import WEIGHTS, corpus_files, web_words
from tqdm import tqdm

from swe_tokenizer.basics.files import write_atomically
from swe_tokenizer.corpus import read_texts
from swe_tokenizer.training.counting import Source, combine
from swe_tokenizer.training.plans import FoldingPlan
from swe_tokenizer.vocabulary import catalog

VERSIONS = {"@mandel59/mojidata": "1.8.1", "emojibase-data": "17.0.0", "wordfreq": "3.1.1"}
SIZES = {"swe-32k": 32000, "swe-24k": 24000, "swe-16k": 16000, "swe-8k": 8000, "sce": 5600}


def check_versions(node_modules: Path) -> None:
    for name, wanted in VERSIONS.items():
        if name == "wordfreq":
            found = importlib.metadata.version(name)
        else:
            found = json.loads((node_modules / name / "package.json").read_bytes())["version"]
        if found != wanted:
            raise ValueError(f"{name} is {found}, which would give other ids; install {wanted}")


def write_json(path: Path, content: object) -> None:
    write_atomically(path, json.dumps(content, ensure_ascii=False, indent=0) + "\n")


def build(corpus: Path, node_modules: Path) -> None:
    check_versions(node_modules)
    folder = catalog.bundled_folder()
    if folder.resolve() != Path(__file__).resolve().parent.parent:
        raise ValueError(f"swe_tokenizer reads {folder}, not this clone; install the clone with pip install -e .")
    files = corpus_files(corpus)

    frequencies: Counter[str] = Counter()
    for text in tqdm(read_texts(files.values()), desc="Tables", unit=" texts"):
        frequencies.update(text)
    emoji = emoji_table.build(node_modules / "emojibase-data")
    characters = character_table.build(node_modules / "@mandel59/mojidata", frequencies, set(emoji["emoji"]))
    write_json(folder / "emoji.json", emoji)
    write_json(folder / "characters.json", characters)
    unfolded = lossless_table.build(node_modules / "@mandel59/mojidata", characters, set(emoji["emoji"]))
    write_json(folder / "lossless-characters.json", unfolded)

    # The steps of train_vocabulary, with the corpus counted once for all five.
    plans = {name: FoldingPlan(size, single_characters=name == "sce") for name, size in SIZES.items()}
    reader = plans[catalog.DEFAULT].reader
    sources: dict[str, Source] = {name: read_texts(path) for name, path in files.items()} | {"wordfreq": web_words()}
    with tqdm(desc="Counting", unit=" characters", unit_scale=True) as bar:
        counts = combine(WEIGHTS, lambda name: reader.count(name, sources[name], bar.update))
    for name, plan in tqdm(plans.items(), desc="Choosing", unit=" vocabularies"):
        pieces = plan.candidates(counts).choose(plan.free_entries)
        write_atomically(folder / f"{name}.txt", plan.encoder(pieces).vocabulary.text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder of the training text's .jsonl.xz files")
    parser.add_argument("node_modules", type=Path, help="where npm installed @mandel59/mojidata and emojibase-data")
    arguments = parser.parse_args()
    try:
        build(arguments.corpus, arguments.node_modules)
    except (OSError, ValueError) as error:
        raise SystemExit(f"Error: {error}") from None


if __name__ == "__main__":
    main()
