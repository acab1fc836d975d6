import pytest
from harness import prose
from model_server import model_server

DOCUMENTS = {f"d{n}": prose(n, 60, vocabulary=3000) for n in range(80)}
ALL = "synthetic.passages=80"


def queries(project):
    return dict(project.latest("queries", "query_id, query"))


def test_queries_stay_with_their_passages_and_new_documents_add_more(project):
    project.write(DOCUMENTS).init("synthetic.passages=30").build()
    first = queries(project)
    assert len(first) == 30 and project.score("bm25", query_set="synthetic") > 0.8
    assert "synthetic (model-labelled)" in project.run("status").out
    assert project.latest("query_sets", "query_set, model_labelled") == [("synthetic", True)]

    sources = dict(project.latest("evidence_ranks", "query_id, docid"))
    gone = min(sources)
    new = {f"new{n}": prose(1000 + n, 60, vocabulary=3000) for n in range(1, 80)}
    project.write({d: text for d, text in DOCUMENTS.items() if d != sources[gone]} | new).build()
    del first[gone]
    assert first.items() < queries(project).items() and gone not in queries(project)
    assert any(docid in new for (docid,) in project.latest("evidence_ranks", "docid"))


def test_questions_are_never_indexed_and_cannot_choose_between_families(project):
    with model_server() as server:
        server.answer = lambda body: (
            f"{body['messages'][0]['content'].split()[-2]} ask{body['seed']}"
        )
        served = ("expand.model=writer", "expand.queries=1", "embed.model=embedder")
        served += (ALL, "expand.prose_only=false")  # These made-up words look like figures.
        project.write(DOCUMENTS).init(server.setting, *served, "rerank.enabled=false", preset="cpu")
        project.build()
    questions = [text for query_id, text in queries(project).items() if query_id.startswith("q")]
    assert len(questions) == 80
    indexed = {query for (query,) in project.sql("SELECT unnest(generated_queries) FROM passages")}
    assert not indexed & set(questions)
    assert project.latest("tuning_trials", "DISTINCT step, doc2query") == [("lexical", 4)]


@pytest.mark.parametrize(("rewritten", "status"), [(4, 0), (40, 3)])
def test_the_gate_works_without_judgments(project, rewritten, status):
    project.write(DOCUMENTS).init(ALL).build()
    project.write(
        DOCUMENTS | {f"d{n}": f"Please log in to see page {n}." for n in range(rewritten)}
    )
    assert ("over 80 model-labelled queries" in project.build(expect=status).err) == bool(status)
