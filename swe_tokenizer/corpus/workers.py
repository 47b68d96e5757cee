"""Do jobs in a pool of processes that end with their parent, and give the results in order."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager
from multiprocessing import connection
from pathlib import Path
from typing import Any, TypeVar

from ..basics.interrupts import interrupts_held

Result = TypeVar("Result")

_work: Callable[[Any], Any]  # in a worker


def run_in_order(
    work: Callable[[Any], Result], jobs: Iterable[Any], workers: int, scratch: Path
) -> Generator[Result, None, None]:
    """Yield `work(job)` for each job. The earliest job's error is the one raised. Closing this ends the workers."""
    if workers == 1 or multiprocessing.current_process().daemon:
        yield from map(work, jobs)
        return
    # Forked workers share the loaded vocabulary, and need no __main__ guard in the caller.
    forks = sys.platform == "linux" and multiprocessing.get_start_method(allow_none=True) != "spawn"
    context = multiprocessing.get_context("fork" if forks else "spawn")
    if sys.platform == "win32":
        workers = min(workers, 61)  # ProcessPoolExecutor refuses more there.
    stopped, stop = context.Pipe(duplex=False)
    if not forks:  # Python would wait for ever to hand so much to a process that dies while it starts.
        (scratch / "work").write_bytes(pickle.dumps(work))
    pool = futures.ProcessPoolExecutor(workers, context, _start_worker, (work if forks else scratch / "work", stopped))
    pending: deque[futures.Future[Result]] = deque()
    try:
        for job in jobs:
            with _starting_workers():
                pending.append(pool.submit(_do_job, job))
            while len(running := [future for future in pending if not future.done()]) > workers + 1:
                futures.wait(running, return_when=futures.FIRST_COMPLETED)
            while pending and pending[0].done():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except futures.BrokenExecutor:
        guard = '. Each imports your script, so put the call under `if __name__ == "__main__":`'
        raise ChildProcessError(
            f"a worker died; if memory ran out, use fewer --workers{'' if forks else guard}"
        ) from None
    finally:
        with interrupts_held(), stopped, stop:
            stop.send("stop")
            pool.shutdown()


@contextmanager
def _starting_workers() -> Iterator[None]:
    """A new worker inherits the blocked signals, so it cannot hear Ctrl-C before it has been told to ignore that."""
    with interrupts_held(), ExitStack() as cleanup:
        if sys.platform != "win32":
            blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            cleanup.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked_before)
        yield


def _start_worker(work: Callable[[Any], Any] | Path, stopped: Any) -> None:
    global _work
    _work = pickle.loads(work.read_bytes()) if isinstance(work, Path) else work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_when_stopped_or_orphaned, args=[stopped], daemon=True).start()


def _exit_when_stopped_or_orphaned(stopped: Any) -> None:
    parent: Any = multiprocessing.parent_process()
    connection.wait([stopped, parent.sentinel])
    os._exit(1)


def _do_job(job: Any) -> Any:
    return _work(job)
