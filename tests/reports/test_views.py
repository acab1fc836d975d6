import pytest

LOW, HIGH = [0.1, 0.2, 0.3, 0.2, 0.1], [0.8, 0.8, 1, 0.9, 0.7]


def test_every_view_of_a_query_set_says_whether_it_is_model_labelled(facts):
    query = """
        SELECT table_name FROM duckdb_columns() JOIN duckdb_views() ON view_name = table_name
        GROUP BY table_name
        HAVING bool_or(column_name IN ('query_set', 'generated_queries'))
            AND NOT bool_or(column_name = 'model_labelled')
    """
    assert facts.sql(query) == []


def test_another_system_is_recommended_only_on_real_evidence_from_trusted_judgments(facts):
    for name in ("synthetic", "train", "test"):
        facts.scores({"best": LOW, "hybrid": LOW, "bm25": HIGH}, name)
    facts.scores({"best": LOW[:3], "bm25": [0, 0, 0], "dense": [0, 1, 0]}, "few")
    facts.add("query_sets", query_set="synthetic", model_labelled=True)
    facts.add("tuning", query_set="train")
    facts.add("tuning_trials", step="bm25", value=0.5)
    assert facts.sql("SELECT query_set, system, rival, significant FROM recommendation") == [
        ("test", "bm25", "best", True),
        ("few", "best", "dense", False),
        ("train", "bm25", "best", True),
        ("synthetic", "best", "bm25", True),
    ]

    facts.sql("UPDATE tuning SET measure = 'Answered'")
    for system, value in (("best", 1), ("bm25", 0)):
        facts.add("query_scores", system=system, query_set="test", measure="Answered", value=value)
    assert facts.sql("SELECT system FROM recommendation WHERE query_set = 'test'") == [("best",)]


@pytest.mark.parametrize(
    ("ranks", "final_rank", "lost_at"),
    [
        ({"retrieve": [10]}, 10, None),
        ({"retrieve": [11]}, 11, "retrieve"),
        ({"retrieve": [None, None], "fuse": [None]}, None, "retrieve"),
        ({"retrieve": [None, 3], "fuse": [14]}, 14, "fuse"),
        ({"retrieve": [40, 3], "fuse": [14], "rerank": [12]}, 12, "fuse"),
        ({"retrieve": [40, 3], "fuse": [14], "rerank": [2]}, 2, None),
        ({"retrieve": [12, 12], "fuse": [6], "rerank": [15]}, 15, "rerank"),
        ({"retrieve": [2], "rerank": [None]}, None, "rerank"),
    ],
)
def test_the_step_at_which_evidence_was_lost(facts, ranks, final_rank, lost_at):
    for step, found in ranks.items():
        for rank in found:
            facts.add("evidence_ranks", query_id="0", docid="d", step=step, rank=rank)
    assert facts.sql("SELECT final_rank, lost_at FROM evidence_trail") == [(final_rank, lost_at)]


def test_a_failing_query_shows_its_closest_document_and_who_finds_one(facts):
    facts.scores({"best": [0, 0, 0, 0.1], "bm25": [0.2, 0, 0, 0], "dense": [0.9, 0, 0, 0]})
    for query_id, docid, rank in [("0", "far", 90), ("0", "near", 12), ("1", "unseen", None)]:
        where = {"query_set": "test", "query_id": query_id, "docid": docid}
        facts.add("evidence_ranks", **where, step="retrieve", rank=rank)
    for query_id in "012":
        facts.add("missing_judgments", query_set="test", query_id=query_id, docid="x", relevance=1)
    assert facts.sql("SELECT query_id, docid, lost_at, found_by FROM failing_queries") == [
        ("0", "near", "retrieve", "dense, bm25"),
        ("1", "unseen", "retrieve", None),
        ("2", "x", "corpus", None),
    ]


def test_settings_and_scores_are_compared_with_the_parents(facts):
    old = {"same": 1, "gone": "x", "models": {"a/b-1.5": [{"k1": 0.9}, "m"]}, "new": None}
    new = {"same": 1, "models": {"a/b-1.5": [{"k1": 1.2}, "m"]}, "new": '{"a": 1}'}
    facts.snapshot("00002", old)
    facts.snapshot("00003", new, parent_id="00002")
    facts.scores({"best": [1, 0.5]}, snapshot_id="00002")
    facts.scores({"best": [0.5, 0.5]}, snapshot_id="00003")
    assert facts.sql("SELECT setting, before, after FROM setting_changes") == [
        ("gone", "x", None),
        ("models.a/b-1.5.0.k1", "0.9", "1.2"),
        ("new", None, '{"a": 1}'),
    ]
    assert facts.sql("SELECT snapshot_id, before, change FROM score_changes") == [
        ("00003", 0.75, -0.25)
    ]


def test_shards_that_overlap_are_timed_once(facts):
    for stage, second, seconds in [("embed", 0, 4), ("embed", 2, 4), ("lucene", 9, 2)]:
        began = f"2026-01-01 00:00:0{second}"
        facts.add("stage_runs", stage=stage, started_at=began, seconds=seconds, load_seconds=1)
    rows = facts.sql("SELECT stage, seconds, share, load_seconds, shards FROM stage_totals")
    assert rows == [("embed", 6, 0.75, 2, 2), ("lucene", 2, 0.25, 1, 1)]


def test_the_changes_and_problems_of_real_builds(nights):
    assert nights.latest("snapshot_changes", "status, added, edited, deleted") == [
        ("refused", 0, 30, 0)
    ]
    changed = nights.latest("setting_changes", "setting, before, after")
    assert ("recipe.retention.snapshots", "5", "4") in changed
    assert nights.latest("corpus_problems", "problem, kind, items") == [
        ("duplicate", "exact", 1),
        ("rejected", "invalid", 1),
    ]
    query = "SELECT words, model_labelled FROM document_passages WHERE docid = 'd2'"
    assert nights.sql(query) == [(30, False)]
