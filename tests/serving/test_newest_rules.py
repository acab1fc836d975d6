from harness import ANIMALS

from passagework.serving.tools import Tools
from passagework.workspace.tokens import Access

STAFF = Access(name="staff", filters={"team": {"in": ["staff"]}}, reports=False)


def test_access_follows_the_newest_fields_whatever_is_served(project):
    def write(without=(), **teams):
        known = dict.fromkeys(ANIMALS, "staff") | {"camel": "board"} | teams
        kept = (docid for docid in ANIMALS if docid not in without)
        records = {d: {"text": ANIMALS[d]} | ({"team": known[d]} if known[d] else {}) for d in kept}
        return project.write(records)

    def seen():
        searcher = tools.snapshots.current(STAFF).searcher
        found = {
            hit["docid"]
            for hit in tools.find(" ".join(ANIMALS), served=tools.snapshots.current(STAFF)).hits
        }
        assert found == {docid for docid in ANIMALS if searcher.find(docid) is not None}
        return sorted(found)

    write().init("tune.enabled=false", "synthetic.passages=0").build()
    first, tools = project.status()["snapshot_id"], Tools(project.root)
    assert seen() == ["bee", "fox", "owl", "whale"]
    write(fox="board", owl="board", camel="staff").build()
    write(without=["owl"], fox="board", camel="staff").build()
    assert project.run("rollback", first).status == 0
    assert seen() == ["bee", "camel", "whale"]

    assert project.run("purge", "whale").status == 0
    assert seen() == ["bee", "camel"]

    # A refused snapshot can hide a document, but can neither show one nor hide it by a gap.
    project.run("release")
    project.set("gate.must_find={query: fox, docid: absent}")
    write(bee="board", camel=None).build(expect=3)
    assert seen() == ["camel"]
    write().set("gate.must_find=[]").build()
    assert seen() == ["bee", "fox", "owl"]
