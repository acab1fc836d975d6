import gc

from faults import during_the_gate
from harness import ANIMALS

import passagework


def edit(project, word):
    project.write(ANIMALS | {"news": f"Today {word}."})
    return project


def test_a_rollback_holds_until_it_is_released(project):
    edit(project, "rain").init().build()
    first, corpus = project.status()["snapshot_id"], passagework.open(project.root)
    edit(project, "hail").build()
    assert [hit.docid for hit in corpus.search("hail")] == ["news"]

    assert project.run("rollback").status == 0
    assert corpus.search("hail") == []
    assert project.sql("SELECT snapshot_id, held FROM report_state") == [(first, True)]
    assert "Held" in edit(project, "fog").build("--publish-anyway").out
    assert (project.status()["snapshot_id"], project.status()["held"]) == (first, True)

    project.run("release")
    project.build()
    assert [hit.docid for hit in corpus.search("fog")] == ["news"]


def test_rollback_refuses_what_was_never_served(project):
    project.write(ANIMALS).init().build()
    assert "No published snapshot before" in project.run("rollback").err
    assert "There is no snapshot ../x" in project.run("rollback", "../x").err
    project.write({"fox": "Alone."}).build(expect=3)
    assert "was refused" in project.run("rollback", project.status()["refused"]["snapshot_id"]).err


def test_a_rollback_during_a_build_wins(project, monkeypatch):
    edit(project, "rain").init().build()
    edit(project, "hail").build()

    during_the_gate(monkeypatch, lambda: project.run("rollback"))
    assert "operator" in edit(project, "fog").build(expect=3).err
    assert project.found("rain") == ["news"]


def test_retention_spares_a_snapshot_being_read_and_keeps_the_history(project):
    edit(project, "rain").init("retention.snapshots=1").build()
    first, reader = project.snapshot(), passagework.open(project.root)
    edit(project, "hail").build()
    assert first.exists()

    del reader
    gc.collect()
    edit(project, "fog").build()
    assert project.status()["snapshots"] == [project.status()["snapshot_id"]]
    assert project.sql("SELECT count(*) FROM snapshots") == [(3,)]
    cache = project.root / "cache"
    for stage in ("parse", "chunk-*"):
        assert project.sql(f"SELECT count(*) FROM '{cache}/{stage}/*.parquet'") == [(6,)]
