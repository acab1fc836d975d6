-- Does each model pay? For the current snapshot: its cost, its gain on the most trustworthy judged
-- query set, and whether to keep it. A gain under 0.01 counts as too small to pay for a model.
CREATE VIEW stage_worth AS
WITH stages AS (
    SELECT *, count(*) OVER (PARTITION BY stage) AS models
    FROM model_stages SEMI JOIN report_state USING (snapshot_id)
), rates AS (
    -- Runs from before stage_runs named their cache are known by their build's model.
    SELECT stages.stage, target, sum(seconds) / sum(computed) AS per_item
    FROM stages
    JOIN stage_runs AS runs ON runs.stage = stages.stage AND computed > 0
    JOIN builds ON builds.snapshot_id = runs.snapshot_id
    WHERE coalesce(
        runs.cache = stages.cache,
        models = 1 AND contains(settings, model) AND contains(settings, coalesce(revision, ''))
    )
    GROUP BY stages.stage, target
), gains AS (
    SELECT
        stage, target, query_set, measure, count(*) AS queries, avg(gain) AS gain,
        t_critical(count(*) - 1) * stddev_samp(gain) / sqrt(count(*)) AS margin,
        model_labelled
    FROM stage_gains
    SEMI JOIN report_state USING (snapshot_id)
    JOIN query_sets USING (snapshot_id, query_set)
    LEFT JOIN (SELECT snapshot_id, query_set, 1 AS tuned_on FROM tuning) USING (snapshot_id, query_set)
    GROUP BY stage, target, query_set, measure, model_labelled, tuned_on
    QUALIFY row_number() OVER (
        PARTITION BY stage, target
        ORDER BY model_labelled, tuned_on NULLS FIRST, count(*) DESC, query_set
    ) = 1
), reranked AS (
    SELECT stage, sum(computed + reused) AS pairs
    FROM stage_runs SEMI JOIN report_state USING (snapshot_id)
    WHERE stage = 'rerank' GROUP BY stage
)
SELECT
    stage,
    target,
    title,
    model,
    per_item * coalesce(covered, pairs) AS seconds,  -- All its outputs in use, at its rate over all builds.
    query_ms,
    system,
    query_set,
    measure,
    queries,  -- The number of queries.
    coalesce(model_labelled, false) AS model_labelled,
    gain,  -- The system's mean score, minus that without the stage. NULL if it was not measured.
    bounded(gain - margin, -1) AS ci_low,  -- The low end of the gain's 95% paired t interval.
    bounded(gain + margin, -1) AS ci_high,  -- The high end of the gain's 95% paired t interval.
    CASE
        WHEN covered < passages THEN 'unfinished'
        WHEN gain IS NULL THEN 'unknown'
        WHEN system <> 'best' AND gain - margin > 0 THEN 'use'
        WHEN system <> 'best' THEN 'unused'
        WHEN queries >= 30 AND gain + margin < 0.01 THEN 'turn off'
        WHEN gain - margin > 0 THEN 'keep'
        ELSE 'unclear'
    END AS advice,  -- keep, turn off, unclear, unknown or unfinished; use or unused if best lacks it.
    turn_off
FROM stages
LEFT JOIN rates USING (stage, target)
LEFT JOIN gains USING (stage, target)
LEFT JOIN reranked USING (stage)
ORDER BY seconds DESC NULLS LAST, stage, target;
