"""Hosts for grafts: small ones that are made here, and the five real ones of benchmarks/hosts.py."""

import atexit
import importlib
import json
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from support import ROOT, make_encoder, require, tiny_rows
from swe_tokenizer.hf import graft_tokenizer, save_graft

sys.path.append(str(ROOT / "benchmarks"))
hosts = importlib.import_module("hosts")

REAL = hosts.NAMES
SMALL = ["byte-level", "byte fallback"]
TEMPLATE = (
    "{% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
# It has は天, which crosses the edge of a word, and other scripts whose bytes are like those of Japanese.
_HOST_TEXT = ["the cat sat on the mat, 10 times", "は天", "は", "天", "あ", "中文", "안녕 … ― café ㄅ"] * 3


class Grafted(NamedTuple):
    host: Any
    tokenizer: Any
    folder: Path  # as `save_graft` wrote it
    host_source: str  # its name on the Hub, or its folder


@cache
def _home():
    folder = tempfile.mkdtemp(prefix="swe-test-hosts-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@cache
def tiny_lossless():
    return make_encoder(tiny_rows("lossless"))


def small_byte_level():
    """Like Qwen2's in that its added tokens come after the model's own."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False)
    backend.train_from_iterator(_HOST_TEXT, trainer)
    host = PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|end|>", additional_special_tokens=["<|turn|>"], chat_template=TEMPLATE
    )
    host.add_tokens(["<tool>"])
    return host


def small_byte_fallback(folder, more_pieces=(), **settings):
    """Like Llama 2's, with a tokenizer.model."""
    pieces = ["▁t", "he", "▁the", "at", "▁あ", *"▁theacあ天中", *more_pieces]
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *pieces]
    scores = [0.0] * 259 + [-float(rank) for rank in range(len(pieces))]
    folder.mkdir(parents=True, exist_ok=True)
    hosts.write_llama_2(folder, tokens, scores, [2, 3, 3] + [6] * 256 + [1] * len(pieces))
    config = folder / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"chat_template": TEMPLATE} | settings))
    return AutoTokenizer.from_pretrained(folder)


def _load(name, folder):
    if name == "byte-level":
        return small_byte_level()
    if name == "byte fallback":
        return small_byte_fallback(folder)
    llama_cpp = os.environ.get("SWE_GGUF_CONVERTER")
    require(llama_cpp, "the real hosts need SWE_GGUF_CONVERTER and the Hub; see .ci/serving-tools")
    try:
        return hosts.load(name, llama_cpp, folder)
    except OSError as error:
        require(False, f"needs the tokenizer of {name}: {error}")


@cache
def grafted(name):
    """Change nothing in the result, which all tests share."""
    folder = _home() / name.replace(" ", "-")
    host = _load(name, folder / "host")
    tokenizer = graft_tokenizer(host) if name in REAL else graft_tokenizer(host, tiny_lossless())
    save_graft(tokenizer, folder / "grafted")
    return Grafted(host, tokenizer, folder / "grafted", hosts.ON_THE_HUB.get(name, str(folder / "host")))


def ids_of(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False, verbose=False)
