-- Each query's score in a new snapshot and in a baseline, on the evidence that both hold.
CREATE TABLE query_changes (
    snapshot_id VARCHAR,
    baseline_id VARCHAR,
    query_set VARCHAR,
    query_id VARCHAR,
    query VARCHAR,
    before DOUBLE,  -- Its score in the baseline, by the measure.
    after DOUBLE,  -- Its score in the new snapshot.
    docid VARCHAR,  -- If the query got worse, the relevant document that lost most.
    rank_before INTEGER,  -- That document's rank in the baseline.
    rank_after INTEGER,  -- Its rank in the new snapshot, or NULL if below 100.
    cause VARCHAR,  -- The likeliest reason.
    measure VARCHAR  -- tune.measure, or nDCG@10 for a set that has no judgments for that.
);
