import copy
import math
import random

import pytest
from finetune_support import build, byte_fallback, byte_level, grafted_pair, rows
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForMaskedLM

from support import require_module
from swe_tokenizer.hf import adapt_embeddings, bits_per_character, transfer_embeddings

torch = require_module("torch")
counts = require_module("swe_tokenizer.adapt.counts")
tokens = require_module("swe_tokenizer.adapt.tokens")
torch.set_num_threads(1)

PHRASES = ["リンゴです。", "すももは、", "ガイドあいます。", "今日ももか"]
ENGLISH = "a bad cab, and a dab"


def sentences(count, seed):
    generator = random.Random(seed)
    return ["".join(generator.choices(PHRASES, k=8)) for _ in range(count)]


TEXTS = sentences(100, seed=0)
UNSEEN = sentences(1, seed=1)[0]


def japanese_ids(grafted):
    return tokens.graft_tokens(grafted).japanese_ids.tolist()


def adapt(model, host, grafted, **options):
    return adapt_embeddings(model, host, grafted, **{"texts": TEXTS, "steps": 2, "progress": False} | options)


@torch.no_grad()
def run(model, tokenizer, text):
    ids = torch.tensor([tokenizer.encode(text)])
    return model(ids, labels=ids, output_hidden_states=True)


@pytest.fixture
def gpt2():
    host, grafted = grafted_pair(byte_level)
    model = build(AutoModelForCausalLM, "gpt2", host, hidden_size=32)
    for name, parameter in model.named_parameters():  # so that the last state shows which token was read
        if "ln_" in name and name.endswith("weight"):
            torch.nn.init.ones_(parameter)
        elif ".h." in name or "wpe" in name:
            parameter.data *= 0.1
    return model, host, grafted


@pytest.mark.parametrize(
    ("make_host", "model_type", "tied", "dtype"),
    [
        (byte_level, "gpt2", True, torch.float32),
        (byte_level, "phi", False, torch.float32),
        (byte_fallback, "llama", False, torch.bfloat16),
    ],
)
def test_japanese_is_learnt_and_other_text_is_read_exactly_as_before(make_host, model_type, tied, dtype, monkeypatch):
    host, grafted = grafted_pair(make_host)
    original = build(AutoModelForCausalLM, model_type, host, tie_word_embeddings=tied).to(dtype)
    transferred = transfer_embeddings(copy.deepcopy(original), host, grafted)
    # A model with random weights cannot tell the languages apart, so keeping English would undo its Japanese.
    monkeypatch.setattr("swe_tokenizer.adapt.teaching._AIMED_LOSS", math.inf)
    barely, adapted = (
        adapt(copy.deepcopy(original), host, grafted, steps=steps, bf16=dtype is torch.bfloat16) for steps in (1, 40)
    )
    losses = [run(each, grafted, UNSEEN).loss.item() for each in (transferred, barely, adapted)]
    assert losses[0] - 2 > losses[1] > losses[2] * 1.5

    before, after = run(original, host, ENGLISH), run(adapted, grafted, ENGLISH)
    assert torch.equal(before.hidden_states[-1], after.hidden_states[-1])
    others = sorted(set(range(len(host))).difference(japanese_ids(grafted)))
    for was, now in zip(original.parameters(), adapted.parameters(), strict=True):
        assert torch.equal(was, now) if was.shape == now.shape else torch.equal(was[others], now[others])
        assert (now.dtype, now.requires_grad, now.grad) == (dtype, True, None)
    (seen,) = grafted.encode("リンゴ")
    assert not torch.equal(rows(adapted)[seen], rows(barely)[seen])


@pytest.mark.parametrize(
    ("make_host", "trained", "kept"),
    [
        (byte_level, ["ãģ", "å", "é"], ["ã", "ģ", "ä", "ï", "a", "<eos>"]),
        (byte_fallback, ["今", "<0xE5>"], ["<0xE3>", "<0x81>", "ab", "▁", "</s>"]),
    ],
)
def test_a_token_that_other_languages_use_is_never_trained(make_host, trained, kept):
    grafted = grafted_pair(make_host)[1]
    ids = set(japanese_ids(grafted))
    assert set(grafted.convert_tokens_to_ids(trained)) <= ids
    assert ids.isdisjoint([*grafted.convert_tokens_to_ids(kept), *grafted.encode("café ㅋㅋ 안녕 привет ❤️ “…” ㎏")])


