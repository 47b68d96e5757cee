"""Texts as one run of ids, from which short windows are drawn."""

import itertools
import random
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

WINDOW = 40  # tokens; many short windows teach embeddings more than a few long ones

_PART = 10_000  # characters that are tokenized between two looks at the clock


class Windows:
    def __init__(self, tokenizer: Any, texts: list[str], model: Any, has_time: Callable[[], bool]) -> None:
        """Tokenize while there is time. The end token follows each text, or the model would unlearn to stop."""
        end = [] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id]
        parts = ((text, start) for text in texts for start in range(0, len(text), _PART))
        ids: list[int] = []
        for text, start in parts:
            ids += tokenizer.encode(text[start : start + _PART], add_special_tokens=False, verbose=False)
            ids += end if start + _PART >= len(text) else []
            if not has_time():
                break
        positions = getattr(model.config, "max_position_embeddings", None) or WINDOW
        self._length = length = min(WINDOW, positions)
        ids *= 1 + length // max(len(ids), 1)  # a very short text is repeated, to fill one window
        self.ids = torch.tensor(ids, device=model.device)
        starts = list(range(0, len(ids) - length, length))
        random.Random(0).shuffle(starts)
        self._order = itertools.cycle(starts)

    def take(self, count: int) -> Tensor:
        """The next windows, in an order that is always the same. Each has one more id, to be predicted."""
        return torch.stack(
            [self.ids[start : start + self._length + 1] for start in itertools.islice(self._order, count)]
        )
