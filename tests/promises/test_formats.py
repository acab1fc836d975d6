"""A workspace stored in each released format still opens. Never regenerate these archives."""

import tarfile
from pathlib import Path

import pytest
from harness import ANIMALS


@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("format_*.tar.xz")))
def test_a_stored_workspace_searches_reports_rolls_back_and_builds(project, archive):
    with tarfile.open(archive) as stored:
        stored.extractall(project.root, filter="data")
    project.corpus = project.root / "corpus.jsonl"

    (hit,) = project.search('"by the fire"', filters={"shelf": "B"})
    assert (hit.docid, hit.title, hit.snippet) == ("cat", "Cats", "Cats purr by the fire.")
    assert project.run("report").status == 0
    assert project.sql("SELECT documents, rejected FROM snapshots") == [(5, 0), (6, 1)]
    assert project.score("bm25") == 1

    assert project.run("rollback").status == project.run("release").status == 0
    assert project.found("purr") == []
    project.write(ANIMALS | {"dog": "Dogs bark."}).build()
    assert project.found("bark fox") == ["dog", "fox"]
    assert project.computed()["chunk"] == 1
