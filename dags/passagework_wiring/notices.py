"""Calling a recipe's notifiers: once for a run, however many of its tasks fail."""

import hashlib
import logging
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from airflow.sdk import BaseNotifier

_FOLDER = "notified"
_REMEMBERED_SECONDS = 30 * 86_400
log = logging.getLogger("passagework")


def notifier(setting: dict[str, Any]) -> BaseNotifier:
    module, _, name = setting["notifier"].rpartition(".")
    kind = getattr(import_module(module), name)
    if not (isinstance(kind, type) and issubclass(kind, BaseNotifier)):
        raise TypeError(f"{setting['notifier']} is not a subclass of BaseNotifier")
    return kind(**setting.get("arguments") or {})


def send(settings: list[dict[str, Any]], context: Any) -> None:
    """A notifier that fails stops neither the others nor the task."""
    for setting in settings:
        try:
            notifier(setting)(context)
        except Exception:
            log.exception("The notifier %s failed.", setting.get("notifier"))


def failed(workspace: str, settings: list[dict[str, Any]], context: Any) -> None:
    # A run that is cleared and fails again is news again.
    run = (
        context["dag"].dag_id,
        context["run_id"],
        getattr(context.get("dag_run"), "clear_number", 0),
    )
    if is_first(Path(workspace), repr(run)):
        send(settings, context)


def is_first(workspace: Path, run: str) -> bool:
    """Tasks share only the workspace. If that cannot be written, each of them tells."""
    folder = workspace / _FOLDER
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        try:
            (folder / hashlib.sha256(run.encode()).hexdigest()[:32]).touch(exist_ok=False)
        except FileExistsError:
            return False
        for mark in folder.iterdir():
            if time.time() - mark.stat().st_mtime > _REMEMBERED_SECONDS:
                mark.unlink()
    return True