def test_other_texts_keep_japanese_tokens_out_of_their_language(gpt2):
    model, host, grafted = gpt2
    russian = "привет, как дела? " * 3

    def japanese_share(**options):
        adapted = adapt(copy.deepcopy(model), host, grafted, steps=30, **options)
        return run(adapted, grafted, russian).logits.softmax(2)[..., len(host) :].sum(2).mean()

    assert japanese_share(other_texts=iter([russian])) < 0.8 * japanese_share(other_texts=[ENGLISH])


def test_a_model_from_the_graft_command_gives_the_same_result_whatever_the_seed(gpt2, tmp_path):
    model, host, grafted = gpt2
    transfer_embeddings(copy.deepcopy(model), host, grafted).save_pretrained(tmp_path)
    loaded = adapt(AutoModelForCausalLM.from_pretrained(tmp_path), host, grafted)
    torch.manual_seed(1)
    torch.testing.assert_close(rows(adapt(model, host, grafted)), rows(loaded))


def test_a_model_that_knows_more_than_pairs_tell_is_not_taught_to_forget_it(gpt2):
    model, host, grafted = gpt2
    text = "すあであかあはあ" * 6  # after あ, the pairs leave four choices, and the token before only one
    ids = torch.tensor([grafted.encode(text * 2)[start : start + 48] for start in range(8)])
    optimizer = torch.optim.Adam(transfer_embeddings(model, host, grafted).parameters(), 0.01)
    for _ in range(200):
        optimizer.zero_grad()
        model(ids, labels=ids).loss.backward()
        optimizer.step()
    text = text[:40]
    assert run(model, grafted, text).loss < 0.1
    adapt(model, host, grafted, texts=[text * 100], steps=20)
    assert run(model, grafted, text).loss < 0.2 < math.log(4) / 2


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [pytest.param({}, True, id="the same graft"), pytest.param({"first_id": 5}, False, id="an earlier graft")],
)
def test_adapted_rows_are_not_fitted_again_even_to_text_that_they_predict_badly(
    gpt2, tmp_path, capsys, change, is_kept
):
    model, host, grafted = gpt2
    adapt(model, host, grafted, train_layers=True, steps=3).save_pretrained(tmp_path)
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    model.config.swe_adapted |= change
    adapt(model, host, grafted, texts=["ドイガかすでゴンリ" * 200], train_layers=True, steps=1, progress=True)
    assert ("Fitting the new rows" not in capsys.readouterr().err) == is_kept
    assert model.config.swe_adapted["steps"] == (4 if is_kept else 1)


@pytest.mark.parametrize("stored", [{"version": 2, "steps": 3}, {"version": 1}, "3"])
def test_a_record_of_training_that_cannot_be_read_is_refused(gpt2, stored):
    model, host, grafted = gpt2
    transfer_embeddings(model, host, grafted).config.swe_adapted = stored
    with pytest.raises(ValueError, match="swe_adapted in this model's config is damaged or from a later release"):
        adapt(model, host, grafted)


def test_a_model_with_fewer_positions_than_a_window():
    host, grafted = grafted_pair(byte_level)
    assert len(rows(adapt(build(AutoModelForCausalLM, "gpt2", host, n_positions=16), host, grafted))) == len(grafted)


def test_pair_counts():
    ids = torch.tensor([0, 1, 0, 1, 0, 2, 3, 0])
    found, kept = counts.count_pairs([ids[:5], ids[4:]], size=5, first_new_id=2)
    after = found.following(torch.tensor([3, 0, 4]))
    torch.testing.assert_close(after.sum(1), torch.ones(3))
    assert after[:2].argmax(1).tolist() == [0, 1] and after.min() > 0 and len(kept) == 9
    # A pair that was seen once is no evidence for itself.
    assert found.loss(ids[4:5], ids[5:6]) > 0.5 - after[1, 2].log()


