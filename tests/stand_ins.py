"""Tiny models in place of those that examples download. A local folder wins over a repository of the same name."""

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from support import require_module

TEXTS = [
    "今日は天気がいいので、駅前の店まで歩いて行きました。",
    "日本語の文章を読んで、言語モデルを学習します。",
    "新しいカフェは料理も雰囲気もとても良かったです！",
]


def write_gpt2(folder):
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet, end = pre_tokenizers.ByteLevel.alphabet(), "<|endoftext|>"
    trainer = trainers.BpeTrainer(initial_alphabet=alphabet, special_tokens=[end], show_progress=False)
    backend.train_from_iterator(["the cat sat on the mat"], trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token=end, eos_token=end)
    config = GPT2Config(vocab_size=len(tokenizer), n_embd=16, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0)
    tokenizer.save_pretrained(folder)
    GPT2LMHeadModel(config).save_pretrained(folder)


def write_bert(folder):
    from transformers import BertConfig, BertForMaskedLM, PreTrainedTokenizerFast

    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
    backend = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer(lowercase=False)
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    backend.train_from_iterator(TEXTS, trainers.WordPieceTrainer(special_tokens=[*roles.values()], show_progress=False))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, **roles)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokenizer.save_pretrained(folder)
    BertForMaskedLM(BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(folder)


MODELS = {"distilbert/distilgpt2": write_gpt2, "google-bert/bert-base-multilingual-cased": write_bert}


def write_models_named_in(code, folder):
    for name, write in MODELS.items():
        if name in code:
            require_module("torch").manual_seed(0)
            write(folder / name)


def write_texts(folder):
    folder.mkdir()
    for number, text in enumerate(TEXTS):
        (folder / f"{number}.txt").write_text(f"{text}\n" * 20, "utf-8")
