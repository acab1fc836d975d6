"""Run a build that meets a fault just before its n-th change to a name in the workspace."""

import errno
import os
import signal
import sys

from passagework import registry, startup
from passagework.cli.main import main
from passagework.tasks import gate

registry.stages()  # So that a build that is forked from here has nothing left to import.


def build_with_fault(root, fault, point, counts):
    """`counts` receives the number of changes, and which of them moved the pointer."""

    def watch(event, arguments):
        if event not in ("os.rename", "os.link", "shutil.rmtree"):
            return
        if fault == "full" and counts[0] > point and event != "shutil.rmtree":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if event == "os.link" and "/pointer/" in str(arguments[1]):
            counts[1] = counts[0]
        counts[0] += 1
        if fault == "kill" and counts[0] > point:
            os.kill(os.getpid(), signal.SIGKILL)

    startup.take_process()
    sys.addaudithook(watch)
    sys.exit(main(["build", str(root)]))


def during_the_gate(monkeypatch, act):
    """Have `act` happen once a build is nearly ready to publish."""
    open_draft = gate.open_draft

    def meanwhile(*arguments):
        act()
        return open_draft(*arguments)

    monkeypatch.setattr(gate, "open_draft", meanwhile)
