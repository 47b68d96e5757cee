"""The progress bar of a run, on standard error."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

from .formats.output import log
from .read.streams import Advance


@contextlib.contextmanager
def progress_bar(total: int | None, *, visible: bool) -> Iterator[Advance]:
    """Gives the function that counts input bytes. Into a log file goes a line every ten seconds."""
    if not visible:
        yield lambda size: None
        return
    from tqdm import tqdm

    # No monitor thread and no lock between processes, since workers are forked.
    plain: Any = type("Bar", (tqdm,), {"monitor_interval": 0, "_lock": threading.RLock()})
    on_terminal = sys.stderr.isatty()
    style = {} if on_terminal else {"mininterval": 10, "bar_format": "{desc} {r_bar}\n"}
    with plain(total=total, desc="encoding", unit="B", unit_scale=True, miniters=1, **style) as bar:

        def make_way(record: object) -> bool:
            if on_terminal:
                bar.clear()
            return True

        log.addFilter(make_way)
        try:
            yield bar.update
        finally:
            log.removeFilter(make_way)
