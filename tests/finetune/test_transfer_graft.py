import copy

import pytest
from finetune_support import build, byte_fallback, byte_level, grafted_pair, rows
from transformers import AutoModelForCausalLM, AutoTokenizer

from support import require_module
from swe_tokenizer.hf import SWETokenizer, save_graft, transfer_embeddings

torch = require_module("torch")


def tables(model):
    return [each.detach().clone() for each in (rows(model), *model.get_output_embeddings().parameters())]


@pytest.mark.parametrize(
    ("make_host", "model_type", "tied", "extra_rows", "dtype"),
    [
        (byte_level, "gpt2", True, 0, torch.float32),
        (byte_level, "llama", False, 5, torch.bfloat16),
        (byte_level, "phi", False, 1100, torch.float16),  # more spare rows than new tokens
        (byte_level, "phi", True, -1, torch.float32),
        (byte_fallback, "llama", False, 0, torch.float32),
    ],
)
def test_old_rows_stay_bit_for_bit_and_new_ones_start_from_their_pieces(
    make_host, model_type, tied, extra_rows, dtype, tmp_path
):
    host, grafted = grafted_pair(make_host)
    size = len(host) + extra_rows
    model = build(AutoModelForCausalLM, model_type, host, tie_word_embeddings=tied, vocab_size=size).to(dtype)
    before, settings = tables(model), model.generation_config.to_dict()
    transfer_embeddings(model, host, grafted).save_pretrained(tmp_path)
    assert model.generation_config.to_dict() == settings

    pieces = host.encode("リンゴ", add_special_tokens=False)
    (new_id,) = grafted.encode("リンゴ", add_special_tokens=False)
    for each in (model, AutoModelForCausalLM.from_pretrained(tmp_path, dtype=dtype)):
        assert (each.get_output_embeddings().weight is each.get_input_embeddings().weight) == tied
        for was, now in zip(before, tables(each), strict=True):
            assert len(now) == each.config.vocab_size == max(size, len(grafted))
            assert torch.equal(now[: min(size, len(host))], was[: len(host)])
            assert torch.equal(now[len(grafted) :], was[len(grafted) :])
            if was.dim() == 2:
                torch.testing.assert_close(now[new_id], was[pieces].float().mean(0).to(dtype))


def test_no_two_rows_are_equal():
    host, grafted = grafted_pair(byte_fallback)
    grafted = copy.deepcopy(grafted)
    grafted.add_tokens(["今今", "a今", "今a"])
    now = rows(transfer_embeddings(build(AutoModelForCausalLM, "llama", host), host, grafted))
    assert torch.pdist(now).min() > 0.01


def test_a_saved_graft_and_tokens_added_to_it(tmp_path):
    host, grafted = grafted_pair(byte_level)
    save_graft(grafted, tmp_path)
    grafted = AutoTokenizer.from_pretrained(tmp_path)
    grafted.add_tokens(["AB"])
    grafted.add_special_tokens({"pad_token": "<pad>"})
    model = transfer_embeddings(build(AutoModelForCausalLM, "gpt2", host), host, grafted)
    assert len(rows(model)) == len(grafted)
    torch.testing.assert_close(rows(model)[-2], rows(model)[host.encode("AB")].mean(0))


def test_a_second_transfer_is_refused_as_it_would_wipe_what_was_learnt():
    host, grafted = grafted_pair(byte_level)
    model = transfer_embeddings(build(AutoModelForCausalLM, "gpt2", host), host, grafted)
    with pytest.raises(ValueError, match="already has embeddings for this graft"):
        transfer_embeddings(model, host, grafted)
    larger = copy.deepcopy(grafted)
    larger.add_tokens(["AB"])
    with pytest.raises(ValueError, match="pass that grafted tokenizer as old_tokenizer"):
        transfer_embeddings(model, host, larger)
    before = rows(model)
    assert torch.equal(rows(transfer_embeddings(model, grafted, larger))[:-1], before)


def test_a_graft_on_to_another_host_is_refused():
    host = byte_fallback()
    with pytest.raises(ValueError, match="was not grafted on to old_tokenizer"):
        transfer_embeddings(build(AutoModelForCausalLM, "gpt2", host), host, grafted_pair(byte_level)[1])


@pytest.mark.filterwarnings("ignore:new_tokenizer lacks added tokens")
def test_a_grafted_model_can_still_switch(tiny_files):
    host, grafted = grafted_pair(byte_level)
    model = transfer_embeddings(build(AutoModelForCausalLM, "gpt2", host), host, grafted)
    learnt = rows(model)[grafted.encode("リンゴ")]
    ours = SWETokenizer(*tiny_files["lossless"])
    assert torch.equal(rows(transfer_embeddings(model, grafted, ours))[ours.encode("リンゴ")], learnt)
    assert "swe_graft" not in model.config.to_dict()
