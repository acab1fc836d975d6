-- Each held-out query's score with a trained model, and with its baselines.
CREATE TABLE training_scores (
    model VARCHAR,  -- The trained model.
    system VARCHAR,  -- trained, or a baseline.
    query_set VARCHAR,
    query_id VARCHAR,
    measure VARCHAR,  -- A ranking measure; or for a navigator success (it stopped at the target) or visited.
    value DOUBLE  -- The query's score.
);
