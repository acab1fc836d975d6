"""The demo command, and so the real DAG with the real small models, on a few documents."""

import duckdb

from passagework.cli import demo
from passagework.cli.main import main


def test_the_demo_runs_every_stage_and_can_run_again(tmp_path, monkeypatch, capsys):
    few = {name: demo.topics[name] for name in ("assert", "lambda", "nonlocal", "pass")}
    monkeypatch.setattr(demo, "topics", few)
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    shown = capsys.readouterr()
    assert "embed.shards 0: " in shown.err and "Published 00001" in shown.err
    assert "DAG TEST" not in shown.err + shown.out
    assert "model-labelled" in shown.out and " 1. " in shown.out
    with duckdb.connect(tmp_path / "demo-workspace" / "reports.duckdb", read_only=True) as db:
        scores = db.execute(
            "SELECT system, value FROM leaderboard WHERE query_set = 'demo' AND measure = 'nDCG@10'"
        ).fetchall()
        computed = dict(db.execute("SELECT stage, computed FROM stage_totals").fetchall())
    for system in ("bm25", "bm25+doc2query", "dense", "hybrid", "hybrid+rerank"):
        assert dict(scores)[system] > 0.5
    assert computed["expand"] == computed["embed"] >= len(few)

    assert main(["demo"]) == 0
    assert "Nothing changed" in capsys.readouterr().err
