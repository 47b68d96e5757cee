"""Folders that releases have saved must load for ever, with the same ids. Add new fixtures; never change these."""

import json
from pathlib import Path

import pytest
import transformers
from transformers import AutoTokenizer

from swe_tokenizer import SWETokenizer, SWETokenizerFast

FIXTURES = Path(__file__).parent / "fixtures"
# These versions give the stock class, with the same ids, for most folders that have no auto_map.
OVERRULES_FORMAT_1 = transformers.__version__.startswith(tuple(f"5.{minor}." for minor in range(9)))
CASES = {
    f"{path.parent.name}/{name}": expected
    for path in sorted(FIXTURES.glob("*/expected.json"))
    for name, expected in json.loads(path.read_bytes()).items()
}


def test_there_is_a_folder_for_each_class_and_style():
    assert {f"format-1/{kind}-{style}" for kind in ("native", "fast") for style in ("gpt2", "bert")} <= set(CASES)
    assert {"format-2/lossless", "format-2/text", "format-1-with-auto-map/saved-by-stock"} <= set(CASES)


@pytest.mark.parametrize("loader", [AutoTokenizer, SWETokenizer, SWETokenizerFast])
@pytest.mark.parametrize("name", CASES)
def test_released_folder(name, loader):
    tok, expected = loader.from_pretrained(FIXTURES / name), CASES[name]
    output = tok(*expected["texts"])
    assert dict(output) == expected["output"]
    assert tok.decode(output["input_ids"], skip_special_tokens=True) == expected["decoded"]
    assert (len(tok), tok.pad_token_id) == (expected["size"], expected["pad"])
    if loader is AutoTokenizer and expected["class"] and not (OVERRULES_FORMAT_1 and name.startswith("format-1/")):
        assert type(tok).__name__ == expected["class"]
