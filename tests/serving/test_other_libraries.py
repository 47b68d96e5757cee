"""The ways that docs/serving.md gives for Outlines, Chonkie and lm-evaluation-harness."""

import re

import pytest
from tiny_models import tiny_model
from transformers import AutoTokenizer

from support import require_module
from swe_tokenizer import SWEEncoder, SWETokenizer, SWETokenizerFast
from swe_tokenizer.vocabulary import catalog

TEXT = "今日は天気です。すももはリンゴです。" * 3


@pytest.fixture(scope="module")
def ours(tiny_files):
    return SWETokenizerFast(*tiny_files["lossless"])


@pytest.fixture(scope="module")
def stock(ours, tmp_path_factory):
    folder = tmp_path_factory.mktemp("portable")
    ours.save_pretrained(folder, portable=True)
    return AutoTokenizer.from_pretrained(folder)


def outlines_text(tokenizer, pattern, backend):
    outlines = require_module("outlines")
    model = outlines.from_transformers(tiny_model("llama", tokenizer), tokenizer)
    with require_module("torch").compiler.set_stance("force_eager"):  # compiling the masks takes half a minute
        return model("今日は", outlines.types.Regex(pattern), backend=backend, max_new_tokens=40, do_sample=False)


@pytest.mark.parametrize("backend", ["llguidance", "xgrammar"])
@pytest.mark.parametrize("text", ["今日 the 天気", "a  the"])
def test_outlines_with_a_grammar_engine_as_its_backend(stock, backend, text):
    require_module(backend)
    assert outlines_text(stock, text, backend) == text


def test_chonkie_takes_the_stock_class_or_the_backend(ours, stock):
    chonkie = require_module("chonkie")
    for tokenizer in (stock, ours.backend_tokenizer):
        chunks = chonkie.TokenChunker(tokenizer, chunk_size=8)(TEXT)
        assert "".join(chunk.text for chunk in chunks) == TEXT
        assert [chunk.token_count for chunk in chunks[:2]] == [8, 8]
        assert sum(chunk.token_count for chunk in chunks) == len(ours.encode(TEXT))


def test_the_harness_scores_an_answer_that_follows_a_space_or_a_line_break(stock):
    torch = require_module("torch")
    model = tiny_model("llama", stock)
    harness = require_module("lm_eval.models.huggingface").HFLM(model, tokenizer=stock, device="cpu")
    request = require_module("lm_eval.api.instance").Instance

    def score(context, answer):
        [(found, _)] = harness.loglikelihood([request("loglikelihood", {}, (context, answer), 0)], disable_tqdm=True)
        return found

    def true_score(answer):
        ids = torch.tensor(stock.encode("今") + stock.encode(answer))
        loss = torch.nn.functional.cross_entropy(model(ids[None]).logits[0, :-1], ids[1:], reduction="sum")
        return pytest.approx(-loss.item(), rel=1e-4)

    for answer in (" 日です", "\n日です"):
        assert score("今", answer) == true_score(answer)


@pytest.mark.parametrize("name", catalog.LOSSLESS)
def test_no_piece_reaches_from_a_word_into_the_space_after_it(name):
    pieces = [piece for (piece,) in SWEEncoder.bundled(name).vocabulary.spellings]
    assert [piece for piece in pieces if re.search(r"\S\s", piece)] == []


def test_our_classes_point_to_their_own_trainer(ours):
    with pytest.raises(NotImplementedError, match="train_vocabulary"):
        ours.train_new_from_iterator(["今日は です"], 300)
    assert not hasattr(SWETokenizer, "train_new_from_iterator")
