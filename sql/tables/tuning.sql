-- How each snapshot's best system was chosen.
CREATE TABLE tuning (
    snapshot_id VARCHAR,
    query_set VARCHAR,  -- The set tuned on. The scores of best on this set are out of fold.
    queries BIGINT,  -- The number of queries tuned on.
    tuned BOOLEAN,  -- Whether best differs from the default.
    reason VARCHAR,  -- Why this choice, in a sentence.
    measure VARCHAR  -- What tuning went by: tune.measure.
);
