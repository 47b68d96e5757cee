"""How compactly and how faithfully a vocabulary encodes some text."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..encoder import SWEEncoder, check_encoder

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


def evaluate(encoder: SWEEncoder, texts: Iterable[str]) -> Evaluation:
    """Measure `encoder` on `texts`, without cleaning. Raises ValueError if they hold no line."""
    check_encoder(encoder)
    return evaluate_each([encoder], texts)[0]


def evaluate_each(encoders: list[SWEEncoder], texts: Iterable[str], name: str = "the text") -> list[Evaluation]:
    """Like `evaluate` for several encoders, reading the texts once."""
    if isinstance(texts, str | bytes):
        raise TypeError(f"evaluate takes an iterable of texts, not the one {type(texts).__name__} {texts!r:.60}")
    results = [Evaluation() for _ in encoders]
    byte_ids = [frozenset(encoder.vocabulary.byte_ids.values()) for encoder in encoders]
    for text in texts:
        for encoder, result, bytes_ in zip(encoders, results, byte_ids, strict=True):
            _add(result, encoder, text, bytes_)
    if not all(result.lines for result in results):
        raise ValueError(f"{name} is empty; give at least one line to evaluate on")
    return results


def _add(result: Evaluation, encoder: SWEEncoder, text: str, byte_ids: frozenset[int]) -> None:
    ids = encoder.encode(text)
    lines = _LINE.findall(text)
    result.characters += len(text)
    result.tokens += len(ids)
    result.byte_tokens += sum(map(byte_ids.__contains__, ids))
    result.lines += len(lines)
    changed = []
    if encoder.decode(ids) != text:
        changed = [line for line in lines if encoder.decode(encoder.encode(line)) != line]
    result.unchanged_lines += len(lines) - len(changed)
    for line in changed:
        result.losses.update(_losses(encoder, line))


def _losses(encoder: SWEEncoder, line: str) -> Iterator[tuple[str, str]]:
    """What changed, narrowed to characters where that is possible: 慶應 gives ("應", "応")."""
    ids, spans = encoder.encode_with_offsets(line)
    for (start, end), tokens in itertools.groupby(zip(spans, ids, strict=True), key=lambda token: token[0]):
        original, decoded = line[start:end], encoder.decode([id_ for _, id_ in tokens])
        if original == decoded:
            continue
        if len(original) == len(decoded) and original not in encoder.emoji.tags and len(original) <= 3:
            yield from (pair for pair in zip(original, decoded, strict=True) if pair[0] != pair[1])
        else:
            yield original, decoded
