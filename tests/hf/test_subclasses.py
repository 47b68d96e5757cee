"""What a subclass may override, and what no program may replace."""

import copy
import warnings

import pytest

from swe_tokenizer import SWEEncoder, SWETokenizer


@pytest.mark.parametrize("method", ["prepare_for_tokenization", "_tokenize", "build_inputs_with_special_tokens"])
def test_an_override_that_calls_would_not_use_is_refused(cls, tiny_files, method):
    parent = type("Parent", (cls,), {method: lambda *given, **named: []})
    with pytest.raises(TypeError, match=f"Mine overrides {method}.*__call__"):
        type("Mine", (parent,), {})(*tiny_files["v2"])


def test_an_override_of_the_call_is_used(cls, tiny_files):
    class Mine(cls):
        def __call__(self, text, **options):
            return super().__call__(text.replace("昨日", "今日"), **options)

    with warnings.catch_warnings(action="error"):
        assert Mine(*tiny_files["v2"])("昨日") == cls(*tiny_files["v2"])("今日")


def test_a_subclass_keeps_attributes_of_its_own(tiny_files):
    tok = type("Mine", (SWETokenizer,), {})(*tiny_files["v2"])
    ids = tok.encode("今日は")
    tok._tokenizer, tok._lock = str.split, "mine"
    copied = copy.deepcopy(tok)
    assert (copied._tokenizer, copied._lock, copied.encode("今日は")) == (str.split, "mine", ids)


def test_the_encoder_cannot_be_replaced(make, tiny_files):
    tok = make()
    encoder = tok.swe_encoder
    with pytest.raises(AttributeError, match="make a new tokenizer"):
        tok.swe_encoder = SWEEncoder.from_files(*tiny_files["bundled"])
    assert tok.swe_encoder is encoder
