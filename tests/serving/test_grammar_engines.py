"""xgrammar and llguidance, which read token strings and never run the decoder."""

import json
from functools import cache

import pytest
from grammar_engines import ENGINES, SCHEMA
from tiny_models import tiny_model
from transformers import AutoTokenizer

from support import published_files, require_module
from swe_tokenizer import SWETokenizerFast

torch = require_module("torch")
jsonschema = require_module("jsonschema")


@cache
def fast(name, token_strings):
    if name.startswith("ja-"):
        return SWETokenizerFast(*published_files(name), token_strings=token_strings)
    return SWETokenizerFast.from_bundled(name, token_strings=token_strings)


@pytest.fixture(scope="module", params=[("swe-lossless-16k", "tags"), ("swe-8k", "text")], ids=lambda pair: pair[0])
def ours(request):
    return fast(*request.param)


@pytest.fixture(scope="module", params=["portable folder", "SWETokenizerFast"])
def tokenizer(request, ours, tmp_path_factory):
    if request.param == "SWETokenizerFast":
        return ours
    folder = tmp_path_factory.mktemp("portable")
    ours.save_pretrained(folder, portable=True)
    stock = AutoTokenizer.from_pretrained(folder)
    assert type(stock).__module__.startswith("transformers.")
    return stock


def misread(engine, tokenizer, ours):
    """Return the tokens whose bytes, as the engine has them, are not what their ids decode to."""
    wanted = [ours.swe_encoder.decode([id_]).encode() for id_ in range(len(ours))]
    for value, id_ in ours.byte_token_ids.items():
        wanted[id_] = bytes([value])
    found = engine(tokenizer).token_bytes()
    # llguidance keeps byte 255, which UTF-8 never uses, as its sign for special tokens.
    ignored = {*ours.all_special_ids, ours.byte_token_ids.get(255)}
    pairs = enumerate(zip(found, wanted, strict=True))
    return [ours.convert_ids_to_tokens(id_) for id_, (one, other) in pairs if one != other and id_ not in ignored]


@ENGINES
def test_each_id_is_read_as_the_bytes_that_it_decodes_to(engine, tokenizer, ours):
    assert misread(engine, tokenizer, ours) == []


@ENGINES
def test_a_portable_folder_suits_the_engines_by_default(engine, tmp_path):
    ours = SWETokenizerFast.from_bundled("swe-8k")
    ours.save_pretrained(tmp_path, portable=True)
    assert misread(engine, AutoTokenizer.from_pretrained(tmp_path), ours) == []


@ENGINES
def test_a_published_vocabulary_is_misread_only_where_two_ids_have_one_text(engine):
    published = fast("ja-swe8k", "text")
    assert misread(engine, published, published) == ["<0xFF>", "<|unused2505|>", "ウ゜"]


@ENGINES
def test_tags_are_misread_which_is_what_the_option_is_for(engine):
    tagged = fast("swe-8k", "tags")
    assert {"<SP>", "<BR>", "<|emoji1|>"} < set(misread(engine, tagged, tagged))


@ENGINES
def test_a_model_under_a_schema_writes_only_valid_json(engine, tokenizer, ours):
    model, running = tiny_model("llama", ours), engine(tokenizer)
    [quote] = ours.encode('"')
    # A random model would seldom try a raw line break within a string, and would never end one.
    temptation = torch.zeros(len(ours))
    temptation[[id_ for text in (" ", "\n", "\t", "😀", "東京") for id_ in ours.encode(text)]] = 7
    for seed in range(4):
        torch.manual_seed(seed)
        running.start(SCHEMA)
        ids, past = [ours.bos_token_id], None
        while ids[-1] != ours.eos_token_id:
            assert len(ids) < 250, ours.decode(ids)
            with torch.no_grad():
                output = model(torch.tensor([ids[-1:]]), past_key_values=past, use_cache=True)
            logits, past = output.logits[0, -1] + temptation, output.past_key_values
            logits[quote] += len(ids) / 5
            logits[~running.allowed()] = -torch.inf
            ids.append(int(torch.multinomial(logits.softmax(0), 1)))
            assert running.accept(ids[-1])
        text = tokenizer.decode(ids[1:-1])
        jsonschema.validate(json.loads(text), SCHEMA)
        assert '"都市 名": ' in text
        assert ',\n  "説明": ' in text
