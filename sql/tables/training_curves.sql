-- Learning curves: a few points for each stage of training a model.
CREATE TABLE training_curves (
    model VARCHAR,  -- The trained model.
    stage_number BIGINT,  -- The stage's place in the order of training, from 1.
    stage VARCHAR,  -- What was being trained, such as reranker, agent2 or q-learning.
    step BIGINT,  -- The number of batches so far. 0 is before training.
    loss DOUBLE,  -- The mean training loss since the last point.
    measure VARCHAR,  -- What held_out measures: loss, R@40 or success.
    held_out DOUBLE  -- The measure on a sample of the held-out queries.
);
