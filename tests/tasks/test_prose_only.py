"""Tables of figures, code and boilerplate get no generated queries."""

from harness import ANIMALS, Project
from model_server import model_server

NOTICE = "This page is confidential, and may not be copied without leave."
CODE = "```python\n" + "".join(f"total = add(total, item_{name})\n" for name in "abcdef") + "```\n"


def table(rows):
    return "| Region | Before | After |\n|---|---|---|\n" + "".join(f"| {r} |\n" for r in rows)


SKIPPED = {
    "code": f"Run this.\n\n{CODE}",
    "figures": table(f"North shore | {n},200 | {n}.5" for n in range(8)),
    **{f"notice-{name}": f"---\ntitle: {name}\n---\n{NOTICE}" for name in ANIMALS},
}
PROSE = {
    "explained": f"{' '.join(ANIMALS.values())}\n\n{CODE}",
    "worded": table(f"{name} | {text} | unchanged" for name, text in ANIMALS.items()),
    "dated": "In 1969 the crew of Apollo 11 spent 21 hours on the moon.",
    **{f"copy-{n}": f"---\ntitle: Owls\n---\n{ANIMALS['owl']}" for n in range(5)},
}


def test_what_is_not_prose_is_counted_and_needs_no_model(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    for name, text in (SKIPPED | PROSE).items():
        (folder / f"{name}.md").write_text(text)

    def expanded():
        rows = project.sql("SELECT docid FROM passages WHERE len(generated_queries) > 0")
        return {docid.removesuffix(".md") for (docid,) in rows}

    with model_server() as server:
        models = "expand.model=writer", "embed.model=embedder", "expand.filter_model=scorer"
        sampling = "expand.queries=2", "expand.keep=0.99", "expand.embed=true"
        others = "rerank.enabled=false", "tune.enabled=false", "synthetic.passages=0"
        settings = *models, *sampling, *others, server.setting
        project = Project(tmp_path).init(*settings, preset="cpu", sources=[folder])
        lines = project.build("--dry-run").out.splitlines()
        assert ["expand", "4", "passages"] in [line.split()[:3] for line in lines]

        assert "5 of boilerplate, 1 of code, 1 of figures" in project.build().err
        assert expanded() == set(PROSE)
        counts = [("boilerplate", 5), ("code", 1), ("figures", 1)]
        assert project.latest("skipped_passages", "reason, passages") == counts
        assert "get no generated queries" in (project.root / "report.html").read_text()
        coverage = project.latest("coverage", "stage, passages, covered")
        assert {("expand", 8, 8), ("filter", 8, 8), ("embed", 15, 15)} <= set(coverage)
        chats = [str(body) for _, body, _ in server.requests if "messages" in body]
        assert chats and not any(word in " ".join(chats) for word in ("confidential", "shore"))
        assert project.found("north shore", 1, "hybrid") == ["figures.md"]
        assert "Nothing changed" in project.build().out

        project.set("expand.prose_only=false").build()
        assert project.computed()["expand"] == len(SKIPPED) and expanded() == {*SKIPPED, *PROSE}

        # With nothing but code, there is no index of generated queries to search.
        for name in {*SKIPPED, *PROSE} - {"code"}:
            (folder / f"{name}.md").unlink()
        project.set("expand.prose_only=true").build("--publish-anyway")
        assert not expanded() and project.found("total", 1, "dense+doc2query") == ["code.md"]
        assert all(success for (success,) in project.latest("checks", "success"))
