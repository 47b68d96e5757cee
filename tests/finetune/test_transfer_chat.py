import pytest
from finetune_support import build, byte_level, rows
from transformers import AutoModelForCausalLM, AutoTokenizer

from support import require_module
from swe_tokenizer.hf import SWETokenizer, SWETokenizerFast, adapt_embeddings, transfer_embeddings

torch = require_module("torch")

CHAT = [{"role": "user", "content": "今日は"}]
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n<think>{% endif %}"
)
# Like Phi-3's and Zephyr's: it puts one token together, and names another by its role.
PIECED = "{% for m in messages %}{{ '<|' + m.role + '|>' + m.content + eos_token }}{% endfor %}"


def chat_model(template=CHATML, eos="<|im_end|>"):
    old = byte_level()
    old.add_tokens(["<|im_start|>", "<|im_end|>", "<|user|>"], special_tokens=True)
    old.add_tokens(["<think>"])
    old.eos_token, old.chat_template = eos, template
    return build(AutoModelForCausalLM, "gpt2", old), old


def prompt(tokenizer, **options):
    return tokenizer.apply_chat_template(CHAT, add_generation_prompt=True, **options)


@pytest.mark.parametrize("new_class", [SWETokenizer, SWETokenizerFast])
@pytest.mark.parametrize(
    ("template", "eos", "used", "dropped"),
    [
        (CHATML, "<|im_end|>", ["<|im_start|>", "<|im_end|>", "<think>"], "'<turn>', '<|user|>', so"),
        (PIECED, "<eos>", ["<|user|>", "<eos>"], "'<turn>', '<|im_start|>', '<|im_end|>', '<think>', so"),
        ({"default": PIECED, "tool_use": CHATML}, "<eos>", ["<|user|>", "<|im_end|>"], "'<turn>', so"),
    ],
)
def test_the_template_comes_along_with_its_tokens(new_class, template, eos, used, dropped, tiny_files, tmp_path):
    model, old = chat_model(template, eos)
    new, before = new_class(*tiny_files["lossless"]), rows(model)
    with pytest.warns(UserWarning) as caught:
        transfer_embeddings(model, old, new)
    assert [f"such as {dropped}" in str(each.message) for each in caught] == [True]

    new.save_pretrained(tmp_path)
    for each in (new, AutoTokenizer.from_pretrained(tmp_path)):
        assert prompt(each, tokenize=False) == prompt(old, tokenize=False)
        assert len(rows(model)) == len(each)
        for token in used:
            assert torch.equal(rows(model)[each.encode(token)], before[old.encode(token)]), token
        assert each.eos_token == eos
        assert model.generation_config.eos_token_id == each.eos_token_id
        assert each.decode(each.encode("<think>あ" + eos), skip_special_tokens=True) == "<think>あ"


@pytest.mark.parametrize("own_template", [None, CHATML + " "])
def test_a_chat_model_still_stops_at_the_end_of_its_turn(own_template, tiny_files):
    model, old = chat_model()
    with torch.no_grad():  # every hidden state now points at <|im_end|>
        model.transformer.ln_f.weight.zero_()
        model.transformer.ln_f.bias.copy_(model.transformer.wte.weight[old.eos_token_id].mul_(5))
    new = SWETokenizer(*tiny_files["lossless"], chat_template=own_template)
    if own_template:
        new.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    with pytest.warns(UserWarning) as caught:
        transfer_embeddings(model, old, new)
    assert any("chat template of its own" in str(each.message) for each in caught) == bool(own_template)
    inputs = prompt(new, return_dict=True, return_tensors="pt")
    answer = model.generate(**inputs, max_new_tokens=5)[0, inputs["input_ids"].shape[1] :]
    assert new.decode(answer) == "<|im_end|>"
    assert new.chat_template == (own_template or CHATML)


@pytest.mark.filterwarnings("ignore:new_tokenizer lacks added tokens")
def test_adapting_keeps_the_template_and_every_stop_token(tiny_files):
    model, old = chat_model()
    stops = ["<|im_end|>", "<turn>"]
    model.generation_config.eos_token_id = old.convert_tokens_to_ids(stops)
    new = SWETokenizer(*tiny_files["lossless"])
    adapt_embeddings(model, old, new, ["今日は天気です。"], steps=1, progress=False)
    assert new.chat_template == CHATML
    assert new.convert_ids_to_tokens(model.generation_config.eos_token_id) == stops


def test_a_refusal_leaves_the_new_tokenizer_as_it_was(tiny_files):
    model, old = chat_model()
    model.resize_token_embeddings(9, mean_resizing=False)
    new = SWETokenizer(*tiny_files["lossless"])
    with pytest.raises(ValueError, match="has 9 embeddings"):
        transfer_embeddings(model, old, new)
    assert new.chat_template is None and "<|im_end|>" not in new.get_vocab()
