"""The five hosts that grafts are measured and tested on.

GPT-2 and SmolLM2 come from the Hub. The other three are rebuilt from the vocabularies in llama.cpp's `models` folder,
so that no account or licence agreement is needed, and are checked against the test cases that lie beside those.
"""

import json
import struct
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer

from swe_tokenizer.graft.sentencepiece_file import piece_entry

ON_THE_HUB = {"GPT-2": "distilbert/distilgpt2", "SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
REBUILT = {"Llama 3": "llama-bpe", "Qwen2": "qwen2", "Llama 2": "llama-spm"}
NAMES = [*ON_THE_HUB, *REBUILT]

_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
_NORMAL, _CONTROL = 1, 3  # types of token, in GGUF and sentencepiece alike
# The end of a tokenizer.model: BPE with byte fallback, a space before each text, and every other space kept.
_SENTENCEPIECE_SETTINGS = b"\x12\x05\x18\x02\x98\x02\x01" + b"\x1a\x04\x18\x01\x20\x00"


def load(name, llama_cpp, folder):
    """Return a host. One that has to be rebuilt from the clone `llama_cpp` is saved in `folder`."""
    if name in ON_THE_HUB:
        return AutoTokenizer.from_pretrained(ON_THE_HUB[name])
    file = Path(llama_cpp, "models", f"ggml-vocab-{REBUILT[name]}.gguf")
    stored = _read_metadata(file)
    folder.mkdir(parents=True, exist_ok=True)
    if name == "Llama 2":
        write_llama_2(folder, stored["tokens"], stored["scores"], stored["token_type"])
    else:
        _write_byte_level(folder, name, stored)
    host = AutoTokenizer.from_pretrained(folder)

    texts = Path(f"{file}.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    for text, line in zip(texts, Path(f"{file}.out").read_text().split("\n"), strict=False):
        # transformers 5 puts no second space before a Llama 2 text that starts with one, as sentencepiece does.
        if not (name == "Llama 2" and text.startswith(" ")):
            assert host.encode(text, add_special_tokens=False) == list(map(int, line.split())), (name, text)
    return host


def write_llama_2(folder, tokens, scores, types):
    ids = {token: id_ for id_, token in enumerate(tokens)}
    by_score = sorted(
        (token for token in tokens if types[ids[token]] == _NORMAL), key=lambda token: -scores[ids[token]]
    )
    splits = [(token[:cut], token[cut:]) for token in by_score for cut in range(1, len(token))]
    merges = [(left, right) for left, right in splits if left in ids and right in ids]
    backend = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    backend.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    backend.decoder = decoders.Sequence(steps)
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", ids["<s>"])])
    backend.add_special_tokens(["<unk>", "<s>", "</s>"])
    roles = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    _write(folder, backend, tokenizer_class="LlamaTokenizer", add_bos_token=True, legacy=False, **roles)
    pieces = b"".join(map(piece_entry, tokens, scores, types))
    (folder / "tokenizer.model").write_bytes(pieces + _SENTENCEPIECE_SETTINGS)


def _write_byte_level(folder, name, stored):
    tokens, types = stored["tokens"], stored["token_type"]
    ids = {token: id_ for id_, token in enumerate(tokens) if types[id_] == _NORMAL}
    merges = [tuple(merge.split(" ")) for merge in stored["merges"]]
    backend = Tokenizer(models.BPE(ids, merges, ignore_merges=name == "Llama 3"))
    words = Regex(_WORDS % (r"\p{N}{1,3}" if name == "Llama 3" else r"\p{N}"))
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(words, "isolated"), pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    )
    backend.decoder = decoders.ByteLevel()
    special = [token for token, kind in zip(tokens, types, strict=True) if kind == _CONTROL]
    backend.add_special_tokens([AddedToken(token, special=True, normalized=False) for token in special])
    if name == "Llama 3":
        start = "<|begin_of_text|>"
        backend.post_processor = processors.TemplateProcessing(
            f"{start} $A", special_tokens=[(start, tokens.index(start))]
        )
        _write(folder, backend, tokenizer_class="PreTrainedTokenizerFast", bos_token=start, eos_token="<|end_of_text|>")
    else:
        backend.normalizer = normalizers.NFC()
        _write(folder, backend, tokenizer_class="Qwen2Tokenizer", additional_special_tokens=special[1:])


def _write(folder, backend, **settings):
    backend.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def _read_metadata(file):
    """Return a GGUF file's settings, each under the last word of its key. The gguf package takes ten times as long."""
    with file.open("rb") as stream:

        def number(code):
            return struct.unpack("<" + code, stream.read(struct.calcsize("<" + code)))[0]

        def value(kind):
            if kind == 8:
                return stream.read(number("Q")).decode()
            if kind == 9:
                item_kind, count = number("I"), number("Q")
                return [value(item_kind) for _ in range(count)]
            return number("BbHhIif?--Qqd"[kind])

        stream.seek(16)  # past the signature, the version and the number of tensors
        return {value(8).rpartition(".")[2]: value(number("I")) for _ in range(number("Q"))}
