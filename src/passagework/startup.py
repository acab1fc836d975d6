"""Keeping down the fixed cost of a process, most of which is its libraries' imports."""

import atexit
import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

from passagework.machine import limit_libraries

_ours = False


def take_process(*, serving: bool = False) -> None:
    """Call this first in a process that is ours, and not in a program that imports us.

    Imports make many objects that never die. At Python's usual rate, searching them for cycles
    takes a quarter of the imports' time, and as much again when the process ends.
    """
    global _ours
    _ours = True
    limit_libraries()
    if serving:  # Arrow's own allocator holds on to memory for each thread that opened a snapshot.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(25_000)
    atexit.register(_spare_last_search)


def _spare_last_search() -> None:
    # Triton, which comes with exporting a model, has objects that only this search frees. Its
    # bindings would then list all their types and functions as leaked.
    if "triton" not in sys.modules:
        gc.freeze()


def is_ours() -> bool:
    return _ours


@contextmanager
def hidden(*names: str) -> Iterator[None]:
    """Inside this, a library that tries these optional packages finds them missing."""
    thread = threading.get_ident()

    class Refusal:
        def find_spec(self, name: str, path: object, target: object = None) -> None:
            if name in names and threading.get_ident() == thread:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    sys.meta_path.insert(0, refusal := Refusal())
    try:
        yield
    finally:
        sys.meta_path.remove(refusal)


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
