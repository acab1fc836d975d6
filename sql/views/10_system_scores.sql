-- Each system's mean scores in every snapshot, with 95% confidence intervals.
CREATE VIEW system_scores AS
WITH means AS (
    SELECT
        snapshot_id, system, query_set, measure, avg(value) AS value, count(*) AS queries,
        stddev_samp(value) / sqrt(count(*)) AS standard_error
    FROM query_scores
    GROUP BY snapshot_id, system, query_set, measure
), margins AS (
    SELECT *, t_critical(queries - 1) * standard_error AS margin FROM means
)
SELECT
    snapshot_id,
    system,
    query_set,
    measure,
    value,  -- The mean over the set's queries, from 0 to 1. Higher is better.
    bounded(value - margin, 0) AS ci_low,  -- The low end of its 95% t interval. NULL for one query.
    bounded(value + margin, 0) AS ci_high,  -- The high end of that interval. NULL for one query.
    margins.queries,  -- The number of queries.
    coalesce(model_labelled, false) AS model_labelled
FROM margins
LEFT JOIN query_sets USING (snapshot_id, query_set);
