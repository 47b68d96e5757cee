"""The trainer's arithmetic, against a matcher and a search that are slow but plainly right."""

import itertools
import re
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from swe_tokenizer.training.lattice import Lattice
from swe_tokenizer.training.segments import ONE_SCRIPT
from swe_tokenizer.training.subtree import best_subtree
from swe_tokenizer.training.trie import Runs, Trie

ANYTHING = re.compile(".+")
RUNS = st.dictionaries(
    st.text("あいうえお", min_size=2, max_size=9) | st.text("山川田𠮟", min_size=2, max_size=6), st.integers(1, 9)
)


def greedy_tokens(runs, pieces):
    pattern = re.compile("|".join([*sorted(pieces, key=len, reverse=True), "."]))
    return sum(weight * len(pattern.findall(run)) for run, weight in runs.items())


def compounds(trie, values):
    return {piece: value for piece, value in zip(trie.pieces, values, strict=True) if len(piece) > 1}


def stands_once_in_a_run(piece, runs):
    """Elsewhere a gain is an estimate."""
    return all(run.find(piece) == run.rfind(piece) for run in runs)


@given(RUNS, st.integers(2, 6), st.randoms())
def test_gains_are_what_the_greedy_matcher_saves(weights, longest, generator):
    runs = Runs(weights)
    trie = Trie(runs, ONE_SCRIPT.piece, longest)
    places = Counter()
    for run, weight in weights.items():
        for length in range(2, longest + 1) if run[0] in "あいうえお" else (2,):
            for start in range(len(run) - length + 1):
                places[run[start : start + length]] += weight
    assert compounds(trie, trie.occurrences) == compounds(trie, trie.occurrences_in(runs)) == places

    chosen = {piece for piece in places if generator.random() < 0.5}
    for piece, gain in compounds(trie, Lattice(runs, trie, trie.mask(chosen)).gains_over_next_best()).items():
        if stands_once_in_a_run(piece, weights):
            assert gain == greedy_tokens(weights, chosen - {piece}) - greedy_tokens(weights, chosen | {piece})


@given(RUNS, st.randoms())
def test_the_gains_along_a_branch_add_up_to_what_it_saves(weights, generator):
    runs = Runs(weights)
    trie = Trie(runs, ANYTHING, 5)
    ends = [piece for piece in trie.pieces if generator.random() < 0.2]
    chosen = {piece[:length] for piece in ends for length in range(2, len(piece) + 1)}
    gains = compounds(trie, Lattice(runs, trie, trie.mask(chosen)).gains_over_parent())
    for piece in gains.keys() - chosen:
        branch = {piece[:length] for length in range(2, len(piece) + 1)} - chosen
        if stands_once_in_a_run(min(branch, key=len), weights):
            saved = greedy_tokens(weights, chosen) - greedy_tokens(weights, chosen | branch)
            assert sum(map(gains.get, branch)) == saved


@given(RUNS, st.integers(0, 40), st.randoms())
def test_a_subtree_has_its_size_its_prefixes_and_its_characters(weights, extra, generator):
    trie = Trie(Runs({"山川田": 1} | weights), ANYTHING, 5)
    kept = {"山", "川", "山川"}
    gains = np.array([generator.randint(-5, 20) if piece else 0 for piece in trie.pieces], float)
    chosen = set(itertools.compress(trie.pieces, best_subtree(trie, gains, len(kept) + extra, trie.mask(kept))))
    assert len(chosen) == min(len(kept) + extra, len(trie) - 1)
    assert chosen >= kept | set("".join(chosen)) | {piece[:-1] for piece in chosen if len(piece) > 1}


def test_a_branch_pays_for_prefixes_that_save_nothing():
    trie = Trie(Runs({"ありがとう": 1, "ねこ": 1, "いぬ": 1, "さる": 1}), ANYTHING, 5)
    characters = trie.lengths == 1

    def choice(thanks):
        gains = {"ありがとう": thanks, "ねこ": 10, "いぬ": 10, "さる": 10, "とう": 10}
        chosen = best_subtree(trie, np.array([gains.get(p, 0.0) for p in trie.pieces]), sum(characters) + 4, characters)
        return set(itertools.compress(trie.pieces, chosen & ~characters))

    assert choice(thanks=48) == {"あり", "ありが", "ありがと", "ありがとう"}
    assert choice(thanks=32) == {"ねこ", "いぬ", "さる", "とう"}


def test_a_limit_drops_rare_candidates_but_never_a_kept_one():
    trie = Trie(Runs({"ねこ": 9, "いぬ": 1, "a+b": 0}), ONE_SCRIPT.piece, 5, kept={"a+b"}, limit=3)
    assert compounds(trie, trie.occurrences) == {"ねこ": 9, "a+": 0, "a+b": 0}
