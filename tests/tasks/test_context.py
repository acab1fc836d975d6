"""Lines of context, from a scripted server. No real LLM is run."""

import json
import re

import pytest
from harness import prose
from model_server import model_server

from passagework.models.degenerate import _CONTROLS
from passagework.workspace.tables import read_rows

SHARED = "Revenue grew by three percent."
CODE_WORDS = {"acme": "quokka", "globex": "narwhal", "initech": "axolotl"}


def report(docid, date="March"):
    """Twelve paragraphs, of which one is the same in every report."""
    rest = [prose(f"{docid} {n}", words=10) for n in range(10)]
    paragraphs = [f"This report was last updated in {date} by its owner.", *rest]
    paragraphs.insert(5, f"{SHARED} Costs fell in the year.")
    return "\n\n".join(paragraphs)


def asked(server):
    """Each prompt since the last call."""
    bodies = [body for route, body, _ in server.requests if route == "chat/completions"]
    server.requests.clear()
    asked = [body["messages"][0]["content"] for body in bodies]
    return [prompt for prompt in asked if not any(text in prompt for text in _CONTROLS)]


def line(body):
    name = json.loads(re.search("name: (.*)", body["messages"][0]["content"])[1])
    return f"<think>Hm, zebra.</think>\nFrom the {CODE_WORDS[name]} filing.\n"


def stored(project):
    paths = project.root.rglob("*.parquet")
    return " ".join(str(row) for path in paths for row in read_rows(path))


@pytest.fixture
def server():
    with model_server() as started:
        started.answer = line
        yield started


def start(project, server, *settings):
    project.write({docid: report(docid) for docid in CODE_WORDS})
    models = "embed.enabled=true", "embed.model=embedder", server.setting
    quick = "chunk.max_words=10", "tune.enabled=false", "synthetic.passages=0"
    return project.init(*models, *quick, *settings)


def test_a_line_helps_to_find_its_passage_and_is_never_taken_for_the_source(project, server):
    start(project, server, "context.model=writer", "budget.minutes=1e-9").build()
    prompts = asked(server)
    assert len(prompts) == 16
    assert ("context", 16) in [(c["stage"], c["covered"]) for c in project.status()["coverage"]]
    project.set("budget.minutes=null").build()
    prompts += asked(server)
    assert len(prompts) == len(set(prompts)) == project.status()["passages"] == 36
    assert len({prompt.rpartition("Passage: ")[0] for prompt in prompts}) == len(CODE_WORDS)
    assert all("last updated in March" in prompt for prompt in prompts)
    assert project.sql("SELECT bool_and(success) FROM checks WHERE suite = 'contexts'") == [(True,)]

    for system in ("lexical", "dense"):
        for docid, word in CODE_WORDS.items():
            (hit,) = project.search(f"{word} Revenue grew by three", 1, system)
            assert (hit.docid, SHARED in hit.snippet, word in repr(hit)) == (docid, True, False)
    assert project.found("narwhal", system="bm25") == project.found("zebra", system="lexical") == []
    assert "no phrase matched" in str(project.search('"narwhal filing"')[0].notes)
    assert project.found('revenue -"narwhal"', 3, "lexical") == list(CODE_WORDS)

    project.write(
        {docid: report(docid, "May" if docid == "acme" else "March") for docid in CODE_WORDS}
    )
    project.build()
    assert (len(asked(server)), project.computed()["embed"]) == (1, 1)

    assert "narwhal" in stored(project)
    assert project.run("purge", "globex").status == 0
    assert "narwhal" not in stored(project) and not project.found("narwhal", system="lexical")
    assert set(project.found("quokka", 50, "lexical")) == {"acme"} and not asked(server)


def test_lines_are_costed_and_built_beside_production(project, server):
    start(project, server).build()
    assert "context.model" in project.run("upgrade").out
    refused = project.act("candidate", "start", "--set", "context.model=local", expect=2)
    assert "Add local to servers" in refused.err

    estimate = project.set("context.model=writer").build("--dry-run").out
    assert re.findall(r"^(context|embed|lucene) +(\d+) pa", estimate, re.MULTILINE) == [
        (stage, "36") for stage in ("context", "embed", "lucene")
    ]
    project.set("context.model=null").act("candidate", "start", "--set", "context.model=writer")
    assert "ready" in project.act("candidate", "build").out
    assert len(asked(server)) == 36 and not project.found("quokka", system="lexical")

    # A purge publishes and prunes, and keeps the candidate's work on the other documents.
    assert project.run("purge", "initech").status == 0 and "axolotl" not in stored(project)
    project.act("candidate", "promote")
    assert (project.computed()["context"], project.computed()["embed"]) == (0, 0)
    assert set(project.found("quokka", 50, "lexical")) == {"acme"}
