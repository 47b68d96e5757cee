"""xgrammar and llguidance, behind the same few calls."""

import pytest

from support import require_module

torch = require_module("torch")
xgrammar = require_module("xgrammar")
llguidance = require_module("llguidance")
llguidance_hf = require_module("llguidance.hf")

SCHEMA = {
    "type": "object",
    "properties": {
        "都市 名": {"enum": ["東京 都", "New York", "一行目\n二行目", "안녕 😀"]},
        "説明": {"type": "string"},
        "数": {"enum": [1, 20, 300]},
    },
    "required": ["都市 名", "説明", "数"],
    "additionalProperties": False,
}


class XGrammar:
    def __init__(self, tokenizer):
        self.info = xgrammar.TokenizerInfo.from_huggingface(tokenizer)

    def token_bytes(self):
        return self.info.decoded_vocab

    def start(self, schema):
        compiler = xgrammar.GrammarCompiler(self.info, max_threads=1)
        self.matcher = xgrammar.GrammarMatcher(compiler.compile_json_schema(schema, any_whitespace=False, indent=2))

    def allowed(self):
        mask = xgrammar.allocate_token_bitmask(1, self.info.vocab_size)
        self.matcher.fill_next_token_bitmask(mask)
        return ((mask[0, :, None] >> torch.arange(32)) & 1).flatten()[: self.info.vocab_size].bool()

    def accept(self, id_):
        return self.matcher.accept_token(id_)


class LLGuidance:
    def __init__(self, tokenizer):
        self.tokenizer = llguidance_hf.from_tokenizer(tokenizer)

    def token_bytes(self):
        return [self.tokenizer.decode_bytes([id_]) for id_ in range(self.tokenizer.vocab_size)]

    def start(self, schema):
        layout = {"whitespace_flexible": False, "item_separator": ",\n  ", "key_separator": ": "}
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, defaults=layout)
        self.matcher = llguidance.LLMatcher(self.tokenizer, grammar, log_level=0)

    def allowed(self):
        return torch.frombuffer(bytearray(self.matcher.compute_logit_bias()), dtype=torch.uint8).bool()

    def accept(self, id_):
        return self.matcher.consume_token(id_)


ENGINES = pytest.mark.parametrize("engine", [XGrammar, LLGuidance])
