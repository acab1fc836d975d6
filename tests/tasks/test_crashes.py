"""A build is killed, or its disk fills, just before one change to the workspace after another.

benchmarks/kills.py tries a thousand more moments.
"""

import errno
import multiprocessing
import os
import shutil
import signal

import pytest
from faults import build_with_fault, during_the_gate
from harness import ANIMALS, Project

from passagework.build import lucene_indexing

NEW = {docid: text for docid, text in ANIMALS.items() if docid != "owl"} | {"cat": "Cats purr."}
QUERIES = ["owl", "cats fox"]
# Forked from a server that has imported everything but has no JVM, a build starts at once.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["faults", "great_expectations", "datasketch"])


def run(root, fault, point):
    counts = CONTEXT.Array("i", 2)
    process = CONTEXT.Process(target=build_with_fault, args=(root, fault, point, counts))
    process.start()
    process.join()
    return process.exitcode, *counts


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A published workspace whose source has changed, and what a whole build of it does."""
    project = Project(tmp_path_factory.mktemp("crashes")).write(ANIMALS).judge({"fox": ["fox"]})
    project.init("retention.snapshots=1", "tune.enabled=false").build()
    old = project.rankings(QUERIES)
    project.write(NEW)
    whole = Project(project.folder / "whole")
    shutil.copytree(project.root, whole.root, ignore=shutil.ignore_patterns("readers"))
    status, changes, publication = run(whole.root, None, -1)
    assert status == 0
    return project, old, whole.rankings(QUERIES), changes, publication


@pytest.mark.parametrize(
    ("fault", "points"),
    [("kill", 12), ("full", 6), pytest.param("kill", 30, marks=pytest.mark.long)],
)
def test_a_fault_at_any_point_loses_nothing(scene, tmp_path, fault, points):
    original, old, new, changes, publication = scene
    # Every change around the move of the pointer, and the rest spread over the whole build.
    near = range(publication - points // 6, publication + points // 6)
    spread = points - len(near)
    others = [point for point in range(changes) if point not in near]
    served = []
    for point in sorted([*near, *(others[n * len(others) // spread] for n in range(spread))]):
        project = Project(tmp_path / str(point))
        shutil.copytree(original.root, project.root, ignore=shutil.ignore_patterns("readers"))
        status, *_ = run(project.root, fault, point)
        assert status == (-signal.SIGKILL if fault == "kill" else 1), point
        served.append(project.rankings(QUERIES))
        assert served[-1] in (old, new), point
        assert project.sql("SELECT count(*) FROM passages") == [(5,)], point

        project.build()
        assert project.rankings(QUERIES) == new, point
        assert project.sql("SELECT status FROM snapshots") == [("published",)] * 2, point
        assert project.sql("SELECT snapshot_id FROM report_state") == [(project.snapshot().name,)]
        assert not list(project.root.rglob(".*.tmp*")), point
    assert len(served) == points and old in served and new in served


def test_the_next_run_reuses_finished_work(project, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(lucene_indexing.LuceneIndexer, "finish", fail)
        assert "The disk is full" in project.write(ANIMALS).init().build(expect=1).err
    project.build()
    assert (project.computed()["ingest"], project.computed()["chunk"]) == (0, 0)


def test_a_second_build_is_turned_away(project, monkeypatch):
    second = []

    during_the_gate(monkeypatch, lambda: second.append(project.run("build")))
    project.write(ANIMALS).init().build()
    assert second[0].status == 1 and "is building this workspace" in second[0].err
    assert project.found("fox") == ["fox"]
