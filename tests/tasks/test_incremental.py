import os
import random
import shutil

import pytest
from harness import ANIMALS, Project, prose


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2))])
def test_random_edits_rank_as_a_clean_build_does(tmp_path, seed):
    rng = random.Random(seed)
    documents = {f"d{n}": prose(rng.random(), rng.randint(5, 60)) for n in range(40)}
    settings = ("chunk.max_words=20", "gate.max_shrink=1", "synthetic.passages=0")
    nightly = Project(tmp_path / "nightly").write(documents).init(*settings)
    queries = [prose(rng.random(), 3) for _ in range(20)]
    nightly.build()
    for night in range(3):
        for docid in rng.sample(sorted(documents), rng.randint(0, 5)):
            del documents[docid]
        for docid in rng.sample(sorted(documents), rng.randint(0, 5)):
            documents[docid] = prose(rng.random(), rng.randint(5, 60))
        for n in range(rng.randint(1, 5)):  # Copies, so that there are ties to break.
            documents[f"a{night}{n}"] = rng.choice(list(documents.values()))
        nightly.write(documents).build()
        clean = Project(tmp_path / f"clean{night}").write(dict(sorted(documents.items())))
        clean.init(*settings).build()
        assert nightly.rankings(queries) == clean.rankings(queries)


def test_a_document_that_shrinks_loses_its_other_passages(project):
    sentences = [f"Sentence number{n} stands alone." for n in range(5)]
    project.write({"a": " ".join(sentences)}).init("chunk.max_words=5").build()
    project.write({"a": " ".join(sentences[:2])}).build()
    assert [hit.passage_id for hit in project.search("sentence")] == ["a#0", "a#1"]
    assert project.computed()["lucene"] == 0


def test_an_unchanged_run_publishes_nothing_and_a_deletion_does(project):
    project.write(ANIMALS).init().build()
    first = project.status()["snapshot_id"]
    project.write(dict(reversed(ANIMALS.items())))
    assert "Nothing changed" in project.build().out
    assert project.sql("SELECT snapshot_id FROM snapshots") == [(first,)]

    project.write({docid: text for docid, text in ANIMALS.items() if docid != "owl"})
    assert "Published" in project.build().out
    assert project.found("owl") == []
    assert project.latest("snapshots", "parent_id, documents") == [(first, 4)]


def test_snapshots_share_unchanged_files(project):
    project.write(ANIMALS).init().build()
    old = project.snapshot()
    project.write(ANIMALS | {"fox": {"text": ANIMALS["fox"], "shelf": "B"}}).build()
    new = project.snapshot()
    shared = ["passages.parquet", *(f"lucene/{path.name}" for path in (new / "lucene").iterdir())]
    assert all((old / name).samefile(new / name) for name in shared)
    assert project.search("fox")[0].metadata == {"shelf": "B"}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sound")).write(ANIMALS)
    project.init("tune.enabled=false").build()
    return project


@pytest.mark.parametrize(
    "pattern",
    [
        "lucene/*.doc",
        "lucene/segments_*",
        "catalog/passages.arrow",
        "documents.parquet",
        "manifest.json",
        "../../cache/parse/*.parquet",
        "../../cache/files.parquet",
    ],
)
@pytest.mark.parametrize(
    "damage", ["flip", *(pytest.param(one, marks=pytest.mark.long) for one in ("delete", "cut"))]
)
def test_a_damaged_file_is_noticed_and_rebuilt(project, sound, pattern, damage):
    shutil.copytree(sound.folder, project.folder, dirs_exist_ok=True)
    expected = project.rankings(["fox owl desert"])
    path = next(project.snapshot().glob(pattern))
    content = path.read_bytes()
    if damage == "delete":
        path.unlink()
    else:
        path.write_bytes(content[:-9] if damage == "cut" else bytes(~b & 255 for b in content))
    project.build()
    assert project.rankings(["fox owl desert"]) == expected
    assert project.status()["damaged"] == []
    assert project.sql("SELECT count(*) FROM passages") == [(5,)]


def test_search_names_a_damaged_snapshot(project):
    project.write(ANIMALS).init().build()
    next(project.snapshot().glob("lucene/*.doc")).write_bytes(b"")
    outcome = project.run("search", "fox")
    assert outcome.status == 1
    assert "is damaged" in outcome.err and "passagework build" in outcome.err


def test_a_moved_workspace_searches_and_has_nothing_to_redo(project):
    project.root.mkdir()
    project.corpus = project.root / "corpus.jsonl"
    project.write(ANIMALS).init().build()
    moved = shutil.copytree(project.root, project.folder / "moved")
    shutil.rmtree(project.root)
    project.root = moved
    assert project.found("fox") == ["fox"]
    assert "Nothing changed" in project.build().out


def test_an_unchanged_listing_ends_a_run_before_any_file_is_looked_up(project, monkeypatch):
    os.utime(project.write(ANIMALS).corpus, (1, 1))
    project.init("synthetic.passages=0").build()
    with monkeypatch.context() as patched:
        patched.setattr("passagework.workspace.tables.database", None)
        assert "Nothing changed" in project.build().out

    # A dry run sees the edit first, and must not make it look built.
    os.utime(project.write(ANIMALS | {"yak": "Yaks carry loads."}).corpus, (2, 2))
    project.build("--dry-run")
    assert "Published" in project.build().out and project.found("yaks") == ["yak"]
