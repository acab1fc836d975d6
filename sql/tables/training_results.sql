-- Each trained model against each baseline, paired by query. See the view training_comparisons.
CREATE TABLE training_results (
    model VARCHAR,  -- The trained model.
    query_set VARCHAR,
    model_labelled BOOLEAN,  -- Whether a program wrote these queries or their judgments.
    measure VARCHAR,  -- The measure, as in training_scores.
    is_main BOOLEAN,  -- Whether it is the measure that the part is judged by.
    baseline VARCHAR,  -- What it is compared with, such as untrained or bm25.
    queries BIGINT,  -- The number of the set's queries that no model here was trained on.
    baseline_value DOUBLE,  -- The baseline's mean.
    value DOUBLE,  -- The trained model's mean.
    difference DOUBLE,  -- value minus baseline_value.
    ci_low DOUBLE,  -- The low end of the difference's 95% interval.
    ci_high DOUBLE,  -- The high end of the difference's 95% interval.
    p_value DOUBLE,  -- Of the two-sided paired t-test. NULL for one query.
    wins BIGINT,  -- Queries that the trained model does better on.
    losses BIGINT  -- Queries that it does worse on.
);
