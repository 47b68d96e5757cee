import copy
import itertools
import math
import random
import signal

import pytest
import transformers
from finetune_support import build, byte_level, grafted_pair, rows, sentencepiece, word_piece
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from support import require_module
from swe_tokenizer.adapt import alignment, embeddings, texts
from swe_tokenizer.hf import SWETokenizer, SWETokenizerFast, adapt_embeddings, transfer_embeddings

torch = require_module("torch")
frequencies = require_module("swe_tokenizer.adapt.frequencies")
torch.set_num_threads(1)
pytestmark = pytest.mark.filterwarnings("ignore:new_tokenizer lacks added tokens")

WORDS = ["今日は", "天気です", "すもも", "リンゴ", "ガイド", "あいます", "、", "もも"]
PIECES = [*"、。今日天気はですもあリガ", "です", "リンゴ", "##リンゴ", "##ガイド", "ガイド"]
PIECES += [f"##{char}" for char in "はですもあいま"]


def sentences(count, seed):
    generator = random.Random(seed)
    return ["".join(generator.choices(WORDS, k=5)) + "。" for _ in range(count)]


TEXTS = sentences(200, seed=0)
UNSEEN = [text for text in sentences(30, seed=1) if text not in TEXTS]


def adapt(model, old, new, texts=TEXTS, **options):
    return adapt_embeddings(model, old, new, texts, **{"steps": 2, "progress": False} | options)


def tiny(auto_class, model_type, old, **settings):
    return build(auto_class, model_type, old, **{"num_hidden_layers": 2} | settings)


@torch.no_grad()
def hidden_states(model, tokenizer):
    """The first layer's states on the unseen sentences: at each character for an encoder, at the end for a decoder."""
    found = []
    for text in UNSEEN:
        encoding = tokenizer(text)
        states = model(torch.tensor([encoding["input_ids"]]), output_hidden_states=True).hidden_states[1][0]
        is_encoder = tokenizer.num_special_tokens_to_add() > 0
        found.append(states[[encoding.char_to_token(at) for at in range(len(text))] if is_encoder else [-1]])
    return torch.cat(found)


@pytest.fixture
def bert_style(tiny_files):
    return SWETokenizer(*tiny_files["bundled"], style="bert")


@pytest.fixture
def bert():
    old = word_piece(PIECES)
    return tiny(AutoModelForMaskedLM, "bert", old), old


@pytest.mark.parametrize(
    ("auto_class", "model_type", "make_old", "new_class", "rule_set", "style"),
    [
        (AutoModelForMaskedLM, "bert", lambda: word_piece(PIECES), SWETokenizerFast, "bundled", "bert"),
        (AutoModel, "roberta", lambda: word_piece(PIECES), SWETokenizer, "lossless", "bert"),
        (AutoModel, "llama", byte_level, SWETokenizer, "lossless", "gpt2"),
        (AutoModelForCausalLM, "llama", lambda: sentencepiece(PIECES), SWETokenizerFast, "bundled", "gpt2"),
    ],
)
def test_adapting_comes_nearer_the_old_model_on_unseen_text_and_reloads(
    auto_class, model_type, make_old, new_class, rule_set, style, tiny_files, tmp_path
):
    old, new = make_old(), new_class(*tiny_files[rule_set], style=style)
    original = tiny(auto_class, model_type, old)
    wanted = hidden_states(original, old)
    transferred = transfer_embeddings(copy.deepcopy(original), old, new)
    barely, adapted = (adapt(copy.deepcopy(original), old, new, steps=steps) for steps in (1, 150))
    far, near, nearest = ((hidden_states(each, new) - wanted).norm() for each in (transferred, barely, adapted))
    assert nearest < 0.95 * far and nearest < 0.99 * near  # `near` has the better first rows, but no training

    adapted.save_pretrained(tmp_path)
    new.save_pretrained(tmp_path)
    reloaded = auto_class.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    torch.testing.assert_close(hidden_states(*reloaded), hidden_states(adapted, new))


