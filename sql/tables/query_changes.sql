-- Each query's nDCG@10 in a new snapshot and in a baseline, on the evidence that both hold.
CREATE TABLE query_changes (
    snapshot_id VARCHAR,
    baseline_id VARCHAR,
    query_set VARCHAR,
    query_id VARCHAR,
    query VARCHAR,
    before DOUBLE,  -- nDCG@10 in the baseline.
    after DOUBLE,  -- nDCG@10 in the new snapshot.
    docid VARCHAR,  -- If the query got worse, the relevant document that lost most.
    rank_before INTEGER,  -- That document's rank in the baseline.
    rank_after INTEGER,  -- Its rank in the new snapshot, or NULL if below 100.
    cause VARCHAR  -- The likeliest reason.
);
