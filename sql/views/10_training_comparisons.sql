-- Did training help? Each trained model against its baselines, on held-out queries.
CREATE VIEW training_comparisons AS
SELECT
    dense_rank() OVER (
        PARTITION BY model ORDER BY model_labelled, queries DESC, query_set
    ) AS priority,  -- 1 for the most trusted set: not model-labelled, then largest.
    *,
    coalesce(p_value < 0.05, false) AS significant  -- Whether p_value is under 0.05.
FROM training_results
ORDER BY model, priority, is_main DESC, measure, baseline;
