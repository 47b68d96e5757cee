"""GPT-2: learn to answer in a chat, with a lossless vocabulary, then stream an answer.

    python examples/chat.py
    python examples/chat.py --model distilbert/distilgpt2 --train chats.jsonl --adapt-minutes 1

The data is JSON Lines, one conversation a line. The roles are system, user and assistant:

    {"messages": [{"role": "user", "content": "お名前は？"}, {"role": "assistant", "content": "髙橋です👍"}]}
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import common
import models
import samples
from transformers import AutoModelForCausalLM, AutoTokenizer, DataCollatorForSeq2Seq

from swe_tokenizer import SWETokenizerFast
from swe_tokenizer.hf import SWEStreamer

# A turn begins with a reserved control token, so no id is added, and ends with the end token, where generation stops.
# What lies in the `generation` block is what the model learns to write.
ROLES = {"system": "<|reserved1|>", "user": "<|reserved2|>", "assistant": "<|reserved3|>"}
TEMPLATE = """\
{%- for message in messages -%}
    {%- if message.role == 'assistant' -%}
        <|reserved3|>{% generation %}{{ message.content }}{{ eos_token }}{% endgeneration %}
    {%- elif message.role == 'user' -%}
        <|reserved2|>{{ message.content }}{{ eos_token }}
    {%- else -%}
        <|reserved1|>{{ message.content }}{{ eos_token }}
    {%- endif -%}
{%- endfor -%}
{%- if add_generation_prompt -%}<|reserved3|>{%- endif -%}"""


def check(record: common.Record) -> None:
    for message in record["messages"]:
        common.check_texts(message["content"])
        if message["role"] not in ROLES:
            raise ValueError(f"the role {message['role']!r:.60} is not one of {', '.join(ROLES)}")
    if not any(message["role"] == "assistant" for message in record["messages"]):
        raise ValueError("no message has the role 'assistant', so there is nothing to learn")


def check_for_control_tokens(texts: list[str], tokenizer: Any) -> None:
    """A control token that is typed in a message would pass for the start or end of a turn."""
    for token in {*ROLES.values(), *tokenizer.all_special_tokens}:
        if typed := next((text for text in texts if token in text), None):
            raise ValueError(f"the message {typed!r:.60} holds the control token {token}; remove it")


def encode(records: list[common.Record], tokenizer: Any, max_length: int) -> list[common.Record]:
    """The ids of each conversation, with labels for the assistant's tokens alone."""
    examples = []
    for record in records:
        chat = tokenizer.apply_chat_template(record["messages"], return_dict=True, return_assistant_tokens_mask=True)
        ids, is_answer = chat["input_ids"][:max_length], chat["assistant_masks"][:max_length]
        if not any(is_answer):
            start = record["messages"][0]["content"]
            raise ValueError(
                f"the chat {start!r:.60} has no answer in its first {max_length} tokens; raise --max-length"
            )
        labels = [id_ if learnt else -100 for id_, learnt in zip(ids, is_answer, strict=True)]
        examples.append({"input_ids": ids, "labels": labels})
    return examples


def answer(model: Any, tokenizer: Any, question: str) -> str:
    """Print the answer as it is made, and return it."""
    messages = [{"role": "user", "content": question}]
    inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True, return_tensors="pt")
    streamer = SWEStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True)
    parts = []
    with ThreadPoolExecutor() as pool:
        options = {"max_new_tokens": 40, "do_sample": False, "streamer": streamer}
        writing = pool.submit(model.generate, **inputs.to(model.device), **options)
        writing.add_done_callback(lambda _: streamer.end())  # so that the loop ends even if `generate` fails
        for part in streamer:
            print(part, end="", flush=True)
            parts.append(part)
    writing.result()
    print()
    return "".join(parts)


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    parser = common.make_parser(__doc__, "chat")
    parser.add_argument("--prompt", default="お名前は？", help="what to ask afterwards (default: %(default)s)")
    args = common.parse(parser, argv)
    train, heldout = common.split(args, lambda path: common.read_records(path, check), samples.chats())
    texts, heldout_texts = (
        [each["content"] for chat in part for each in chat["messages"]] for part in (train, heldout)
    )

    vocab = "swe-lossless-32k" if args.model else "swe-lossless-16k"
    settings = {"style": "gpt2", "tokenizer_class": SWETokenizerFast, "default_vocab": vocab}
    model, tokenizer = models.load(args, AutoModelForCausalLM, texts, **settings)
    tokenizer.chat_template = TEMPLATE
    check_for_control_tokens([*texts, *heldout_texts, args.prompt], tokenizer)
    train_set, heldout_set = (encode(records, tokenizer, args.max_length) for records in (train, heldout))
    result = common.train(args, model, tokenizer, train_set, heldout_set, DataCollatorForSeq2Seq(tokenizer))

    model, tokenizer = AutoModelForCausalLM.from_pretrained(args.output), AutoTokenizer.from_pretrained(args.output)
    print(args.prompt)
    result["answer"] = answer(model, tokenizer, args.prompt)
    return result


if __name__ == "__main__":
    common.run(main)
