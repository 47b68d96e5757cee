"""Small tokenizers like those of pretrained models, and small models to go with them."""

from functools import cache

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import AutoConfig, PreTrainedTokenizerFast

from support import require_module, tiny_rows
from swe_tokenizer import SWEEncoder
from swe_tokenizer.hf import graft_tokenizer
from swe_tokenizer.vocabulary import Vocabulary

torch = require_module("torch")


def wrap(backend, **roles):
    return PreTrainedTokenizerFast(tokenizer_object=backend, **roles)


def numbered(tokens):
    return {token: id_ for id_, token in enumerate(tokens)}


def byte_level():
    """Like GPT-2's: bytes, one merge, and a single special token."""
    vocabulary = numbered([*sorted(pre_tokenizers.ByteLevel.alphabet()), "ãģ", "<eos>", "<turn>"])
    backend = Tokenizer(models.BPE(vocabulary, [("ã", "ģ")]))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    return wrap(backend, bos_token="<eos>", eos_token="<eos>", unk_token="<eos>", additional_special_tokens=["<turn>"])


def word_piece(pieces=(*"、今日天A", "です", "ま", "##す", "す", "é", "😀")):
    tokens = ["<cls>", "<pad>", "<sep>", "<unk>", "<mask>", *pieces]
    backend = Tokenizer(models.WordPiece(numbered(tokens), unk_token="<unk>"))
    backend.normalizer = normalizers.BertNormalizer(lowercase=False)
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.decoder = decoders.WordPiece()
    backend.post_processor = processors.BertProcessing(("<sep>", 2), ("<cls>", 0))
    return wrap(backend, **{f"{role}_token": f"<{role}>" for role in ("cls", "pad", "sep", "unk", "mask")})


def sentencepiece(pieces=(*"、今日", "今日", "▁今日")):
    """Like Llama's: a mark before every text, and byte fallback."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{value:02X}>" for value in range(256)), "▁", *pieces]
    backend = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], 0, byte_fallback=True))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace()])
    return wrap(backend, unk_token="<unk>", bos_token="<s>", eos_token="</s>")


def byte_fallback():
    """Like Llama 2's, and unlike `sentencepiece` by merges, so that it can take a graft."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{value:02X}>" for value in range(256)), *"▁ab今日", "ab"]
    backend = Tokenizer(models.BPE(numbered(tokens), [("a", "b")], unk_token="<unk>", byte_fallback=True))
    backend.normalizer = normalizers.Replace(" ", "▁")
    backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    return wrap(backend, unk_token="<unk>", bos_token="<s>", eos_token="</s>")


@cache
def grafted_pair(make_host):
    """A host and its graft. Change neither."""
    host = make_host()
    return host, graft_tokenizer(host, SWEEncoder(Vocabulary(tiny_rows("lossless"))))


def build(auto_class, model_type, old, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": len(old)}
    sizes |= {"dim": 16, "hidden_dim": 16} if model_type == "distilbert" else {"intermediate_size": 16}
    ids = {f"{role}_token_id": getattr(old, f"{role}_token_id") for role in ("bos", "eos", "pad")}
    model = auto_class.from_config(AutoConfig.for_model(model_type, **sizes | ids | settings)).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return model


def rows(model):
    return model.get_input_embeddings().weight.detach().clone()
