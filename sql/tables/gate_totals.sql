-- The gate's running totals, which catch a decline that is too slow for any one build to show.
CREATE TABLE gate_totals (
    snapshot_id VARCHAR,
    query_set VARCHAR,
    since VARCHAR,  -- The lasting baseline: the snapshot in which the set was last at its best.
    change DOUBLE  -- The mean change in nDCG@10 since then, growth and deletions left out.
);
