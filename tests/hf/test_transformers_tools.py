"""The tools of transformers that assume things of a tokenizer: words in a pipeline, and stop strings."""

import warnings

import pytest
import transformers
from transformers import AutoTokenizer

from support import require_module
from swe_tokenizer import SWETokenizer, SWETokenizerFast

torch = require_module("torch")


@pytest.fixture(params=["native", "fast", "portable"])
def load(request, tmp_path):
    def load(name, **options):
        tok = (SWETokenizerFast if request.param == "fast" else SWETokenizer).from_bundled(name, **options)
        if request.param != "portable":
            return tok
        tok.save_pretrained(tmp_path, portable=True)
        return AutoTokenizer.from_pretrained(tmp_path)

    return load


def tagger_of(places, tok):
    """A BERT with no layers, which tags a token by its embedding alone."""
    labels = {0: "O", 1: "B-LOC"}
    sizes = {"hidden_size": 2, "num_hidden_layers": 0, "num_attention_heads": 1, "initializer_range": 1e-6}
    model = transformers.BertForTokenClassification(
        transformers.BertConfig(vocab_size=len(tok), id2label=labels, **sizes)
    )
    with torch.no_grad():
        table = model.get_input_embeddings().weight
        table[:] = torch.tensor([1.0, 0.0])
        table[tok.convert_tokens_to_ids(places)] = torch.tensor([0.0, 1.0])
        model.classifier.weight[:] = torch.eye(2)
    return model.eval()


@pytest.mark.parametrize("name", ["swe-8k", "swe-lossless-16k"])
def test_the_pipeline_takes_each_piece_for_a_word(load, name):
    tok = load(name, style="bert")
    tag = transformers.pipeline("token-classification", tagger_of(["京都", "大阪"], tok), tokenizer=tok, device="cpu")
    for strategy in ("simple", "first", "max", "average"):
        with warnings.catch_warnings(action="error", category=UserWarning):
            found = tag("京都と大阪に行く", aggregation_strategy=strategy)
        assert [(each["word"], each["start"], each["end"]) for each in found] == [("京都", 0, 2), ("大阪", 3, 5)]


def written_until(stop_strings, tok, text):
    """What `generate` gives for a model that is bound to write `text`."""
    ids = tok.encode(text)
    config = transformers.GPT2Config(vocab_size=len(tok), n_embd=4, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    output = transformers.GPT2LMHeadModel(config).generate(
        torch.tensor([ids[:1]]),
        prefix_allowed_tokens_fn=lambda _, so_far: [ids[len(so_far)]],
        max_length=len(ids),
        stop_strings=stop_strings,
        tokenizer=tok,
    )
    return tok.decode(output[0])


def test_a_stop_string_stops_at_its_folded_form(load):
    tok, text = load("swe-8k"), "私は慶應へ行く👍それから"
    assert written_until(["慶應"], tok, text) == "私は慶応"
    assert written_until("👍", tok, text) == tok.decode(tok.encode("私は慶應へ行く👍"))


def test_a_stop_string_follows_the_fold_settings():
    tok = SWETokenizer.from_bundled("swe-lossless-16k", fold_width=True, fold_variants=True)
    assert written_until(["㈱髙"], tok, "私は㈱髙へ行く") == "私は(株)高"


def test_other_stop_strings_stay_as_they_are():
    lossless = SWETokenizer.from_bundled("swe-lossless-16k")
    assert transformers.StopStringCriteria(lossless, ["慶應", "\n"]).stop_strings == ("慶應", "\n")
    folding = SWETokenizerFast.from_bundled("swe-8k")
    foreign = transformers.PreTrainedTokenizerFast(tokenizer_object=folding.backend_tokenizer)
    assert transformers.StopStringCriteria(foreign, ["慶應", "あ"]).stop_strings == ("慶應", "あ")
