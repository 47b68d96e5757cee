"""Pairing a model with a tokenizer: a tiny new model, or a pretrained one that is moved to our vocabulary."""

import argparse
import random
import tempfile
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, BertConfig, GPT2Config

from swe_tokenizer.corpus import read_texts
from swe_tokenizer.hf import SWETokenizer, SWETokenizerFast, adapt_embeddings, borrow_vocabulary, transfer_embeddings
from swe_tokenizer.saved import locate


def load(
    args: argparse.Namespace,
    auto_class: Any,
    texts: list[str],
    *,
    style: str,
    tokenizer_class: Any = SWETokenizer,
    default_vocab: str | None = None,
    needs_offsets: bool = True,
    **settings: Any,
) -> tuple[Any, Any]:
    """Return a model and the tokenizer that it goes with. `texts` is the training text; `settings` go to the config."""
    if not args.model:
        tokenizer = open_vocabulary(args.vocab or default_vocab or "swe-8k", tokenizer_class, style)
        model = new_model(auto_class, tokenizer, settings)
    else:
        own = AutoTokenizer.from_pretrained(args.model)
        # A head for another number of labels is made anew.
        model = auto_class.from_pretrained(args.model, ignore_mismatched_sizes="id2label" in settings, **settings)
        if args.own_tokenizer:
            if needs_offsets and not own.is_fast:
                raise ValueError(f"{type(own).__name__} gives no offsets, which this example needs; give --vocab")
            tokenizer = own
            tokenizer.pad_token = own.pad_token or own.eos_token
        elif uses_swe(own) and not args.vocab:
            if args.adapt:
                raise ValueError(f"{args.model} already uses SWE; to adapt it to another vocabulary, give --vocab")
            tokenizer = tokenizer_class.from_pretrained(args.model, style=style)
        else:
            texts = texts + more_texts(args.adapt_text)
            with tempfile.TemporaryDirectory() as folder:
                vocab = args.vocab or default_vocab or "swe-32k"
                if vocab == "borrowed":
                    vocab = str(Path(folder, "vocab.txt"))
                    borrow_vocabulary(own, texts, vocab)
                tokenizer = open_vocabulary(vocab, tokenizer_class, style)
            switch(args, model, own, tokenizer, texts)
    fit_together(args, model, tokenizer)
    if args.freeze:
        freeze(model, args.freeze)
    return model, tokenizer


def uses_swe(tokenizer: Any) -> bool:
    return (
        isinstance(tokenizer, SWETokenizer | SWETokenizerFast)
        or "swe_format" in tokenizer.init_kwargs  # a portable folder
        or type(tokenizer).__name__ == "GPTNeoXJapaneseTokenizer"
    )


def open_vocabulary(vocab: str, tokenizer_class: Any, style: str) -> Any:
    vocab_file, emoji_file = locate(vocab)
    if vocab_file.parent == Path(vocab):  # a saved folder has settings and added tokens of its own
        return tokenizer_class.from_pretrained(vocab, style=style)
    return tokenizer_class(vocab_file, emoji_file, style=style)


def more_texts(paths: list[Path]) -> list[str]:
    """The documents of --adapt-text, shuffled, because only the first three million characters are used."""
    texts = [text for path in paths for text in read_texts(path)]
    random.Random(0).shuffle(texts)
    return texts


def switch(args: argparse.Namespace, model: Any, own: Any, ours: Any, texts: list[str]) -> None:
    """Move the model from its own tokenizer to ours."""
    if args.adapt and not args.resume:  # a checkpoint has the adapted weights already
        adapt_embeddings(model, own, ours, texts, steps=args.adapt_steps, minutes=args.adapt_minutes, bf16=args.bf16)
    else:
        transfer_embeddings(model, own, ours)


def new_model(auto_class: Any, tokenizer: Any, settings: dict[str, Any]) -> Any:
    settings = settings | {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos", "pad")}
    settings |= {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": len(tokenizer)}
    config = GPT2Config(**settings) if tokenizer.style == "gpt2" else BertConfig(intermediate_size=128, **settings)
    return auto_class.from_config(config)


def head(labels: list[str]) -> dict[str, Any]:
    """The settings of a head that predicts these labels."""
    return {"id2label": dict(enumerate(labels)), "label2id": {label: id_ for id_, label in enumerate(labels)}}


def fit_together(args: argparse.Namespace, model: Any, tokenizer: Any) -> None:
    """Make the tokenizer give only what the model takes."""
    if (rows := model.get_input_embeddings().num_embeddings) < len(tokenizer):
        raise ValueError(
            f"{args.model} has {rows:,} embeddings, but its tokenizer has {len(tokenizer):,} ids; restore the one "
            "it was trained with, or for added tokens, call model.resize_token_embeddings(len(tokenizer)) and save it"
        )
    if getattr(model.config, "type_vocab_size", 0) < 2:  # only BERT and a few others tell the two texts apart by id
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    # RoBERTa and its kin keep their first positions for padding.
    positions = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    reserved = 0 if getattr(positions, "padding_idx", None) is None else 2
    tokenizer.model_max_length = model.config.max_position_embeddings - reserved
    if args.max_length > tokenizer.model_max_length:
        raise ValueError(f"the model takes at most {tokenizer.model_max_length} tokens; lower --max-length")


def freeze(model: Any, count: int) -> None:
    layers = next(module for module in model.base_model.modules() if isinstance(module, torch.nn.ModuleList))
    embeddings = [module for name, module in model.base_model.named_children() if name in ("embeddings", "wpe")]
    for module in (model.get_input_embeddings(), *embeddings, *layers[:count]):
        module.requires_grad_(requires_grad=False)
