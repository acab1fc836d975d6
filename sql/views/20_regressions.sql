-- The queries that got worse in each new snapshot and why, largest loss first.
CREATE VIEW regressions AS
SELECT
    snapshot_id,
    baseline_id,
    query_set,
    query_id,
    query,
    before,
    after,
    docid,  -- The relevant document that lost most.
    rank_before,
    rank_after,
    cause,
    coalesce(model_labelled, false) AS model_labelled,
    measure
FROM query_changes
LEFT JOIN query_sets USING (snapshot_id, query_set)
WHERE after < before
ORDER BY snapshot_id DESC, after - before, query_set, query_id;
