"""Small models with random weights, which are large enough that no two logits come close."""

from support import require_module

# Each departs from the defaults in what the converter would otherwise assume.
_SETTINGS = {
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_inner": 48, "n_positions": 256},
    "gpt_neox": {"rotary_pct": 0.5, "rotary_emb_base": 50},
    "llama": {"num_key_value_heads": 1, "rope_theta": 50.0, "tie_word_embeddings": False},
}
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}


def tiny_model(kind, tokenizer, spare_rows=0, **settings):
    torch = require_module("torch")
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer) + spare_rows,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        initializer_range=0.5,
        **_SETTINGS[kind] | settings,
        **({} if kind == "gpt2" else _SIZES | {"max_position_embeddings": 256}),
    )
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config).eval()
