"""Starting Airflow's processes, and stopping them with all that they started."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import psutil

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 15
_PR_SET_PDEATHSIG = 1


def start(
    command: list[str], environment: dict[str, str], output: IO[bytes] | int
) -> subprocess.Popen[bytes]:
    """The child has its own session, so that Ctrl-C reaches only us and we choose the order."""
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    return subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        # Where it can, the kernel stops the child if we are killed outright.
        preexec_fn=(lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))) if prctl else None,
    )


@contextmanager
def stopping() -> Iterator[list[subprocess.Popen[bytes]]]:
    """Yields a list whose processes are stopped, last first, however the block ends.

    Inside it, SIGTERM and SIGHUP act as Ctrl-C does.
    """
    started: list[subprocess.Popen[bytes]] = []
    before: dict[int, Any] = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or before[number] != signal.SIG_IGN:  # As `nohup` asks.
            signal.signal(number, signal.default_int_handler)
    try:
        yield started
    finally:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        for process in reversed(started):
            _stop(process)
        for restored, handler in before.items():
            signal.signal(restored, handler)


def _stop(process: subprocess.Popen[bytes]) -> None:
    family: set[psutil.Process] = set()
    deadline = time.monotonic() + _GRACE_SECONDS
    signalled = False
    while process.poll() is None and time.monotonic() < deadline:
        family.update(psutil.Process(process.pid).children(recursive=True))
        if not signalled:
            process.terminate()
            signalled = True
        # The scheduler waits for its tasks. One whose step is killed asks for a retry and ends.
        for member in family:
            with suppress(psutil.Error):
                if "passagework.workflows.step" in member.cmdline():
                    member.kill()
        time.sleep(0.1)
    process.kill()
    process.wait()
    # A process that crashed earlier left its children in its session.
    for member in psutil.process_iter():
        with suppress(OSError):
            if os.getsid(member.pid) == process.pid:
                family.add(member)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
