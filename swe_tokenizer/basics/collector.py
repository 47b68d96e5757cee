"""Holding off the cycle collector while many small lists are made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Lists of ids or spellings hold no cycles, yet making thousands sets off collections of the whole heap.

    Once PyTorch is imported those cost several times the encoding. Where threads overlap, the first to have
    paused the collector restarts it, so it is never left off.
    """
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()
