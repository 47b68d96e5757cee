"""Worker processes that never outlive their parent, and whose death is an error, not a hang."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from multiprocessing.connection import Connection, wait
from typing import Any

Advance = Callable[[int], object]
Work = Callable[[Any, Advance], None]
"""Does one job, telling of its progress."""

# Forked workers share the loaded vocabulary, and need no __main__ guard in the caller.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"


@contextlib.contextmanager
def interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C to the end of the block."""
    if threading.current_thread() is not threading.main_thread():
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


def run_in_order(work: Work, jobs: Iterable[Any], workers: int, advance: Advance) -> Generator[int, None, None]:
    """Do `jobs` and yield their numbers in order. A job that is None is already done.

    The earliest job's error is the one raised, so it does not depend on the number of workers.
    Closing the generator ends the workers.
    """
    if workers == 1 or multiprocessing.current_process().daemon:
        for number, job in enumerate(jobs):
            if job is not None:
                work(job, advance)
            yield number
        return
    context: Any = multiprocessing.get_context(_START_METHOD)
    processes = {}
    try:
        for _ in range(workers):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(work, theirs), daemon=True)
            with interrupts_held(), theirs:
                process.start()
                processes[ours] = process
        yield from _deal(enumerate(jobs), processes, advance)
    finally:
        with interrupts_held():
            for process in processes.values():
                process.kill()
            for connection, process in processes.items():
                process.join()
                connection.close()


def _deal(jobs: Iterator[tuple[int, Any]], processes: dict[Connection, Any], advance: Advance) -> Iterator[int]:
    idle = list(processes)
    busy: dict[Connection, int] = {}
    outcomes: dict[int, Exception | None] = {}
    due, failed = 0, False

    def died(connection: Connection) -> ChildProcessError:
        processes[connection].join(5)
        code = processes[connection].exitcode or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        return ChildProcessError(f"a worker {how}; if memory ran out, use fewer --workers")

    def listen(timeout: float | None) -> None:
        nonlocal failed
        for connection in filter(wait(list(busy), timeout).__contains__, list(busy)):
            try:
                message = connection.recv()
            except (EOFError, OSError):
                raise died(connection) from None
            if isinstance(message, int):
                advance(message)
            else:
                outcomes[busy.pop(connection)] = message
                failed = failed or message is not None
                idle.append(connection)

    # One job is always ready, and idle workers are served before results are handed on.
    waiting = next(jobs, None)
    while waiting or busy or outcomes:
        if waiting and not failed and (idle or waiting[1] is None):
            number, job = waiting
            if job is None:
                outcomes[number] = None
            else:
                connection = idle.pop()
                try:
                    connection.send(job)
                except OSError:
                    raise died(connection) from None
                busy[connection] = number
            waiting = next(jobs, None)
        elif due in outcomes:
            if error := outcomes.pop(due):
                raise error
            yield due
            due += 1
            listen(0)
        else:
            listen(None)


def _serve(work: Work, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            job = connection.recv()
            try:
                work(job, connection.send)
            except Exception as error:
                connection.send(error)
            else:
                connection.send(None)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
