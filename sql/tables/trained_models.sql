-- Every model that `passagework train` has made. Its folder's training.json lists its queries.
CREATE TABLE trained_models (
    model VARCHAR,  -- The model's name in a recipe, which is also its folder.
    kind VARCHAR,  -- doc2query, reranker, reformulator or navigator.
    created_at TIMESTAMP,  -- When training ended, in UTC.
    snapshot_id VARCHAR,
    base VARCHAR,  -- The checkpoint that was fine-tuned, or a navigator's embedder.
    base_revision VARCHAR,  -- Its hub revision, or the digest of its folder.
    options VARCHAR,  -- The options of the command, as JSON.
    training_queries BIGINT,  -- The queries that it, or a trained base, learned from.
    held_out_queries BIGINT  -- The queries that it was measured on.
);
