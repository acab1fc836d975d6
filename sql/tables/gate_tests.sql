-- The gate's paired tests of a new snapshot's best system against a baseline's.
CREATE TABLE gate_tests (
    snapshot_id VARCHAR,
    baseline_id VARCHAR,  -- The snapshot compared with: the one then current, or gate.baseline.
    query_set VARCHAR,
    queries BIGINT,  -- Queries that have a relevant document in both snapshots.
    before DOUBLE,  -- The baseline's mean score, by the measure.
    after DOUBLE,  -- The new snapshot's mean score.
    p_value DOUBLE,  -- Of the one-sided paired t-test that it fell by more than the margin.
    worse BOOLEAN,  -- Whether the verdict is worse, which refuses the new snapshot.
    measure VARCHAR,  -- tune.measure, or nDCG@10 for a set without judgments for that; or Answered.
    verdict VARCHAR  -- no worse, worse or not known. NULL in what release 286a0ba built.
);
