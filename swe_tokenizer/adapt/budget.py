"""How long an adaptation may take."""

import math
from numbers import Integral, Real
from time import monotonic

DEFAULT_STEPS = 500

_NO_TRAINING = "for no training at all, use transfer_embeddings"


class Budget:
    """A number of steps, a time, or both. The time runs from now, so the setup has to ask before each of its stages."""

    def __init__(self, steps: int | None, minutes: float | None) -> None:
        if steps is not None and (isinstance(steps, bool) or not isinstance(steps, Integral) or steps < 1):
            raise ValueError(f"steps must be a whole number from 1 up, not {steps!r:.60}; {_NO_TRAINING}")
        if minutes is not None and (not isinstance(minutes, Real) or not 0 < minutes < math.inf):
            raise ValueError(f"minutes must be a number above 0, not {minutes!r:.60}; {_NO_TRAINING}")
        self._steps = steps or (math.inf if minutes else DEFAULT_STEPS)
        self._seconds = 60 * (minutes or math.inf)
        self._began = monotonic()
        self._setup_seconds = 0.0

    def has_time(self, share: float = 1.0) -> bool:
        """Whether less than this share of the time is gone."""
        return monotonic() - self._began < share * self._seconds

    def begin_training(self) -> None:
        self._setup_seconds = monotonic() - self._began

    def spent(self, done: int) -> float:
        """The share of the training that is over after `done` steps."""
        seconds = monotonic() - self._began
        if seconds >= self._seconds:
            return 1.0
        return max(done / self._steps, (seconds - self._setup_seconds) / (self._seconds - self._setup_seconds))
