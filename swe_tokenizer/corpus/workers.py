"""Do jobs in a pool of processes that end with their parent, and give the results in order."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent import futures
from multiprocessing import connection
from pathlib import Path
from typing import Any

from ..basics.interrupts import interrupts_held
from .read.streams import Advance

Work = Callable[[Any, Advance], int]

_worker: tuple[Work, Advance]


def run_in_order(
    work: Work, jobs: Iterable[Any], workers: int, scratch: Path, advance: Advance
) -> Generator[int, None, None]:
    """Yield `work(job, advance)` for each job. The earliest job's error is the one raised.

    Closing the generator ends the workers at once. Whatever is large reaches them as a file in `scratch`:
    a write to a pipe never ends if the process at the other end has died.
    """
    if workers == 1 or multiprocessing.current_process().daemon:
        yield from (work(job, advance) for job in jobs)
        return
    # Forked workers share the loaded vocabulary, and need no __main__ guard in the caller.
    forks = sys.platform == "linux" and multiprocessing.get_start_method(allow_none=True) != "spawn"
    context = multiprocessing.get_context("fork" if forks else "spawn")
    if sys.platform == "win32":
        workers = min(workers, 61)  # ProcessPoolExecutor refuses more there.
    ours, theirs = context.Pipe()
    setup = (work if forks else _store(work, scratch / "work"), theirs)
    pool = futures.ProcessPoolExecutor(workers, context, _start_worker, setup)
    pending: deque[futures.Future[int]] = deque()
    readers: dict[Path, futures.Future[int]] = {}  # each job file, and the last job to have been put in it
    children, started = set(), False

    def results(*, most_running: int) -> Iterable[int]:
        while True:
            running = [future for future in pending if not future.done()]
            while ours.poll():
                advance(ours.recv())
            while pending and pending[0].done():
                yield pending.popleft().result()
            if len(running) <= most_running:
                return
            futures.wait(running, 0.2, futures.FIRST_COMPLETED)

    try:
        started = bool(_submit(pool, os.getpid).result())
        for job in jobs:
            free = (path for path, reader in readers.items() if reader.done())
            path = next(free, scratch / f"job{len(readers)}")
            readers[path] = _submit(pool, _do_job, _store(job, path))
            pending.append(readers[path])
            children.update(multiprocessing.active_children())
            yield from results(most_running=workers + 1)
        yield from results(most_running=0)
    except futures.BrokenExecutor:
        if not started and not forks:
            raise RuntimeError(
                "the workers could not start. Each imports your script, so put the call under "
                '`if __name__ == "__main__":`, or pass workers=1'
            ) from None
        pool.shutdown()  # It ends the other workers with SIGTERM.
        signals = {-code for child in children if (code := child.exitcode or 0) < 0} - {signal.SIGTERM}
        how = f"was killed by signal {signals.pop()}" if signals else "died"
        raise ChildProcessError(f"a worker {how}; if memory ran out, use fewer --workers") from None
    finally:
        with interrupts_held(), ours, theirs:
            ours.send("stop")
            pool.shutdown()


def _submit(pool: futures.Executor, function: Callable[..., int], *arguments: object) -> futures.Future[int]:
    """Any call may start a worker, which must not hear Ctrl-C before `_start_worker` can tell it to ignore that.

    A new process inherits the blocked signals. Windows has no such thing.
    """
    with interrupts_held(), contextlib.ExitStack() as cleanup:
        if sys.platform != "win32":
            blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            cleanup.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked_before)
        return pool.submit(function, *arguments)


def _store(value: object, path: Path) -> Path:
    """Write over what the file holds, which costs half as much as filling a new one. A pickle marks its own end."""
    path.touch()
    with path.open("r+b") as file:
        pickle.dump(value, file)
    return path


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def _start_worker(work: Work | Path, pipe: Any) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_when_told_or_orphaned, args=[pipe], daemon=True).start()
    _worker = (_load(work) if isinstance(work, Path) else work), pipe.send


def _exit_when_told_or_orphaned(pipe: Any) -> None:
    parent: Any = multiprocessing.parent_process()
    connection.wait([pipe, parent.sentinel])
    os._exit(1)


def _do_job(path: Path) -> int:
    work, advance = _worker
    return work(_load(path), advance)
