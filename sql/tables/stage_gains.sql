-- For each judged query, what each model stage adds to its system in the table model_stages.
-- A retriever is measured before re-ranking. Generated queries are left out: they favour BM25.
CREATE TABLE stage_gains (
    snapshot_id VARCHAR,
    stage VARCHAR,
    target VARCHAR,
    query_set VARCHAR,
    query_id VARCHAR,
    measure VARCHAR,
    gain DOUBLE  -- The system's score, minus its score with that stage left out.
);
