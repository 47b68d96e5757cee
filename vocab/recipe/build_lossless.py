"""Rebuild the lossless vocabularies from the training text, wordfreq and the packages that packages.tsv pins."""

import argparse
import hashlib
import math
import re
from collections.abc import Mapping
from pathlib import Path

import japanese
import numpy as np
import old_spelling
import packages
import wordfreq
from tqdm import tqdm

from swe_tokenizer.basics.files import write_atomically
from swe_tokenizer.corpus import read_texts
from swe_tokenizer.training.counting import Counts, Source, combine
from swe_tokenizer.training.plans import LosslessPlan
from swe_tokenizer.training.trie import Floats, Runs, Trie

FOLDER = Path(__file__).resolve().parent.parent
SIZES = {"swe-lossless-64k": 64000, "swe-lossless-32k": 32000, "swe-lossless-16k": 16000}

WORDFREQ_SHA256 = {  # of the two lists in wordfreq 3.1.1
    "ja": "e6ab743b939c1802fc03791f1d58dee2861e822ceecdcdee3f0e05b863ef26d8",
    "en": "dffae8066b78dce0a6667cf5f58e567054f902674667090a7ac8a8a44628b05c",
}

WEIGHTS = {
    **japanese.WEIGHTS,
    "old_spelling": old_spelling.WEIGHT,
    "wordfreq_english": 0.28,
    **{pin["package"]: packages.WEIGHT for pin in packages.pinned("train")},
}
# The smallest size has few rows to spare, so there English and code count for less.
ASCII_WEIGHTS = {"swe-lossless-16k": 0.5}

# A piece that one source alone uses is that source's jargon. These sources are exempt, as many people wrote them.
OF_MANY_HANDS = {"chat_realpersona", "old_spelling", "wordfreq", "wordfreq_english"}
SHARE_FROM_ELSEWHERE = 0.15  # with less of its occurrences outside its main source, a piece counts for less

# A model read the results and found these, which pass that test and still come from one novel, site or package.
UNWANTED = re.compile(
    "半七|古藤|右門|宗助|小六|帆村|御米|湯煮|登和|美留|三根夫|俊夫君|顕治|顯治|今度[探試]|何[味系]|秋田魁|回全国|^等学校"
    "|CBM|^nik|^NIK|^kans|strictE|NotF"
)

# wordfreq's words are lower-case and bare. These are the forms that they take in a hundred places in running text.
ENGLISH_FORMS = {" {}": 86, " {title}": 10, "{title}": 2, "{}": 2}


def english_words() -> dict[str, int]:
    """The words that occur at least once in a million, as counts in a hundred million words."""
    counts = {}
    for word, frequency in wordfreq.get_frequency_dict("en", "large").items():
        if frequency >= 1e-6 and re.fullmatch("[a-z]+('[a-z]+)?", word):
            for form, share in ENGLISH_FORMS.items():
                counts[form.format(word, title=word.capitalize())] = round(frequency * 10**6 * share)
    return counts


def read_sources(corpus: Path, archives: Path) -> dict[str, Source]:
    for language, wanted in WORDFREQ_SHA256.items():
        if hashlib.sha256(Path(wordfreq.available_languages("large")[language]).read_bytes()).hexdigest() != wanted:
            raise ValueError(f"wordfreq's list {language!r} would give other ids; install wordfreq 3.1.1")
    files = japanese.corpus_files(corpus)
    sources: dict[str, Source] = {name: read_texts(path) for name, path in files.items()}
    sources["old_spelling"] = old_spelling.respell(read_texts(files["aozora_modern"]))
    sources["wordfreq"] = japanese.web_words()
    sources["wordfreq_english"] = english_words()
    for pin in packages.pinned("train"):
        sources[pin["package"]] = packages.read_texts(archives, pin)
    return sources


def trust(trie: Trie, counts: Mapping[str, Counts]) -> Floats:
    """For each candidate, from 0 if it occurs in only one source to 1 if enough of it occurs in the others."""
    occurrences = {
        name: trie.occurrences_in(Runs(source.runs)) * (WEIGHTS[name] / math.sqrt(source.size))
        for name, source in counts.items()
    }
    # The respelt works are no second witness for a word that they spell as the originals do.
    unchanged = np.minimum(occurrences["old_spelling"], 2 * occurrences["aozora_modern"])
    occurrences["old_spelling"] -= unchanged
    occurrences["aozora_modern"] += unchanged

    total = sum(occurrences.values())
    in_main_source = np.max([each for name, each in occurrences.items() if name not in OF_MANY_HANDS], axis=0)
    elsewhere = np.divide(total - in_main_source, total, out=np.zeros(len(trie)), where=total > 0)
    is_wanted = np.array([not UNWANTED.search(piece) for piece in trie.pieces])
    return np.minimum(1, elsewhere / SHARE_FROM_ELSEWHERE) * is_wanted


def build(counts: Mapping[str, Counts]) -> None:
    """The steps of train_vocabulary, with the candidates found once for all three, and with `trust`."""
    candidates = LosslessPlan(max(SIZES.values())).candidates(combine(WEIGHTS, counts.__getitem__))
    trusted = trust(candidates.trie, counts)
    is_ascii = np.array([piece.isascii() for piece in candidates.trie.pieces])
    for name, size in tqdm(SIZES.items(), desc="Choosing", unit=" vocabularies"):
        plan = LosslessPlan(size)
        pieces = candidates.choose(plan.free_entries, trust=trusted * np.where(is_ascii, ASCII_WEIGHTS.get(name, 1), 1))
        write_atomically(FOLDER / f"{name}.txt", plan.encoder(pieces).vocabulary.text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder of the training text's .jsonl.xz files")
    parser.add_argument("archives", type=Path, help="the folder that packages.py downloaded to")
    arguments = parser.parse_args()
    try:
        sources = read_sources(arguments.corpus, arguments.archives)
        counting = tqdm(sources.items(), desc="Counting", unit=" sources")
        build({name: LosslessPlan.reader.count(name, source) for name, source in counting})
    except (OSError, ValueError) as error:
        raise SystemExit(f"Error: {error}") from None


if __name__ == "__main__":
    main()
