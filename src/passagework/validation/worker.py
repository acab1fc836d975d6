"""Great Expectations in a second process, which imports it while the build does other work."""

import multiprocessing
import threading
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from passagework.machine import cores
from passagework.workers import follow_parent

if TYPE_CHECKING:
    from passagework.validation.suites import Batch, Check

_pipe: Connection | None = None


def start() -> None:
    """Call this early in a command that may validate. The worker ends with the command."""
    global _pipe
    if cores() > 1:
        context = multiprocessing.get_context("spawn")
        _pipe, theirs = context.Pipe()
        with theirs:
            context.Process(target=_serve, args=[theirs], daemon=True).start()


def validate(batches: Iterable["Batch"], run_name: str, docs: Path) -> list["Check"]:
    """As `run_suites`. That runs here if there is no worker, or if it fails and so ends."""
    from passagework.validation.suites import run_suites

    if _pipe:
        batches = list(batches)
        with suppress(EOFError, ConnectionError):
            _pipe.send((batches, run_name, docs))
            return list(_pipe.recv())
    return run_suites(batches, run_name, docs)


def _serve(pipe: Connection) -> None:
    follow_parent()
    from tqdm import tqdm

    from passagework.validation.suites import library, run_suites

    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which an ended worker would leak.
    with suppress(Exception):  # The parent then meets the same error, and reports it.
        library()
        while True:
            pipe.send(run_suites(*pipe.recv()))
