import re

from harness import ANIMALS, prose

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def to_do(outcome):
    return dict(re.findall(r"^(\w+) +([\d,]+) [a-z]", outcome.out, re.MULTILINE))


def test_a_dry_run_counts_what_the_build_then_does_and_publishes_nothing(project):
    documents = {str(n): prose(n) for n in range(60)}
    project.write(documents).init("tune.enabled=false", "synthetic.passages=0")
    first = project.build("--dry-run")
    assert to_do(first) == {
        "ingest": "1",
        "chunk": "60",
        "lucene": "60",
        "document_index": "60",
        "exact_index": "60",
    }
    assert "at least" in first.out
    assert project.status()["snapshots"] == [] and not (project.root / "facts").exists()

    project.build()
    assert "Nothing changed" in project.build("--dry-run").out
    assert to_do(project.build("--dry-run", "--full"))["lucene"] == "60"
    published = project.status()["snapshots"]
    project.write(documents | ANIMALS)
    edited = project.build("--dry-run")
    assert to_do(edited) == {
        "ingest": "1",
        "chunk": "5",
        "lucene": "5",
        "document_index": "5",
        "exact_index": "5",
    }
    assert "as in the last build" in edited.out
    assert project.status()["snapshots"] == published
    assert "Published" in project.build().out
    assert (project.computed()["chunk"], project.computed()["lucene"]) == (0, 5)


def test_a_model_is_timed_on_a_sample_that_the_build_reuses(project):
    project.write({str(n): prose(n) for n in range(60)})
    project.init("embed.enabled=true", f"embed.model={MINILM}", "synthetic.passages=0")
    outcome = project.build("--dry-run")
    assert (to_do(outcome)["embed"], to_do(outcome)["faiss"]) == ("60", "60")
    assert not (project.root / "models.json").exists()
    estimated = float(re.search(r"^faiss .* ([\d.]+)kB", outcome.out, re.MULTILINE)[1]) * 1000
    project.build()
    assert project.computed()["embed"] == 60 - 36
    (index,) = project.snapshot().glob("faiss/*/index")
    assert 0.8 < estimated / index.stat().st_size < 1.2
