"""Holding off the cycle collector while many small lists are made."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_pauses: set[object] = set()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Lists of ids or spellings hold no cycles, yet making thousands sets off collections of the whole heap.

    Once PyTorch is imported those cost several times the encoding. Where threads overlap, the first to have
    paused the collector restarts it, so it is never left off.
    """
    if not gc.isenabled():
        yield
        return
    pause = object()
    try:
        _pauses.add(pause)
        gc.disable()
        yield
    finally:
        gc.enable()
        _pauses.discard(pause)


def _end_pauses() -> None:
    """A forked child lacks the thread that would have restarted the collector."""
    if _pauses:
        _pauses.clear()
        gc.enable()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_end_pauses)
