-- Which system should I use? One row for each query set, by nDCG@10, the most trustworthy first.
-- The answer is best unless another system is significantly better on a set that no model labelled,
-- and is not behind best by the measure that tuning went by.
CREATE VIEW recommendation AS
WITH board AS (
    SELECT * FROM leaderboard WHERE measure = 'nDCG@10'
), tests AS MATERIALIZED (
    SELECT * FROM system_comparisons WHERE measure = 'nDCG@10' AND wins + losses > 0
), behind AS (
    SELECT other.query_set, other.system
    FROM leaderboard AS other
    JOIN leaderboard AS chosen USING (query_set, measure)
    WHERE chosen.system = 'best' AND other.value < chosen.value AND other.measure IN (
        SELECT measure FROM tuning SEMI JOIN report_state USING (snapshot_id)
    )
), challengers AS (
    SELECT query_set, first(system ORDER BY difference DESC, system) AS challenger
    FROM tests
    ANTI JOIN behind USING (query_set, system)
    WHERE other = 'best' AND difference > 0 AND significant AND NOT model_labelled
    GROUP BY query_set
), rivals AS (
    SELECT query_set, system, other, difference, p_holm, significant
    FROM tests
    QUALIFY row_number() OVER (
        PARTITION BY query_set, system ORDER BY other = 'best' DESC, difference, other
    ) = 1
)
SELECT
    row_number() OVER (
        ORDER BY model_labelled, tuned_on, queries DESC, query_set
    ) AS priority,  -- From 1: sets that are not model-labelled, then not tuned on, then larger.
    query_set,
    system,  -- The system to use.
    value,  -- Its mean nDCG@10.
    ci_low,
    ci_high,
    other AS rival,  -- best if that was beaten, or else the top system that differs on some query.
    difference,  -- The mean of system minus the mean of rival. NULL if there is no rival.
    p_holm,
    coalesce(significant, false) AS significant,
    queries,
    model_labelled,
    tuned_on
FROM board
LEFT JOIN challengers USING (query_set)
LEFT JOIN rivals USING (query_set, system)
WHERE system = coalesce(challenger, 'best')
ORDER BY priority;
