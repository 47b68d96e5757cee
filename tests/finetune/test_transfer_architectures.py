"""Models whose ids reach more than the embeddings and a plain head, and models inside other things."""

import copy

import pytest
import transformers
from finetune_support import build, byte_level, grafted_pair, word_piece
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from support import require_module
from swe_tokenizer.hf import SWETokenizer, adapt_embeddings, transfer_embeddings
from swe_tokenizer.hf.versions import IS_V5

torch = require_module("torch")
pytestmark = pytest.mark.filterwarnings("ignore:new_tokenizer lacks added tokens")

TEXTS = ["今日は天気です。", "リンゴです。"] * 4
GEMMA = {
    "num_hidden_layers": 2,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "num_kv_shared_layers": 0,
    "layer_types": ["sliding_attention", "full_attention"],
    "hidden_size_per_layer_input": 4,
    "vocab_size_per_layer_input": len(word_piece()),
}
MOBILE = {"embedding_size": 8, "true_hidden_size": 8, "intra_bottleneck_size": 8}
UNUSUAL = [
    (AutoModelForCausalLM, "gemma3n_text", GEMMA | {"laurel_rank": 2, "activation_sparsity_pattern": [0.0, 0.0]}),
    (AutoModelForCausalLM, "gemma4_text", GEMMA | {"global_head_dim": 8}),
    (AutoModelForCausalLM, "rwkv", {"num_hidden_layers": 2}),
    (AutoModelForMaskedLM, "mobilebert", MOBILE),
    # transformers 4.57 ties the wrong layer of this head, so that a tied model does not run at all.
    (AutoModelForMaskedLM, "deberta-v2", {"legacy": False, "tie_word_embeddings": IS_V5}),
    (AutoModelForCausalLM, "gpt2", {"n_positions": len(word_piece())}),  # as long as a table, but none
]


@torch.no_grad()
def logits(model, ids):
    return model(torch.tensor([ids])).logits[0]


@pytest.mark.parametrize(("auto_class", "model_type", "settings"), UNUSUAL, ids=[row[1] for row in UNUSUAL])
def test_every_table_follows_its_ids(auto_class, model_type, settings, tiny_files, tmp_path):
    if model_type not in transformers.CONFIG_MAPPING:
        pytest.skip("this version of transformers is older than the model")
    old, new = word_piece(), SWETokenizer(*tiny_files["bundled"], style="bert")
    model = build(auto_class, model_type, old, **settings)
    original = copy.deepcopy(model)
    old_ids, new_ids = old.encode("今、です"), new.encode("今、です")
    before = logits(model, old_ids)[:, old_ids]
    transfer_embeddings(model, old, new).save_pretrained(tmp_path)
    for each in (model, auto_class.from_pretrained(tmp_path)):
        torch.testing.assert_close(logits(each, new_ids)[:, new_ids], before)

    if model_type == "gemma3n_text":  # it has four states for each token
        with pytest.raises(ValueError, match=r"(?s)use transfer_embeddings.*unchanged"):
            adapt_embeddings(original, old, new, TEXTS, progress=False)
        return
    adapt_embeddings(original, old, new, TEXTS, steps=1, progress=False).save_pretrained(tmp_path)
    torch.testing.assert_close(logits(auto_class.from_pretrained(tmp_path), new_ids), logits(original, new_ids))


def test_a_table_that_cannot_be_averaged_is_refused(tiny_files):
    class Routed(transformers.GPT2LMHeadModel):
        def __init__(self, config):
            super().__init__(config)
            self.register_buffer("expert_of_id", torch.zeros(config.vocab_size, dtype=torch.long))

    old = byte_level()
    model = Routed(build(AutoModelForCausalLM, "gpt2", old).config)
    with pytest.raises(ValueError, match=r"Routed depends on token ids.*expert_of_id"):
        transfer_embeddings(model, old, SWETokenizer(*tiny_files["lossless"]))
    assert model.config.vocab_size == len(model.lm_head.weight) == len(old)


def test_prophetnet_is_refused_a_pad_id_that_would_shift_its_positions(tiny_files):
    sizes = {"hidden_size": 16, "decoder_ffn_dim": 16, "num_decoder_layers": 1, "num_decoder_attention_heads": 2}
    old = word_piece()
    model = transformers.ProphetNetForCausalLM(
        transformers.ProphetNetConfig(vocab_size=len(old), pad_token_id=1, **sizes)
    )
    with pytest.raises(ValueError, match="pad id, which must stay 1 and is 0"):
        transfer_embeddings(model, old, SWETokenizer(*tiny_files["lossless"]))


def test_a_class_of_the_users_own_that_takes_more_than_a_config(tiny_files):
    class Scorer(transformers.GPT2LMHeadModel):
        def __init__(self, config, scores):
            super().__init__(config)
            self.score = torch.nn.Linear(config.hidden_size, scores)

    old, new = byte_level(), SWETokenizer(*tiny_files["lossless"])
    model = Scorer(build(AutoModelForCausalLM, "gpt2", old, tie_word_embeddings=False).config, 3)
    assert logits(transfer_embeddings(model, old, new), new.encode("今日")).shape == (1, len(new))


@pytest.mark.filterwarnings("ignore:.*(fan_in_fan_out|embedding)")
@pytest.mark.parametrize("kind", ["graft", "switch"])
def test_lora_reloads_exactly_on_a_base_that_was_saved_after_adapting(kind, tiny_files, tmp_path):
    peft = require_module("peft")
    old, new = grafted_pair(byte_level)
    if kind == "switch":
        new = SWETokenizer(*tiny_files["lossless"])
    model = build(AutoModelForCausalLM, "llama", old, num_hidden_layers=2)
    lora = peft.LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear")
    for call in (transfer_embeddings, lambda *arguments: adapt_embeddings(*arguments, TEXTS)):
        with pytest.raises(TypeError, match=r"PEFT adapter.*base model first"):
            call(peft.get_peft_model(copy.deepcopy(model), copy.deepcopy(lora)), old, new)

    # The recipe of docs/fine-tuning.md. The adapter that comes first is merged, as the refusal says.
    model = peft.get_peft_model(model, copy.deepcopy(lora)).merge_and_unload()
    adapt_embeddings(model, old, new, TEXTS, steps=2, progress=False).save_pretrained(tmp_path / "adapted")
    model = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(tmp_path / "adapted"), lora)
    ids = new.encode(TEXTS[0])
    untrained = logits(model, ids)
    model(torch.tensor([ids]), labels=torch.tensor([ids])).loss.backward()
    torch.optim.Adam(model.parameters(), 0.1).step()
    model.save_pretrained(tmp_path / "adapter")

    reloaded = peft.AutoPeftModelForCausalLM.from_pretrained(tmp_path / "adapter")
    assert not torch.allclose(logits(model, ids), untrained)
    torch.testing.assert_close(logits(reloaded, ids), logits(model, ids))