@pytest.mark.parametrize(
    ("auto_class", "model_type", "settings"),
    [
        *((AutoModelForMaskedLM, name, {}) for name in ("bert", "distilbert", "mpnet", "electra", "deberta-v2")),
        (AutoModelForMaskedLM, "bert", {"tie_word_embeddings": False, "max_position_embeddings": 12}),
        (transformers.AutoModelForSequenceClassification, "xlm-roberta", {}),
        *((AutoModelForCausalLM, name, {}) for name in ("gpt2", "gpt_neox", "phi")),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_only_the_embeddings_and_lower_layers_change(auto_class, model_type, settings, dtype, bert_style):
    old = word_piece(PIECES)
    old.model_max_length = 10
    model = tiny(auto_class, model_type, old, **settings).to(dtype).train()
    next(model.parameters()).requires_grad_(False)
    before = copy.deepcopy(model)
    with torch.no_grad():
        assert adapt(model, old, bert_style, bf16=dtype is torch.bfloat16) is model

    pairs = list(zip(before.named_parameters(), model.parameters(), strict=True))
    changed = [name for (name, was), now in pairs if was.shape == now.shape and not torch.equal(was, now)]
    assert any(".0." in name for name in changed) and not any(".1." in name for name in changed)
    for (_, was), now in pairs:
        assert (now.dtype, now.requires_grad, now.grad) == (was.dtype, was.requires_grad, None)
    assert all(module.training for module in model.modules())
    assert model(input_ids=torch.tensor([bert_style.encode("今日は")])).logits.isfinite().all()
    assert bert_style.model_max_length == 10


def test_a_row_starts_from_the_old_tokens_that_cover_it_in_real_text(bert, bert_style):
    model, old = bert
    old_rows = rows(model)
    adapt(model, old, bert_style, ["すもも。リンゴ。"] * 50, steps=1)
    for token, old_token in {"リンゴ": "リンゴ", "。": "。"}.items():
        torch.testing.assert_close(
            rows(model)[bert_style.encode(token)[1]], old_rows[old.get_vocab()[old_token]], atol=0.01, rtol=0
        )

    # Alone, い is unknown to the old tokenizer and は is word-initial. Here both continue a word.
    model = tiny(AutoModelForMaskedLM, "bert", old)
    adapt(model, old, bert_style, ["あいは。"] * 500, steps=1)
    for token in "いは":
        torch.testing.assert_close(
            rows(model)[bert_style.encode(token)[1]], old_rows[old.get_vocab()[f"##{token}"]], atol=0.01, rtol=0
        )


@pytest.mark.parametrize("model_type", ["gpt2", "phi"])
def test_a_decoder_predicts_unseen_text_better_than_after_a_transfer(model_type, tiny_files):
    old, new = byte_level(), SWETokenizer(*tiny_files["lossless"])
    original = tiny(AutoModelForCausalLM, model_type, old)
    ids = torch.tensor([new.encode("".join(UNSEEN[:5]))])
    transferred = transfer_embeddings(copy.deepcopy(original), old, new)
    barely, adapted = (adapt(copy.deepcopy(original), old, new, steps=steps) for steps in (1, 40))
    losses = [each(ids, labels=ids).loss.item() for each in (transferred, barely, adapted)]
    assert losses[0] - 1 > losses[1] > losses[2]  # the first gain is from the tokens' frequencies alone


@pytest.mark.parametrize(
    ("make_old", "text", "expected"),
    [
        (
            lambda: word_piece(PIECES),
            "今日猫リンゴ",
            [("[CLS]", "<cls>"), ("今日", "今"), ("今日", "日"), ("リンゴ", "リンゴ"), ("[SEP]", "<sep>")],
        ),
        (sentencepiece, "日 今日", [("日", "日"), ("<SP>", "▁今日"), ("今日", "▁今日")]),
    ],
)
def test_tokens_are_paired_by_the_text_that_they_share(make_old, text, expected, bert_style):
    old = make_old()
    ours, theirs = list(alignment.cut(bert_style, [text, text])), list(alignment.cut(old, [text, text]))
    pairs = alignment.overlaps(ours, theirs)
    new_tokens = bert_style.convert_ids_to_tokens(alignment.all_ids(ours)[pairs.new].tolist())
    old_tokens = old.convert_ids_to_tokens(alignment.all_ids(theirs)[pairs.old].tolist())
    assert list(zip(new_tokens, old_tokens, strict=True)) == expected * 2


def test_a_decoder_is_compared_only_where_both_have_read_the_same_text(tiny_files):
    old, new = byte_level(), SWETokenizer(*tiny_files["bundled"])
    pairs = alignment.overlaps(list(alignment.cut(new, ["今日猫A"])), list(alignment.cut(old, ["今日猫A"])))
    assert list(zip(pairs.new[pairs.same_end], pairs.old[pairs.same_end], strict=True)) == [(0, 5), (3, 8), (4, 9)]


def test_an_old_tokenizer_that_gives_no_offsets(bert_style, tmp_path):
    (tmp_path / "old.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *PIECES]), "utf-8")
    old = transformers.BertJapaneseTokenizer(str(tmp_path / "old.txt"), word_tokenizer_type="basic")
    (cut,) = alignment.cut(old, ["今 リンゴは、猫。"])
    spans = [(start, end) for start, end in zip(cut.starts, cut.ends, strict=True) if start < end]
    assert spans == [(-1, 0), (0, 1), (2, 5), (5, 6), (6, 7), (8, 9), (9, 10)]
    assert len(rows(adapt(tiny(AutoModel, "bert", old), old, bert_style))) == len(bert_style)


def test_the_same_steps_give_the_same_model_whatever_the_seed(bert, bert_style):
    model, old = bert
    other = adapt(copy.deepcopy(model), old, bert_style, iter(TEXTS))
    transformers.set_seed(1)
    torch.testing.assert_close(adapt(model, old, bert_style).state_dict(), other.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("kind", ["encoder", "decoder", "graft"])
@pytest.mark.parametrize(("seconds", "steps"), [(1e-6, 1), (7, 3), (60, 20)])
def test_minutes_bound_the_training_and_there_is_always_a_step(kind, seconds, steps, bert_style, monkeypatch, capsys):
    """On this clock a backward pass takes 3 s."""
    now, backward = [0.0], torch.Tensor.backward
    monkeypatch.setattr(torch.Tensor, "backward", lambda loss: (backward(loss), now.append(now[-1] + 3)))
    monkeypatch.setattr("swe_tokenizer.adapt.budget.monotonic", lambda: now[-1])
    old = word_piece(PIECES) if kind == "encoder" else byte_level()
    new = grafted_pair(byte_level)[1] if kind == "graft" else bert_style
    model = tiny(AutoModelForMaskedLM, "bert", old) if kind == "encoder" else tiny(AutoModelForCausalLM, "gpt2", old)
    adapt(model, old, new, TEXTS * 100, steps=None, minutes=seconds / 60, progress=True)
    last = capsys.readouterr().err.split("\r")[-1]
    assert "100%" in last and " left" in last and f"step {steps}," in last


@pytest.mark.parametrize("kind", ["transfer", "switch", "graft"])
def test_an_adapter_cannot_come_to_name_the_old_model_as_its_base(kind, tiny_files, tmp_path):
    peft = require_module("peft")
    old, new = grafted_pair(byte_level) if kind == "graft" else (byte_level(), SWETokenizer(*tiny_files["lossless"]))
    tiny(AutoModelForCausalLM, "llama", old).save_pretrained(tmp_path / "old")
    model = AutoModelForCausalLM.from_pretrained(tmp_path / "old")
    (transfer_embeddings if kind == "transfer" else adapt)(model, old, new).save_pretrained(tmp_path / "adapted")
    ids = torch.tensor([new.encode("今日は天気です")])
    model.train()(ids, labels=ids).loss.backward()  # fine-tuning the whole model needs no saving first

    def with_adapter(base):
        return peft.get_peft_model(base, peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False))

    unsaved = with_adapter(copy.deepcopy(model))
    with pytest.raises(ValueError, match="Save the model with save_pretrained, load that folder"):
        unsaved.train()(ids, labels=ids)
    unsaved.save_pretrained(tmp_path / "untrained", save_embedding_layers=False)
    with pytest.raises(Exception, match="save it, and load that folder"):
        peft.AutoPeftModelForCausalLM.from_pretrained(tmp_path / "untrained")

    right = with_adapter(AutoModelForCausalLM.from_pretrained(tmp_path / "adapted")).train()
    right.save_pretrained(tmp_path / "adapter")
    reloaded = peft.AutoPeftModelForCausalLM.from_pretrained(tmp_path / "adapter")
    torch.testing.assert_close(reloaded(ids).logits, right(ids).logits)


def test_endless_text_is_read_only_as_far_as_is_used(monkeypatch):
    monkeypatch.setattr(texts, "MAX_CHARACTERS", 1000)
    passages = texts.passages_of(texts.take_japanese(itertools.repeat("あ" * 300 + "。いい天気。")))
    assert sum(map(len, passages)) == 1000 and max(map(len, passages)) == texts.PASSAGE


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"texts": []}, ValueError, "texts is empty"),
        ({"texts": ["", " \n"]}, ValueError, "texts is empty"),
        ({"texts": ["Good morning.", "今天天气很好。"]}, ValueError, "not Japanese"),
        ({"texts": "今日は雨です。"}, TypeError, "put a text in a list"),
        ({"texts": [{"text": "今日は"}]}, TypeError, "text 1 must be a str"),
        ({"texts": ["今日は\udc80"]}, ValueError, "lone surrogate"),
        ({"texts": ["ぬねの"]}, ValueError, "knows nothing in these texts"),
        *(({"steps": steps}, ValueError, "steps must be a whole number") for steps in (0, -1, 1.5, True, "9")),
        *(({"minutes": each}, ValueError, "minutes must be a number") for each in (0, -1, math.nan, math.inf, "9")),
        ({"other_texts": ["Good morning."]}, ValueError, "other_texts is for a graft"),
        ({"device": "abacus"}, RuntimeError, "abacus"),
    ],
)
def test_bad_input_leaves_the_model_unchanged(bert, bert_style, given, error, message):
    model, old = bert
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(error, match=message):
        adapt(model, old, bert_style, **given)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize(("model_type", "message"), [("albert", "use transfer_embeddings"), ("t5", "several models")])
