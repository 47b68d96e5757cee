"""BERT: extractive question answering over contexts longer than the model's window.

    python examples/question_answering.py
    python examples/question_answering.py --model google-bert/bert-base-multilingual-cased --train questions.jsonl

The data is JSON Lines, one SQuAD paragraph a line. The first answer is trained on, and any counts as right:

    {"context": "首都は東京だ。", "qas": [{"question": "首都は？", "answers": [{"text": "東京", "answer_start": 3}]}]}
"""

from collections.abc import Sequence
from typing import Any

import common
import models
import samples
import torch
from transformers import AutoModelForQuestionAnswering

from swe_tokenizer import SWETokenizerFast

MAX_ANSWER = 30  # tokens


def check(record: common.Record) -> None:
    for qa in record["qas"]:
        common.check_texts(record["context"], qa["question"])
        if not qa["answers"]:
            raise ValueError(f"{qa['question']!r:.60} has no answer")
        text, start = qa["answers"][0]["text"], qa["answers"][0]["answer_start"]
        if not text or start < 0 or not record["context"].startswith(text, start):
            raise ValueError(f"the answer {text!r:.60} does not start at character {start} of the context")


def windows_of(tokenizer: Any, question: str, context: str, max_length: int) -> list[tuple[common.Record, Any]]:
    """The model's inputs for each window, with {position: character span} for the tokens of the context."""
    spans = tokenizer(question, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    if len(spans) > max_length // 3:  # leave the context its room
        question = question[: spans[max_length // 3][0]]
    batch = tokenizer(
        [question],
        [context],
        truncation="only_second",
        max_length=max_length,
        stride=max_length // 4,  # the tokens that neighbouring windows share
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    return [
        (
            {name: batch[name][index] for name in tokenizer.model_input_names},
            {at: offsets[at] for at, side in enumerate(batch.sequence_ids(index)) if side == 1},
        )
        for index, offsets in enumerate(batch["offset_mapping"])
    ]


def encode(records: list[common.Record], tokenizer: Any, max_length: int) -> list[common.Record]:
    """A window that does not hold the whole answer points at [CLS]."""
    examples = []
    for record in records:
        for qa in record["qas"]:
            start = qa["answers"][0]["answer_start"]
            end = start + len(qa["answers"][0]["text"])
            for inputs, spans in windows_of(tokenizer, qa["question"], record["context"], max_length):
                inside = [at for at, (first, last) in spans.items() if first < end and start < last]
                if not inside or spans[inside[0]][0] > start or spans[inside[-1]][1] < end:
                    inside = [0]
                examples.append({**inputs, "start_positions": inside[0], "end_positions": inside[-1]})
    return examples


@torch.no_grad()
def answer(model: Any, tokenizer: Any, question: str, context: str, max_length: int) -> str:
    """The best span of any window, cut from the context itself, so that it keeps the original spelling."""
    windows = windows_of(tokenizer, question, context, max_length)
    output = model(**tokenizer.pad([inputs for inputs, _ in windows], return_tensors="pt").to(model.device))
    _, start, end = max(
        (starts[first] + ends[last] - starts[0] - ends[0], spans[first][0], spans[last][1])
        for (_, spans), starts, ends in zip(
            windows, output.start_logits.tolist(), output.end_logits.tolist(), strict=True
        )
        for first in spans
        for last in range(first, first + MAX_ANSWER)
        if last in spans
    )
    return context[start:end].lstrip()  # a lossless piece may begin with the space before the answer


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    args = common.parse(common.make_parser(__doc__, "question_answering"), argv)
    train, heldout = common.split(
        args, lambda path: [each for each in common.read_records(path, check) if each["qas"]], samples.questions()
    )
    texts = [text for record in train for text in (record["context"], *(qa["question"] for qa in record["qas"]))]
    settings = {"style": "bert", "tokenizer_class": SWETokenizerFast}
    model, tokenizer = models.load(args, AutoModelForQuestionAnswering, texts, **settings)
    train_set, heldout_set = (encode(records, tokenizer, args.max_length) for records in (train, heldout))
    result = common.train(args, model, tokenizer, train_set, heldout_set)

    model.eval()
    right = []
    for context, qa in ((record["context"], qa) for record in heldout for qa in record["qas"]):
        found = answer(model, tokenizer, qa["question"], context, args.max_length)
        right.append(any(found == gold["text"] for gold in qa["answers"]))
        if len(right) <= 3:
            print(f"{qa['question']!r} -> {found!r}")
    result["exact_match"] = sum(right) / len(right)
    print(f"{len(right):,} held-out questions: exact match {result['exact_match']:.3f}")
    return result


if __name__ == "__main__":
    common.run(main)
