"""The lease that keeps two builds of one workspace apart."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from pydantic import BaseModel

from passagework.errors import BusyError
from passagework.progress import say
from passagework.workspace.files import host
from passagework.workspace.heartbeat import EXPIRY_SECONDS, Heartbeat, is_alive
from passagework.workspace.journal import Journal


class Holder(BaseModel, frozen=True):
    run: str
    host: str
    pid: int | None
    """Set when one process runs the whole build, so that its death frees the lease at once."""
    yields: bool = False
    """It ends its work early if another run waits."""

    def has_died(self) -> bool:
        if self.pid is None or self.host != host():
            return False
        try:
            return bool(psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            return True


class Lease:
    """Held by a run, whose tasks may be many processes on many machines.

    An expired lease stays its run's until another run takes it. From then on the first run's
    tasks fail, so it can never publish.
    """

    def __init__(self, folder: Path, run: str) -> None:
        self._journal = Journal(folder)
        self._run = run

    def acquire(
        self,
        *,
        whole_build: bool,
        runner: int | None = None,
        yields: bool = False,
        patient: bool = False,
    ) -> None:
        """`runner` is the id of the process that runs the whole build, if it is not this one.

        It waits for a holder that `yields` and, if `patient`, for any.
        """
        waited = False
        while True:
            number, holder = self._read()
            if holder and holder.run == self._run:
                os.utime(self._journal.path(number))
                return
            if not holder or not is_alive(self._journal.path(number)) or holder.has_died():
                break
            if not (patient or (holder.yields and not yields)):
                raise BusyError(
                    f"Run {holder.run} is building this workspace. Wait for it to end; if it was "
                    f"killed, its lease expires within {EXPIRY_SECONDS // 60} minutes."
                )
            if not waited:
                say(f"Waiting for run {holder.run} to let go of the workspace.")
            waited = True
            self._wanted(number).touch()
            time.sleep(1)
        self._wanted(number).unlink(missing_ok=True)
        pid = os.getpid() if whole_build else runner
        me = Holder(run=self._run, host=host(), pid=pid, yields=yields)
        if not self._journal.append(number, me.model_dump_json()):
            raise BusyError("Another run has just started to build this workspace.")
        self.check()
        for old in self._journal.numbers():
            if old < number:
                self._journal.path(old).unlink(missing_ok=True)

    def is_taken(self) -> bool:
        """Whether any run, this or another, is at work."""
        number, holder = self._read()
        return bool(holder and is_alive(self._journal.path(number)) and not holder.has_died())

    def should_yield(self) -> bool:
        number, holder = self._read()
        return bool(holder and holder.yields and self._wanted(number).exists())

    def _wanted(self, number: int) -> Path:
        return self._journal.folder / f"wanted-{number}"

    def check(self) -> Path:
        number, holder = self._read()
        if holder is None or holder.run != self._run:
            raise BusyError("Another run has taken over this workspace. Start a new run.")
        return self._journal.path(number)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Renew the lease for as long as a task works."""
        heartbeat = Heartbeat(self.check())
        try:
            yield
        finally:
            heartbeat.stop()

    def release(self) -> None:
        with suppress(BusyError):
            os.utime(self.check(), (0, 0))

    def _read(self) -> tuple[int, Holder | None]:
        number = self._journal.latest()
        if not number:
            return 0, None
        return number, Holder.model_validate_json(self._journal.path(number).read_bytes())
