"""Pools of child processes."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor

from passagework.machine import memory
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


def follow_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    take_process()

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
