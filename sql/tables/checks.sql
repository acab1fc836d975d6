-- The result of each Great Expectations check.
CREATE TABLE checks (
    snapshot_id VARCHAR,
    suite VARCHAR,  -- documents, passages, contexts, expansions, embeddings or indexes.
    expectation VARCHAR,  -- What must hold.
    success BOOLEAN,  -- Whether it held.
    observed VARCHAR  -- What was found.
);
