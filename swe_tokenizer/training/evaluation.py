"""How compactly and how faithfully a tokenizer encodes some text."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..basics.checks import check_text
from .measured import Measurable, Measured, measured

_LINE = re.compile("[^\r\n]+")


@dataclass
class Evaluation:
    """Totals over some texts. Empty lines are not counted as lines, and a line's end is no part of it."""

    characters: int = 0
    tokens: int = 0
    byte_tokens: int = 0
    lines: int = 0
    unchanged_lines: int = 0
    #: How often each (original, decoded) pair of differing strings was met.
    losses: Counter[tuple[str, str]] = field(default_factory=Counter)

    @property
    def characters_per_token(self) -> float:
        return self.characters / self.tokens

    @property
    def byte_fallback_rate(self) -> float:
        """The share of tokens that are bytes."""
        return self.byte_tokens / self.tokens

    @property
    def round_trip_rate(self) -> float:
        """The share of lines that decode to exactly what was encoded."""
        return self.unchanged_lines / self.lines


def evaluate(encoder: Measurable, texts: Iterable[str]) -> Evaluation:
    """Measure a tokenizer on `texts`, without special tokens. Raises ValueError if they hold no line.

    `encoder` is an `SWEEncoder`, a tokenizer of transformers or of tokenizers, or a `SentencePieceProcessor`. Read
    the losses beside the count: a tokenizer that drops or folds text looks compact for that reason.

    >>> from swe_tokenizer import SWEEncoder
    >>> result = evaluate(SWEEncoder.bundled("swe-8k"), ["慶應", "今日は"])
    >>> result.round_trip_rate, result.losses
    (0.5, Counter({('應', '応'): 1}))
    """
    return evaluate_each([encoder], texts)[0]


def evaluate_each(encoders: list[Measurable], texts: Iterable[str], name: str = "the text") -> list[Evaluation]:
    """Like `evaluate` for several tokenizers, reading the texts once."""
    tokenizers = [measured(encoder) for encoder in encoders]
    if isinstance(texts, str | bytes):
        raise TypeError(f"evaluate takes an iterable of texts, not the one {type(texts).__name__} {texts!r:.60}")
    results = [Evaluation() for _ in encoders]
    for number, text in enumerate(texts, 1):
        check_text(text, f"text {number} of {name}")
        for tokenizer, result in zip(tokenizers, results, strict=True):
            _add(result, tokenizer, text)
    if not all(result.lines and result.tokens for result in results):
        raise ValueError(f"{name} is empty; give at least one line to evaluate on")
    return results


def _add(result: Evaluation, tokenizer: Measured, text: str) -> None:
    ids = tokenizer.encode(text)
    lines = _LINE.findall(text)
    result.characters += len(text)
    result.tokens += len(ids)
    result.byte_tokens += sum(map(tokenizer.is_byte, ids))
    result.lines += len(lines)
    changed = []
    if tokenizer.decode(ids) != text:
        changed = [line for line in lines if tokenizer.decode(tokenizer.encode(line)) != line]
    result.unchanged_lines += len(lines) - len(changed)
    for line in changed:
        result.losses.update(tokenizer.losses(line))
