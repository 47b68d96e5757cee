"""The share of gold spans that start and end on token boundaries, beside how compact each tokenizer is.

    python benchmarks/boundaries.py DATA ARCHIVES [--chart docs/boundaries.svg]

That share is the most that a model could get exactly right. DATA holds corpus/train, corpus/heldout,
tasks/ner_wikipedia and tasks/jsquad. The MeCab row needs the packages fugashi and unidic-lite.
"""

import argparse
import itertools
import json
import statistics
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import unigram
from tokenizers import Tokenizer

from swe_tokenizer import SWEEncoder
from swe_tokenizer.corpus import read_texts
from swe_tokenizer.vocabulary import catalog

BERT = "google-bert/bert-base-multilingual-cased"
FOLD_SETTINGS = {
    "swe-lossless-32k, fold_width": {"fold_width": True},
    "swe-lossless-32k, fold_variants": {"fold_variants": True},
    "swe-lossless-32k, both settings": {"fold_width": True, "fold_variants": True},
}

# Each family's name on the chart, its colour, and where its name stands from its most compact member, in points.
LOSSLESS = ("swe-lossless (ours)", "#1f5fa8", (10, -4))
FOLDING = ("swe (ours; folds variants and emoji)", "#3d8fbf", (-40, -24))
UNIGRAM = ("sentencepiece unigram", "#c2571a", (10, -4))
MECAB = ("MeCab, then unigram", "#3f7d4e", (-50, 18))
MULTILINGUAL = ("Multilingual BERT", "#6b7280", (-12, -24))


class Row(NamedTuple):
    family: tuple[str, str, tuple[int, int]]
    size: int
    characters_per_token: float
    entities: float
    answers: float


def read_records(*paths):
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines() if line.strip()]


def read_entities(data):
    records = read_records(data / "tasks/ner_wikipedia/all.jsonl")
    return [(record["text"], [tuple(each["span"]) for each in record["entities"]]) for record in records]


def read_answers(data):
    """The first answer to each question."""
    labelled = []
    for record in read_records(data / "tasks/jsquad/valid.jsonl", data / "tasks/jsquad/test.jsonl"):
        firsts = [question["answers"][0] for question in record["qas"]]
        spans = [(first["answer_start"], first["answer_start"] + len(first["text"])) for first in firsts]
        labelled.append((record["context"], spans))
    return labelled


def our_offsets(encoder, text):
    return encoder.encode_with_offsets(text)[1]


def bert_offsets(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False).offsets


def unigram_offsets(model, text, cut=lambda text: [text]):
    """Nothing is normalized, so the pieces' bytes are the text's. A byte token gets the span of its character."""
    ids = [id_ for word in cut(text) for id_ in model.encode(word)]
    character_at = [index for index, character in enumerate(text) for _ in character.encode()]
    edges = [0, *itertools.accumulate(bytes_in_piece(model, id_) for id_ in ids)]
    return [(character_at[start], character_at[end - 1] + 1) for start, end in itertools.pairwise(edges)]


@cache
def bytes_in_piece(model, id_):
    return 1 if model.is_byte(id_) else len(model.id_to_piece(id_).replace("▁", " ").encode())


def tokenizers(unigrams):
    """Yield each tokenizer's name, family and size, and a function from a text to its tokens' spans."""
    for name in catalog.BUNDLED:
        encoder = SWEEncoder.bundled(name)
        yield name, LOSSLESS if name in catalog.LOSSLESS else FOLDING, len(encoder), partial(our_offsets, encoder)
    for name, settings in FOLD_SETTINGS.items():
        encoder = SWEEncoder.bundled("swe-lossless-32k", **settings)
        yield name, LOSSLESS, len(encoder), partial(our_offsets, encoder)
    yield "unigram 32,000", UNIGRAM, 32000, partial(unigram_offsets, unigrams.general(32000))
    within_words = partial(unigram_offsets, unigrams.within_words(32000), cut=unigram.mecab_words)
    yield "MeCab, then unigram 32,000", MECAB, 32000, within_words
    bert = Tokenizer.from_pretrained(BERT)
    yield BERT, MULTILINGUAL, bert.get_vocab_size(), partial(bert_offsets, bert)


def share_on_boundaries(offsets_of, labelled):
    hits = []
    for text, spans in labelled:
        starts, ends = map(set, zip(*offsets_of(text), strict=True))
        hits += [start in starts and end in ends for start, end in spans]
    return statistics.fmean(hits)


def characters_per_token(offsets_of, texts):
    return sum(map(len, texts)) / sum(len(offsets_of(text)) for text in texts)


def draw(rows, path):
    import matplotlib

    matplotlib.use("agg")
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "swe", "font.size": 11}
    from matplotlib import pyplot, ticker

    figure, axes = pyplot.subplots(figsize=(8, 4.4), layout="constrained")
    for family in dict.fromkeys(row.family for row in rows):
        name, colour, offset = family
        members = [row for row in rows if row.family == family]
        points = [(row.characters_per_token, row.entities) for row in members]
        axes.plot(*zip(*points, strict=True), "o-", color=colour)
        axes.annotate(name, max(points), offset, textcoords="offset points", color=colour, weight="bold")
        for row, point in zip(members, points, strict=True):
            size = f"{round(row.size / 1000)}k"
            axes.annotate(size, point, (0, 6), textcoords="offset points", color=colour, ha="center", size=9)
    axes.set_xlabel("Characters per token on held-out Japanese (further right is shorter)")
    axes.set_ylabel("Entities on token boundaries")
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    axes.set_xlim(right=max(row.characters_per_token for row in rows) + 0.3)
    axes.set_ylim(top=1.01)
    axes.grid(color="#e5e7eb")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    unigram.add_arguments(parser)
    parser.add_argument("--chart", type=Path, help="draw compactness against entities in this SVG file")
    arguments = parser.parse_args()
    domains = [list(read_texts(path)) for path in sorted((arguments.data / "corpus/heldout").glob("*.jsonl"))]
    tasks = read_entities(arguments.data), read_answers(arguments.data)

    counts = [sum(len(spans) for _, spans in labelled) for labelled in tasks]
    print(f"| Tokenizer | Characters per token | {counts[0]:,} entities | {counts[1]:,} answers |")
    print("|---|--:|--:|--:|")
    rows = {}
    for name, family, size, offsets_of in tokenizers(unigram.Unigrams(arguments)):
        mean = statistics.fmean(characters_per_token(offsets_of, texts) for texts in domains)
        row = rows[name] = Row(family, size, mean, *(share_on_boundaries(offsets_of, task) for task in tasks))
        print(f"| {name} | {mean:.3f} | {row.entities:.2%} | {row.answers:.2%} |", flush=True)
    if arguments.chart:
        left_out = ("sce", "swe-24k", *FOLD_SETTINGS)  # the first would stretch the chart, and the others crowd it
        draw([row for name, row in rows.items() if name not in left_out], arguments.chart)


if __name__ == "__main__":
    main()
