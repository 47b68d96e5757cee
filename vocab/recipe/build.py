"""Rebuild every file in vocab/ from the training text, wordfreq and two npm packages. See vocab/README.md."""

import argparse
import importlib.metadata
import json
import re
from collections import Counter
from pathlib import Path

import character_table
import emoji_table
import wordfreq
from tqdm import tqdm

from swe_tokenizer.basics.files import write_atomically
from swe_tokenizer.corpus import read_texts
from swe_tokenizer.training.characters import FIXED_ROWS, Characters
from swe_tokenizer.training.counting import Source, count_corpus
from swe_tokenizer.training.selection import Candidates
from swe_tokenizer.vocabulary import catalog

VERSIONS = {"@mandel59/mojidata": "1.8.1", "emojibase-data": "17.0.0", "wordfreq": "3.1.1"}
SIZES = {"swe-32k": 32000, "swe-24k": 24000, "swe-16k": 16000, "swe-8k": 8000, "sce": 5600}

# The corpus leans to old literature, manuals and statutes. These move it towards the text that people encode.
WEIGHTS = {
    "aozora_modern": 1.0,
    "chat_realpersona": 1.5,
    "dialogue_asdc": 0.5,
    "dialogue_jmrd": 1.5,
    "docs_cpprefjp": 0.5,
    "docs_jsprimer": 0.5,
    "docs_python": 0.5,
    "docs_rails": 0.5,
    "docs_react": 0.5,
    "everyday_jcm": 1.0,
    "exams_jmmlu": 1.0,
    "game_cataclysm_dda": 0.5,
    "ict_white_papers": 0.75,
    "laws": 0.5,
    "qa_jcommonsenseqa": 1.0,
    "quiz_aio": 1.5,
    "reviews_quasi": 1.5,
    "tatoeba": 1.0,
    "wikinews": 2.0,
    "wikipedia_countries": 1.5,
    "wikipedia_jaquad": 2.0,
    "wikipedia_kyoto": 0.75,
    "wikipedia_leads": 2.0,
    "wordfreq": 1.0,
}


# wordfreq lower-cases letters, zeroes digits and breaks kaomoji into accents, so only these of its words are taken.
WEB_WORD = re.compile("[々ぁ-ゖゝゞァ-ヺー-ヾ\u3400-\u9fff]+|[\u2010-\u2bff]")


def web_words() -> dict[str, int]:
    """wordfreq's Japanese words and symbols, as counts in a hundred million words."""
    frequencies = wordfreq.get_frequency_dict("ja", "large")
    return {word: round(frequency * 10**8) for word, frequency in frequencies.items() if WEB_WORD.fullmatch(word)}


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
    files = {name: corpus / f"{name}.jsonl.xz" for name in WEIGHTS if name != "wordfreq"}

    frequencies: Counter[str] = Counter()
    for text in tqdm(read_texts(files.values()), desc="Tables", unit=" texts"):
        frequencies.update(text)
    emoji = emoji_table.build(node_modules / "emojibase-data")
    characters = character_table.build(node_modules / "@mandel59/mojidata", frequencies, set(emoji["emoji"]))
    write_json(folder / "emoji.json", emoji)
    write_json(folder / "characters.json", characters)

    # The steps of train_vocabulary, with the corpus counted once for all five.
    table = Characters.load()
    sources: dict[str, Source] = {name: read_texts(path) for name, path in files.items()}
    with tqdm(desc="Counting", unit=" characters", unit_scale=True) as bar:
        counts = count_corpus(sources | {"wordfreq": web_words()}, WEIGHTS, table, bar.update)
    for name, size in tqdm(SIZES.items(), desc="Choosing", unit=" vocabularies"):
        candidates = Candidates(counts, table, single_characters=name == "sce")
        pieces = candidates.choose(size - len(FIXED_ROWS), keep_standard=True)
        write_atomically(folder / f"{name}.txt", "\n".join(table.rows(pieces)))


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