def test_counting_takes_in_all_the_text_within_its_limits(monkeypatch):
    monkeypatch.setattr(counts, "MOST_PAIRS", 40)
    monkeypatch.setattr(counts, "MOST_CHUNKS", 4)
    chunks = (torch.tensor([0, 1, 0, 1, number]) for number in range(2, 200))
    found, kept = counts.count_pairs(chunks, size=200, first_new_id=2)
    assert (found.totals[0], len(kept)) == (2 * 198, 20)
    assert found.totals[1] < 198 + 40 and kept.max() > 10


def test_every_text_ends_in_the_end_token_and_a_typed_one_is_text(gpt2):
    found = tokens.graft_tokens(grafted := gpt2[2])
    [ids] = counts.encoded_chunks(found.backend, ["リンゴ", "<eos>です"], found.end_id)
    assert (grafted.decode(ids), ids.tolist().count(found.end_id)) == ("リンゴ<eos><eos>です<eos>", 2)


def test_with_the_layers_japanese_is_learnt_and_other_text_stays_within_two_percent(gpt2):
    model, host, grafted = gpt2
    words = ["a bad cab", "and a dab", "be a bee", "dead ace"]
    generator = random.Random(0)
    english = [", ".join(generator.choices(words, k=20)) for _ in range(40)]
    ids = torch.tensor([host.encode(text)[:128] for text in english[:8]])
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        model(ids, labels=ids).loss.backward()
        optimizer.step()
    barely, whole = (
        adapt(copy.deepcopy(model), host, grafted, other_texts=english[:30], steps=steps, train_layers=True)
        for steps in (2, 300)
    )
    assert bits_per_character(whole, grafted, [UNSEEN]) < 0.7 * bits_per_character(barely, grafted, [UNSEEN])
    assert not whole.transformer.h[0].mlp.c_fc.weight.equal(model.transformer.h[0].mlp.c_fc.weight)
    assert bits_per_character(whole, grafted, english[30:]) <= 1.02 * bits_per_character(model, host, english[30:])


def test_bits_per_character_is_the_loss_for_each_character(gpt2):
    model, host, _ = gpt2
    ids = torch.tensor([[host.bos_token_id, *host.encode("abcあ")]])
    nats = model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
    assert bits_per_character(model, host, ["abcあ", " "]) == pytest.approx(nats / math.log(2) / 4)
    with pytest.raises(TypeError, match="put a text in a list"):
        bits_per_character(model, host, "abc")


def test_a_lack_of_memory_is_named_with_what_to_lower(gpt2):
    model, host, grafted = gpt2
    model.transformer.h[0].register_forward_pre_hook(lambda *_: torch.empty(1 << 46))
    with pytest.raises(MemoryError, match=r"ran out of memory\. Lower the batch size"):
        adapt(model, host, grafted)


def test_bf16_keeps_the_weights_in_bfloat16_and_the_batch_is_the_users(gpt2):
    model, host, grafted = gpt2
    seen = []
    layer = model.to(torch.bfloat16).transformer.h[0].mlp.c_fc
    layer.register_forward_pre_hook(lambda _, inputs: seen.append((layer.weight.dtype, len(inputs[0]))))
    adapt(model, host, grafted, bf16=True, batch_size=9)
    assert {dtype for dtype, _ in seen} == {torch.bfloat16} and (torch.bfloat16, 9 + 3) in seen


@pytest.mark.parametrize(
    ("auto_class", "model_type", "options", "error", "message"),
    [
        (AutoModel, "gpt2", {}, ValueError, "AutoModelForCausalLM"),
        (AutoModelForMaskedLM, "bert", {}, ValueError, "AutoModelForCausalLM"),
        (AutoModelForCausalLM, "gpt2", {"other_texts": "Hello"}, TypeError, "other_texts must be an iterable"),
        (AutoModelForCausalLM, "gpt2", {"other_texts": []}, ValueError, "other_texts is empty"),
        (AutoModelForCausalLM, "gpt2", {"texts": ["Hello"]}, ValueError, "not Japanese"),
    ],
)
def test_what_is_refused_leaves_the_model_unchanged(auto_class, model_type, options, error, message):
    host, grafted = grafted_pair(byte_level)
    model = build(auto_class, model_type, host)
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(error, match=message):
        adapt(model, host, grafted, **options)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
