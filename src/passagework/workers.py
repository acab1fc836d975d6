"""Pools of child processes, and of threads."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache

from passagework.machine import cores, memory
from passagework.startup import take_process

_WORKER_BYTES = 1 << 30


def process_pool(workers: int) -> ProcessPoolExecutor:
    """Workers are spawned, since the JVM does not survive a fork, and die with their parent.

    There are fewer than were asked for if the memory would not hold them.
    """
    workers = max(1, min(workers, memory() // _WORKER_BYTES))
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), follow_parent)


def bounded_map[T, R](
    pool: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int
) -> Iterator[R]:
    """Like `pool.map`, but reads only `ahead` items past the last result."""
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def on_all_cores[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, for work that Java, Arrow or FAISS does. `function` must not call this."""
    return bounded_map(_threads(), function, items, 2 * cores())


@cache
def _threads() -> Executor:
    """They last, since the JVM never frees a thread that has called it."""
    return ThreadPoolExecutor(cores(), "cores")


def follow_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    take_process()

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
