"""Keeping down the fixed cost of a process, most of which is its libraries' imports."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any


def collect_rarely() -> None:
    """Call this first in a process that is ours, and not in a program that imports us.

    Imports make many objects that never die. At Python's usual rate, searching them for cycles
    takes a quarter of the imports' time, and as much again when the process ends.
    """
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)


@contextmanager
def hidden(*names: str) -> Iterator[None]:
    """Inside this, a library that tries these optional packages finds them missing."""
    unloaded = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unloaded))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in unloaded:
            del sys.modules[name]


@contextmanager
def deferred(name: str) -> Iterator[None]:
    """Inside this, importing the package gives a stand-in, which imports it when first used.

    Unlike under `importlib.util.LazyLoader`, importing one of its modules is no such use.
    """
    if name in sys.modules or not (spec := find_spec(name)):
        yield
        return
    stand_in = sys.modules[name] = module_from_spec(spec)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def use(attribute: str) -> Any:
        withdraw()
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = use
    try:
        yield
    finally:
        withdraw()
