"""Searching snapshots from inside a build, through the model caches."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from passagework.build.context import Build
from passagework.evaluation.judgments import SYNTHETIC, Judged, load_judged, untrained
from passagework.indexes.java import expect_little_work
from passagework.models.memo import Memos, StoredMemos
from passagework.ranking.searcher import Searcher
from passagework.workspace import tables

_RERANKING = ("tune", "evaluate", "gate")
_FEW_ENTRIES = 1000
_KEYS = pa.schema([("key", pa.string())])


@contextmanager
def remembering(build: Build, task: str) -> Iterator[StoredMemos]:
    memos = StoredMemos(build.workspace.cache)
    try:
        yield memos
    finally:
        memos.commit()
    for cache, keys in memos.used.items():
        tables.write_rows(build.uses_file(cache, task), _KEYS, ({"key": k} for k in sorted(keys)))
    if scored := sum(len(keys) for name, keys in memos.used.items() if name.startswith("rerank")):
        # Re-ranking happens inside these tasks, so its time is part of theirs as well.
        with build.timed("rerank", _RERANKING.index(task)) as stage:
            stage.computed = memos.computed["rerank"]
            stage.reused = scored - stage.computed
            stage.started -= memos.seconds["rerank"]


def size_java(entries: int) -> None:
    if entries < _FEW_ENTRIES:
        expect_little_work()


def open_draft(build: Build, memos: Memos | None = None) -> Searcher:
    size_java(len(build.stored("passages")))
    return Searcher(build.draft, build.setup, build.runtime, memos or Memos())


def judged_queries(build: Build) -> list[Judged]:
    """All of the draft's query sets, one after another, less what its models trained on."""
    paths = [build.table("judgments"), build.table(SYNTHETIC)]
    judged = (one for path in paths if path.exists() for one in load_judged(path))
    return untrained(judged, build.draft)
