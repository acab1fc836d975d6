from harness import ANIMALS, LOOPBACK, web_api
from starlette.testclient import TestClient

from passagework.judgments.queries import read_queries
from passagework.serving.tools import Tools


def test_logged_searches_reach_the_reports_and_a_queries_file(project, serving, capsys):
    project.write(ANIMALS).init("tune.enabled=false", "synthetic.passages=0").build()
    silent = Tools(project.root)
    silent.search("private")
    silent.close()
    assert project.run("queries").status == 2

    folder = project.root / "facts" / "query_log"
    folder.touch()
    failing = Tools(project.root, log_queries=True)
    assert failing.search("owl")[0]["docid"] == "owl"
    failing.close()
    assert "were not logged" in capsys.readouterr().err
    folder.unlink()

    with serving(project, "--log-queries") as web:
        web.post("/retrieve", json={"queries": ["red fox", "red fox", " red  fox", "<unicorn>"]})
        web.post("/search", json={"query": '"owl barn"', "filters": {"docid": "owl"}})
    assert len(list(folder.iterdir())) == 1

    exported = project.folder / "logged.jsonl"
    exported.write_text(project.run("queries", "--limit", 2).out)
    assert list(read_queries(exported).values()) == ["red fox", '"owl barn"']
    assert project.sql("SELECT query, searches FROM frequent_queries LIMIT 1") == [("red fox", 3)]
    assert project.sql("SELECT query FROM empty_queries") == [("<unicorn>",)]
    assert project.sql("SELECT count(*) FROM slow_queries") == [(4,)]
    special = "SELECT hits, snapshot_id, system FROM query_log WHERE relaxed AND filtered"
    assert project.sql(special) == [(1, project.status()["snapshot_id"], "best")]
    project.run("report")
    page = (project.root / "report.html").read_text()
    assert "5 searches" in page and "&lt;unicorn&gt;" in page


def test_what_agents_open_becomes_a_query_set(project):
    project.write(ANIMALS).init("tune.enabled=false", "synthetic.passages=0").build()
    assert "No agent has read" in project.run("judge", "--opened").err
    tools = Tools(project.root, log_queries=True)
    with TestClient(web_api(tools), LOOPBACK) as web:
        for query in ("fox or owl", "krill", "bees"):
            web.post("/search", json={"query": query})
        web.post("/read", json={"passage_id": "owl#0"})
        for docid in ("whale", "camel"):
            web.post("/get_document", json={"docid": docid})
    tools.close()
    assert "2 judgments for 2 queries, model-labelled" in project.run("judge", "--opened").out
    project.build()
    assert project.score("best", "R@100", "opened") == 1
    assert project.latest("evidence_ranks", "DISTINCT docid") == [("owl",), ("whale",)]
