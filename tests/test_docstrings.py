"""Every example in a docstring runs as written, offline, in a folder with tiny models and a folder `texts`."""

import doctest
import importlib

import pytest
from stand_ins import write_models_named_in, write_texts

from support import ROOT, require

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "swe_tokenizer").rglob("*.py"))
    if b">>> " in path.read_bytes()
}


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_of_a_module(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = MODULES[name].read_text("utf-8")
    assert "+SKIP" not in source
    write_models_named_in(source, tmp_path)
    write_texts(tmp_path / "texts")
    try:
        results = doctest.testmod(importlib.import_module(name), raise_on_error=True, optionflags=doctest.ELLIPSIS)
    except doctest.DocTestFailure as failure:
        pytest.fail(f"{failure.example.source}should give {failure.example.want}but gave {failure.got}")
    except doctest.UnexpectedException as failure:
        error = failure.exc_info[1]
        require(not isinstance(error, ImportError), f"needs an extra: {error}")
        raise error from None
    assert results.attempted == source.count(">>> ")  # doctest passes over a docstring that it cannot reach
