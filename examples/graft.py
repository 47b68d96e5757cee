"""Teach a small chat model Japanese by a graft: add the pieces, adapt, train on chats, save and serve.

    python examples/graft.py --texts japanese/ --other-texts english/ --train chats.jsonl
    python examples/graft.py --texts japanese/ --train chats.jsonl --lora --converter llama.cpp

--texts and --other-texts are files or folders of text, JSON Lines or Parquet. --train has the format of chat.py; put
chats in the model's other languages in it too. Without data, a few built-in sentences show the steps and teach little.
"""

import argparse
import importlib.util
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import chat
import common
import samples
import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer, DataCollatorForSeq2Seq, Trainer, TrainingArguments

from swe_tokenizer.corpus import read_texts
from swe_tokenizer.hf import adapt_embeddings, graft_tokenizer, save_graft


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name or folder (default: %(default)s)")
    add("--vocab", default="swe-lossless-32k", help="a lossless vocabulary (default: %(default)s)")
    add("--texts", type=Path, nargs="+", help="Japanese text to adapt on (default: the text of the chats)")
    add("--other-texts", type=Path, nargs="+", help="text in the languages to keep, to mix in while adapting")
    add("--train", type=Path, help="chats to train on (default: built-in samples)")
    add("--adapt-steps", type=common.positive, default=100, help="default: 100")
    add("--steps", type=common.positive, default=60, help="of training on the chats (default: 60)")
    add("--batch-size", type=common.positive, default=4, help="default: 4")
    add("--learning-rate", type=common.above_zero, help="default: 1e-4, or 1e-3 with --lora")
    add("--max-length", type=common.positive, default=512, help="tokens in a chat (default: 512)")
    add("--lora", action="store_true", help="train a LoRA adapter on the chats, in place of every weight")
    add("--converter", type=Path, metavar="FOLDER", help="a clone of llama.cpp, to write model.gguf too")
    add("--prompt", default="お名前は？", help="what to ask afterwards (default: %(default)s)")
    add("--output", type=Path, default=Path("output/graft"), help="a new folder (default: %(default)s)")
    args = parser.parse_args(argv)
    args.learning_rate = args.learning_rate or (1e-3 if args.lora else 1e-4)
    if args.output.exists() and (args.output.is_file() or any(args.output.iterdir())):
        parser.error(f"{args.output} is in use; choose another --output")
    if args.lora and not importlib.util.find_spec("peft"):
        parser.error("--lora needs peft: pip install peft")
    if args.converter and not (args.converter / "convert_hf_to_gguf.py").is_file():
        parser.error(f"{args.converter} has no convert_hf_to_gguf.py; give a clone of llama.cpp")
    return args


def encode(chats: list[common.Record], tokenizer: Any, max_length: int) -> list[common.Record]:
    """One example for each answer, with labels for that answer alone. This works with the host's own chat template."""
    examples = []
    for messages in (record["messages"] for record in chats):
        for turn in (turn for turn, message in enumerate(messages) if turn and message["role"] == "assistant"):
            prompt = tokenizer.apply_chat_template(messages[:turn], add_generation_prompt=True, return_dict=False)
            ids = tokenizer.apply_chat_template(messages[: turn + 1], return_dict=False)[:max_length]
            if len(ids) > len(prompt):
                examples.append({"input_ids": ids, "labels": [-100] * len(prompt) + ids[len(prompt) :]})
    if not examples:
        raise ValueError(f"no chat has a question, and then an answer within {max_length} tokens; raise --max-length")
    return examples


def train(args: argparse.Namespace, model: Any, tokenizer: Any, examples: list[common.Record]) -> None:
    settings = TrainingArguments(
        str(args.output),
        max_steps=args.steps,
        per_device_train_batch_size=args.batch_size,
        learning_rate=args.learning_rate,
        logging_steps=10,
        save_strategy="no",
        use_cpu=not (torch.cuda.is_available() or torch.backends.mps.is_available()),
        report_to="none",
    )
    Trainer(model, settings, data_collator=DataCollatorForSeq2Seq(tokenizer), train_dataset=examples).train()
    if not all(weights.isfinite().all() for weights in model.parameters()):
        raise ValueError("training diverged, so the model was not saved; lower --learning-rate")


def save(model: Any, tokenizer: Any, folder: Path) -> None:
    save_graft(tokenizer, folder)
    model.save_pretrained(folder)


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    args = parse(argv)
    transformers.set_seed(0)
    chats = common.read_records(args.train, chat.check) if args.train else samples.chats()
    messages = [message["content"] for record in chats for message in record["messages"]]

    # 1. Graft. The host's ids, special tokens and chat template all stay.
    host = AutoTokenizer.from_pretrained(args.model)
    if not host.chat_template:
        raise ValueError(f"{args.model} has no chat template; give a chat model as --model")
    chat.check_for_control_tokens([*messages, args.prompt], host)
    tokenizer = graft_tokenizer(host, args.vocab)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    examples = encode(chats, tokenizer, args.max_length)
    print(f"{len(tokenizer) - len(host):,} ids added")

    # 2. Give the model rows for the new ids, and teach it to use them.
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    texts = read_texts(args.texts) if args.texts else messages
    other_texts = read_texts(args.other_texts) if args.other_texts else None
    adapt_embeddings(model, host, tokenizer, texts, other_texts=other_texts, steps=args.adapt_steps)
    save(model, tokenizer, args.output / "adapted")

    # 3. Train on the chats. An adapter holds none of what step 2 changed, so its base must be the folder just saved.
    if args.lora:
        import peft

        model = AutoModelForCausalLM.from_pretrained((args.output / "adapted").resolve())
        model = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM", r=16, target_modules="all-linear"))
    train(args, model, tokenizer, examples)
    if args.lora:
        save(model, tokenizer, args.output / "adapter")
        model = model.merge_and_unload()
    folder = args.output / "model"
    save(model, tokenizer, folder)
    print(f"Saved in {folder}")

    # 4. Serve. The folder loads with transformers alone, and converts with llama.cpp's own script.
    print(args.prompt)
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    answer = chat.answer(model, tokenizer, args.prompt)
    if args.converter:
        file = args.output / "model.gguf"
        script = args.converter / "convert_hf_to_gguf.py"
        done = subprocess.run([sys.executable, script, folder, "--outfile", file], capture_output=True, text=True)
        if done.returncode:
            raise ValueError(f"the model is saved, but llama.cpp's converter failed:\n{done.stderr[-1000:]}")
        print(f"Serve it with: llama-server -m {shlex.quote(str(file))} --host 127.0.0.1")
    return {"answer": answer}


if __name__ == "__main__":
    common.run(main)
