-- One row for each shard of each stage. The view stage_totals adds them up.
CREATE TABLE stage_runs (
    snapshot_id VARCHAR,
    stage VARCHAR,  -- The step of the build, such as ingest, chunk, expand, embed or lucene.
    shard INTEGER,  -- The shard's number within its stage.
    computed BIGINT,  -- Work done: files in ingest, documents in chunk, passages in model stages.
    reused BIGINT,  -- Work taken from a cache or from the parent snapshot, in the same unit.
    seconds DOUBLE,  -- Wall time, without loading a model.
    load_seconds DOUBLE,  -- Time spent loading, and at first downloading and converting, a model.
    started_at TIMESTAMP,  -- When the timed work began, in UTC.
    cache VARCHAR  -- In a model stage, the cache that it filled: one for each model and settings.
);
