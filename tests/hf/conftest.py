import pytest

from swe_tokenizer import SWETokenizer, SWETokenizerFast


@pytest.fixture(params=[SWETokenizer, SWETokenizerFast], ids=["native", "fast"])
def cls(request):
    return request.param


@pytest.fixture
def make(cls, tiny_files):
    """Make a tokenizer of each class on a tiny vocabulary."""
    return lambda rule_set="v2", **options: cls(*tiny_files[rule_set], **options)
