"""The sampled softmax with which a graft is trained."""

import pytest

from support import require_module

torch = require_module("torch")
draw_candidates = require_module("swe_tokenizer.adapt.candidates").draw_candidates

SIZE = 50_000


@pytest.fixture
def shares():
    """They fall off as the frequencies of words do."""
    shares = torch.arange(1.0, SIZE + 1) ** -1.3
    return shares / shares.sum()


def test_few_tokens_are_scored_but_the_common_and_the_needed_always_are(shares):
    needed = torch.tensor([49_999, 30_000, 30_000])
    candidates = draw_candidates(shares, needed, seed=0)
    assert len(candidates.ids) < SIZE / 5
    assert candidates.ids[:100].tolist() == list(range(100))
    assert candidates.ids[candidates.places(needed)].tolist() == needed.tolist()
    assert candidates.weights[candidates.places(needed)].tolist() == [1, 1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_the_loss_is_close_to_that_over_all_tokens(shares, seed):
    logits = 0.5 * shares.log()[None]  # a model that gives most of its probability to rare tokens
    candidates = draw_candidates(shares, torch.tensor([0]), seed)
    of_each_token = candidates.weighted(logits[:, candidates.ids]).log_softmax(1) - candidates.weights.log()
    estimate = -(candidates.narrowed(shares[None]) * of_each_token).sum()
    assert float(estimate) == pytest.approx(float(-(shares * logits.log_softmax(1)).sum()), abs=0.05)
