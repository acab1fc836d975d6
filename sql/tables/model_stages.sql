-- The models of each snapshot that work on passages. The view stage_worth adds costs and gains.
CREATE TABLE model_stages (
    snapshot_id VARCHAR,
    stage VARCHAR,
    target VARCHAR,
    title VARCHAR,  -- What the report calls the stage.
    model VARCHAR,
    revision VARCHAR,  -- The model's pinned revision. NULL for a re-ranker.
    cache VARCHAR,
    passages BIGINT,  -- Passages in the snapshot. NULL for a re-ranker.
    covered BIGINT,  -- Those that have the model's output.
    system VARCHAR,  -- The system in which it is measured: best, if that uses it.
    query_ms DOUBLE,  -- What it adds to that system's median time for a top-10 search.
    turn_off VARCHAR  -- The line of the recipe that does without it.
);
