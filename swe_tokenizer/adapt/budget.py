"""How long a model may train."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from time import monotonic

_STEPS_PER_MINUTE = 10  # of a small model on one core, to size the preparation by
_NO_TRAINING = "for no training at all, use swe-tokenizer graft, or transfer_embeddings in Python"


def clock() -> float:
    return monotonic()


@dataclass(frozen=True)
class Budget:
    """A number of steps, a time, or both. The first to run out ends the training."""

    steps: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        steps, minutes = self.steps, self.minutes
        if steps is not None and (isinstance(steps, bool) or not isinstance(steps, Integral) or steps < 1):
            raise ValueError(f"steps must be a whole number from 1 up, not {steps!r:.60}; {_NO_TRAINING}")
        if minutes is not None and (not isinstance(minutes, Real) or not 0 < minutes < math.inf):
            raise ValueError(f"minutes must be a number above 0, not {minutes!r:.60}; {_NO_TRAINING}")

    @property
    def in_minutes(self) -> float:
        """Roughly, if it was given in steps."""
        return min(self.minutes or math.inf, (self.steps or math.inf) / _STEPS_PER_MINUTE)

    def spent(self, steps: int, seconds: float) -> float:
        """The share that is gone. However short the time, there is one step."""
        return max(steps / (self.steps or math.inf), seconds / 60 / (self.minutes or math.inf)) if steps else 0.0
