import json

import pytest
from harness import ANIMALS, Project

import passagework

PLAIN = ("--preset", "lexical", "--set", "tune.enabled=false", "--set", "synthetic.passages=0")


def fed(project):
    project.feed = project.folder / "changes"
    project.feed.mkdir()
    sources = "--source", project.write(ANIMALS).corpus, "--feed", project.feed
    assert project.run("init", *sources, *PLAIN).status == 0
    return project


def change(project, name, *records):
    (project.feed / name).write_text("".join(json.dumps(record) + "\n" for record in records))


def texts(project):
    return dict(project.sql("SELECT docid, text FROM passages"))


def test_upserts_and_deletes_apply_in_order_on_top_of_an_export(project):
    fed(project).build()
    change(project, "9.jsonl", {"id": "owl", "text": "Owls hoot."}, {"id": "bee", "op": "delete"})
    change(
        project,
        "10.jsonl",
        {"id": "owl", "op": "upsert", "action": "read", "text": "Owls nest in barns."},
    )
    project.build()
    expected = {k: v for k, v in ANIMALS.items() if k != "bee"} | {"owl": "Owls nest in barns."}
    assert texts(project) == expected and project.status()["rejected"] == 0
    assert passagework.open(project.root).get_document("owl").metadata == {"action": "read"}

    change(project, "11.jsonl", {"id": "bee", "text": "Bees."}, {"id": "gnu", "deleted": True})
    (project.feed / "12.csv").write_text("Changes for Friday\n\nID;Operation\nfox;DELETE\n")
    project.build()
    assert texts(project) == {k: v for k, v in expected.items() if k != "fox"} | {"bee": "Bees."}
    assert project.latest("document_changes", "docid") == [("bee",), ("fox",)]
    assert project.computed()["chunk"] == 1


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = fed(Project(tmp_path_factory.mktemp("fed")))
    project.build()
    return project


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": "fox", "op": "erase"}\n', "'erase', not upsert or delete"),
        ('{"id": "owl", "text": "Hoot."}\n{"id": "fox", "op": "dele', "has a gap"),
        ('{"id": "owl", "text": "Hoot."}\n{"key": "fox", "op": "delete"}\n', "needs an id"),
    ],
)
def test_a_change_that_cannot_be_read_stops_the_build(built, content, message):
    (built.feed / "1.jsonl").write_text(content)
    assert message in built.build(expect=2).err and texts(built) == ANIMALS
