"""Pickles that earlier releases made open, and give what they gave there.

Each fixture holds, for one release and one version of transformers, the pickles and what that release made of them.
"""

import lzma
import pickle
from pathlib import Path

import pytest
import transformers

MAJOR = transformers.__version__.partition(".")[0]


@pytest.fixture(params=["0.1.0", "0.2.0", "0.3.0"])
def released(request):
    path = Path(__file__).parent / "fixtures" / "pickles" / f"{request.param}-transformers{MAJOR}.pickle.xz"
    return pickle.loads(lzma.decompress(path.read_bytes()))


@pytest.mark.filterwarnings("ignore:this pickled tokenizer has a changed backend_tokenizer")
def test_tokenizers(released):
    for name, (pickled, record) in released["tokenizers"].items():
        first = pickle.loads(pickled)
        has_refused_edit = name.endswith(("-changed", "-recut"))
        wanted = transformers.PreTrainedTokenizerFast.__name__ if has_refused_edit else record["class"]
        for tok in (first, pickle.loads(pickle.dumps(first))):
            output = tok(*released["texts"])
            assert (type(tok).__name__, dict(output), len(tok)) == (wanted, record["output"], record["size"])
            assert (sorted(tok.all_special_tokens), tok.model_max_length) == (record["special"], record["max"])
            assert tok.decode(output["input_ids"], skip_special_tokens=True) == record["decoded"]
        assert first.add_tokens("<new>") == 1
        assert first.backend_tokenizer.token_to_id("<new>") == record["size"] in first.encode("<new>")


def test_results(released):
    for pickled, record in released["batches"].values():
        batch = pickle.loads(pickled)
        assert dict(batch) == record["data"]
        if record["words"] is not None:
            assert (batch.word_ids(), batch.tokens(1)) == (record["words"], record["tokens"])
