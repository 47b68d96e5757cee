"""The text that a graft's training must not spoil, with what the host predicted for it.

Unless the user gives some, the host writes it. That suits any model, in any language, and keeps a chat model's ways.
"""

import itertools
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from .candidates import Candidates
from .running import inputs_of
from .scoring import sample, start_id

_TOP = 200  # of the host's likeliest tokens, whose probabilities are kept
_BATCH = 64  # samples
# Left to itself, a model writes only the starts of articles. These lead it into other kinds of text.
_OPENINGS = (
    *("", "", "I", "We", "Hi all,", "Dear", "Re:", "lol", '"', "But", "He said", "She", "Thanks", "Great service"),
    *("Officials", "If you", "So", "My", "import", "Q:", "Yesterday", "You", "They", "Posted by", "In", "Well,"),
)
_QUESTIONS = (
    *("Hello!", "What is the capital of Italy?", "Name three fruits.", "What is 12 times 4?", "Thank you, goodbye."),
    *("Write a line about the sea.", "Why is ice slippery?", "Is a whale a fish?", "How do I sort a list in Python?"),
    *("Give me one tip for sleeping better.", "Make this polite: send me the file.", "Who are you?"),
)


class OtherText(NamedTuple):
    windows: Tensor
    top_ids: Tensor  # for each position of each window
    top_probabilities: Tensor

    def targets(self, numbers: Tensor, probabilities: Tensor, candidates: Candidates, first_new_id: int) -> Tensor:
        """The host's distributions for these windows. Past its top tokens they have the shape of `probabilities`."""
        places = candidates.places(self.top_ids[numbers].flatten(0, 1).to(candidates.ids))
        top = self.top_probabilities[numbers].flatten(0, 1).to(probabilities)
        rest = probabilities.scatter(1, places, 0.0)
        rest[:, candidates.ids >= first_new_id] = 0.0
        rest *= (1 - top.sum(1, keepdim=True)).clamp(min=0) / rest.sum(1, keepdim=True).clamp(min=1e-30)
        return rest.scatter_add_(1, places, top)


def english_passages() -> list[str]:
    """Text of many kinds to score a model on, which it is never trained on."""
    return Path(__file__).with_name("english.txt").read_text("utf-8").strip().split("\n---\n")


def own_samples(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerFast, first_new_id: int, count: int, length: int
) -> Tensor:
    """Return a run of at least `count` times `length` ids, which the model has written with the host's tokens."""
    prompts = [[start_id(tokenizer), *tokenizer.encode(text, add_special_tokens=False)] for text in _OPENINGS]
    if tokenizer.chat_template:
        for question in _QUESTIONS * 2:
            chat = [{"role": "user", "content": question}]
            text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
            prompts.append(tokenizer.encode(text, add_special_tokens=False))
    prompts = [prompts[at][-length // 2 :] for at in torch.randperm(len(prompts), generator=torch.Generator()).tolist()]
    turns = itertools.cycle(prompts)
    ids: list[int] = []
    while (missing := count * length - len(ids)) > 0:
        batch = list(itertools.islice(turns, min(2 * missing // length + 1, _BATCH)))
        rows = sample(model, tokenizer, batch, length // 2, seed=len(ids), below_id=first_new_id, top_k=0)
        ids += [id_ for prompt, row in zip(batch, rows, strict=True) for id_ in (*prompt, *row)]
    return torch.tensor(ids)


def as_the_host_predicts(model: PreTrainedModel, ids: Tensor, first_new_id: int, count: int, length: int) -> OtherText:
    """Cut a run of ids into at most `count` windows. Call this before the model is trained."""
    starts = torch.arange(0, max(len(ids) - length, 1), length)
    starts = starts[torch.randperm(len(starts), generator=torch.Generator())[:count], None]
    windows = ids[(starts + torch.arange(length + 1)) % len(ids)].long()
    top_ids, top_probabilities = [], []
    for batch in windows.split(4):
        logits = model(**inputs_of(model, batch)).logits[..., :first_new_id]
        probabilities, found = (each.cpu() for each in logits.float().softmax(2).topk(min(_TOP, first_new_id // 2)))
        # The host knows nothing of a text with new tokens, as Chinese may have. There the text itself teaches.
        has_new_ids = (batch >= first_new_id).any(1)
        probabilities[has_new_ids] = 0.0
        probabilities[has_new_ids, :, 0] = 1.0
        found[has_new_ids, :, 0] = batch[has_new_ids, 1:]
        top_ids.append(found.int())
        top_probabilities.append(probabilities)
    return OtherText(windows, torch.cat(top_ids), torch.cat(top_probabilities))
