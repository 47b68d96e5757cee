"""Fit the same n-gram language model to each tokenizer's ids, and give its bits per character on held-out text.

    python benchmarks/ngram.py DATA ARCHIVES

The model is an interpolated, modified Kneser-Ney 4-gram. Fewer bits are better. Only lossless tokenizers are compared,
because one that folds would not pay for what it drops. DATA holds corpus/train and corpus/heldout.
"""

import argparse
import statistics

import numpy as np
import unigram

from swe_tokenizer import SWEEncoder
from swe_tokenizer.corpus import read_texts

ID_BITS = 16  # An n-gram is one integer of 64 bits, with its last id lowest.
ORDER = 4
SIZE = 32_000
END = SIZE  # one more id, which follows each document


def ngrams_of(documents):
    """Return the n-gram that ends at each id. A document's first ids have END before them."""
    padding = np.full(ORDER - 1, END)
    ids = np.concatenate([part for document in documents for part in (padding, document, [END])]).astype(np.uint64)
    grams = np.zeros(len(ids) - len(padding), np.uint64)
    for place in range(ORDER):
        grams = grams << ID_BITS | ids[place : place + len(grams)]
    is_padding = last_ids(grams, 2) == END << ID_BITS | END
    return grams[~is_padding]


def last_ids(grams, count):
    return grams & (1 << ID_BITS * count) - 1


def look_up(keys, values, wanted):
    """Return the value of each wanted key, or 0 where the sorted `keys` lack it."""
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], 0)


def discounts_of(counts):
    """Return what to take from each count, by Chen and Goodman's estimates for counts of 1, of 2, and of more."""
    _, once, twice, thrice, four_times = np.bincount(counts.clip(max=5))[:5]
    scale = once / (once + 2 * twice)
    by_count = [0, 1 - 2 * scale * twice / once, 2 - 3 * scale * thrice / twice, 3 - 4 * scale * four_times / thrice]
    return np.array(by_count)[counts.clip(max=3)]


def probabilities(training, wanted, order=ORDER):
    """Return the probability of the last id of each wanted n-gram, after the `order - 1` ids before it."""
    if order == 0:
        return np.full(len(wanted), 1 / (SIZE + 1))
    grams, counts = np.unique(last_ids(training, order), return_counts=True)
    # The shorter model counts each distinct n-gram once, which is Kneser and Ney's idea.
    shorter = probabilities(grams, wanted, order - 1)
    discounts = discounts_of(counts)
    contexts, starts = np.unique(grams >> ID_BITS, return_index=True)

    wanted = last_ids(wanted, order)
    kept = look_up(grams, counts - discounts, wanted)
    total = look_up(contexts, np.add.reduceat(counts, starts), wanted >> ID_BITS)
    freed = look_up(contexts, np.add.reduceat(discounts, starts), wanted >> ID_BITS)
    return np.where(total > 0, (kept + freed * shorter) / total.clip(min=1), shorter)


def bits_per_character(encode, training_texts, domains):
    training = ngrams_of(map(encode, training_texts))
    held_out = [ngrams_of(map(encode, texts)) for texts in domains.values()]
    # Every id after one common context goes along, to check that the model's probabilities add up to 1.
    every_id = training[0] >> ID_BITS << ID_BITS | np.arange(SIZE + 1, dtype=np.uint64)
    found = probabilities(training, np.concatenate([*held_out, every_id]))
    *by_domain, of_every_id = np.split(found, np.cumsum([len(grams) for grams in held_out]))
    assert np.isclose(of_every_id.sum(), 1), of_every_id.sum()
    characters = [sum(map(len, texts)) for texts in domains.values()]
    return [-np.log2(each).sum() / count for each, count in zip(by_domain, characters, strict=True)]


def tokenizers(unigrams):
    """Yield each tokenizer's name, and a function from a text to its ids."""
    yield "swe-lossless-32k", SWEEncoder.bundled("swe-lossless-32k").encode_to_numpy
    yield "sentencepiece unigram", unigrams.general(SIZE).encode
    yield "sentencepiece BPE", unigrams.bpe(SIZE).encode


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    unigram.add_arguments(parser)
    parser.add_argument("--every", type=int, default=2, help="fit the model to every Nth document [default: 2]")
    arguments = parser.parse_args()
    corpus = arguments.data / "corpus"
    training_texts = list(filter(None, read_texts(corpus / "train")))[:: arguments.every]
    domains = {path.stem: list(read_texts(path)) for path in sorted((corpus / "heldout").glob("*.jsonl"))}

    print(f"Fitted to {sum(map(len, training_texts)):,} characters\n")
    print(f"| Bits per character | {' | '.join(domains)} | Mean |")
    print("|---" + "|--:" * (len(domains) + 1) + "|")
    for name, encode in tokenizers(unigram.Unigrams(arguments)):
        bits = bits_per_character(encode, training_texts, domains)
        print(f"| {name} | {' | '.join(f'{each:.3f}' for each in [*bits, statistics.fmean(bits)])} |", flush=True)


if __name__ == "__main__":
    main()
