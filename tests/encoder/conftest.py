import pytest

from support import require
from swe_tokenizer import matcher


@pytest.fixture(params=["native", "python"])
def backend(request, monkeypatch):
    """Encoders made during the test use this back end."""
    if request.param == "native":
        require(matcher.BACKEND == "native", "needs the C matcher")
    monkeypatch.setattr(matcher, "BACKEND", request.param)
    monkeypatch.setattr(matcher, "_import_error", None)
    return request.param
