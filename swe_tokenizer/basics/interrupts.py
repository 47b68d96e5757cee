"""Keep Ctrl-C from landing between steps that belong together."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C to the end of the block."""
    is_pythons = signal.getsignal(signal.SIGINT) is not None  # a program that embeds Python may have its own handler
    if threading.current_thread() is not threading.main_thread() or not is_pythons:
        yield
        return
    held = []
    before = signal.signal(signal.SIGINT, lambda number, frame: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if held:
            signal.raise_signal(signal.SIGINT)
