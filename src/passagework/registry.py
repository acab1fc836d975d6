"""Every signal and stage. To add one, write its module and name it here.

They are imported when first asked for, since they build on the modules that ask.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passagework.build.signal import Signal
    from passagework.build.stage import Stage

# Modules of signals/, each with a SIGNAL. Models get a budget in this order: embedding is about
# ten times as fast as Doc2query, and usually gains more.
SIGNALS = (
    "bm25",
    "lexical",
    "document",
    "exact",
    "context",
    "dense",
    "splade",
    "colbert",
    "doc2query",
)

# Modules of tasks/, each with STAGES.
TASKS = (
    "ingest", "ocr", "collect", "chunk", "validate", "synthesize", "tune", "evaluate", "gate",
    "publish", "candidate",
)  # fmt: skip


@cache
def signals() -> dict[str, "Signal"]:
    """By name, which is also the `kind` of the signal's retriever."""
    return {name: import_module(f"passagework.signals.{name}").SIGNAL for name in SIGNALS}


@cache
def stages() -> tuple["Stage", ...]:
    own = [import_module(f"passagework.tasks.{name}").STAGES for name in TASKS]
    return tuple(one for group in (*own, *(s.stages for s in signals().values())) for one in group)