def test_an_unsupported_model_is_named(model_type, message, bert_style):
    old = word_piece()
    with pytest.raises(ValueError, match=f"(?i){model_type}Model.*{message}"):
        adapt(build(AutoModel, model_type, old, d_ff=16), old, bert_style)


@pytest.mark.parametrize(
    ("model_type", "settings", "message"),
    [
        ("longformer", {"attention_window": 8}, "not a plain stack"),
        ("xlnet", {"d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 16}, "not a plain stack"),
        ("canine", {"num_hash_buckets": 16}, "no token embeddings"),
    ],
)
def test_a_model_without_one_state_for_each_token_is_refused_unchanged(model_type, settings, message, bert_style):
    old = word_piece(PIECES)
    model = tiny(AutoModel, model_type, old, **settings)
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(ValueError, match=message):
        adapt(model, old, bert_style)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def press_ctrl_c_at(monkeypatch, owner, name, call):
    calls, real = itertools.count(1), getattr(owner, name)

    def interrupting(*arguments, **options):
        result = real(*arguments, **options)
        if next(calls) == call:
            signal.raise_signal(signal.SIGINT)
        return result

    monkeypatch.setattr(owner, name, interrupting)


@pytest.mark.parametrize(
    ("owner", "name", "call", "state"),
    [
        (torch.nn.utils.rnn, "pad_sequence", 1, "unchanged, and still goes with old_tokenizer"),
        (embeddings, "_move_padding", 1, "goes with new_tokenizer"),
        (torch.Tensor, "backward", 4, "goes with new_tokenizer.*did not finish"),
    ],
)
def test_ctrl_c_leaves_a_usable_model_and_says_which(bert, bert_style, monkeypatch, tmp_path, owner, name, call, state):
    model, old = bert
    press_ctrl_c_at(monkeypatch, owner, name, call)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with pytest.raises(KeyboardInterrupt, match=state):
            adapt(model, old, bert_style, steps=9)
    finally:
        signal.signal(signal.SIGINT, handler)
    tokenizer = old if "unchanged" in state else bert_style
    assert all(each.requires_grad and each.grad is None for each in model.parameters())
    model.save_pretrained(tmp_path)
    reloaded = AutoModelForMaskedLM.from_pretrained(tmp_path)
    assert (len(rows(reloaded)), reloaded.config.pad_token_id) == (len(tokenizer), tokenizer.pad_token_id)
    torch.testing.assert_close(hidden_states(reloaded, tokenizer), hidden_states(model, tokenizer))


def test_a_step_that_is_not_finite_is_never_taken(bert, bert_style, monkeypatch):
    model, old = bert
    backward = torch.Tensor.backward
    monkeypatch.setattr(torch.Tensor, "backward", lambda loss: backward(loss * math.nan))
    with pytest.raises(FloatingPointError, match=r"(?s)not finite.*did not finish"):
        adapt(model, old, bert_style)
    assert all(each.isfinite().all() for each in model.parameters())


def test_a_model_that_predicts_well_is_not_shifted_towards_plain_counts(tiny_files):
    tokenizer = SWETokenizer(*tiny_files["lossless"])
    model = tiny(AutoModelForCausalLM, "gpt2", tokenizer)
    ids = torch.tensor([tokenizer.encode("今日は天気です。" * 9)])
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(100):
        optimizer.zero_grad()
        model(ids, labels=ids).loss.backward()
        optimizer.step()
    before, loss = rows(model), model(ids, labels=ids).loss
    with torch.no_grad():
        text = ids[0].repeat(500)
        frequencies.match_frequencies(model, text, text.bincount(minlength=len(before)), [torch.arange(len(before))])
    assert model(ids, labels=ids).loss <= loss + 0.01


def test_from_the_class_of_transformers_for_gpt_neox_japanese(tiny_files):
    old, new = transformers.GPTNeoXJapaneseTokenizer(*map(str, tiny_files["v2"])), SWETokenizer(*tiny_files["lossless"])
    model = tiny(AutoModelForCausalLM, "gpt_neox_japanese", old, vocab_size=len(SWETokenizer(*tiny_files["v2"])))
    assert len(rows(adapt(model, old, new))) == len(new)
    (cut,) = alignment.cut(old, ["今日は 天気"])
    assert [(start, end) for start, end in zip(cut.starts, cut.ends, strict=True)] == [(0, 2), (2, 3), (3, 4), (4, 6)]
