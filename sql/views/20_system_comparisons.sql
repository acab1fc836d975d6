-- Is the difference real? Two-sided paired t-tests between the current snapshot's systems. Each
-- pair is listed both ways round, and counts once in Holm's correction.
CREATE VIEW system_comparisons AS
WITH scores AS (
    SELECT * FROM query_scores WHERE snapshot_id = (SELECT snapshot_id FROM report_state)
), differences AS (
    SELECT
        snapshot_id, query_set, measure, a.system AS one, b.system AS two,
        a.value - b.value AS gain
    FROM scores AS a
    JOIN scores AS b USING (snapshot_id, query_set, measure, query_id)
    WHERE a.system < b.system
), pairs AS (
    SELECT
        snapshot_id, query_set, measure, one, two, avg(gain) AS mean, count(*) AS n,
        count(*) FILTER (WHERE gain > 0) AS higher, count(*) FILTER (WHERE gain < 0) AS lower,
        stddev_samp(gain) / sqrt(count(*)) AS standard_error
    FROM differences
    GROUP BY snapshot_id, query_set, measure, one, two
), angles AS (
    SELECT *, n - 1 AS df, atan2(abs(mean), standard_error * sqrt(n - 1)) AS theta FROM pairs
), series AS (
    -- With whole degrees of freedom, P(|T| < t) is a finite sum in theta = atan(t / sqrt(df)).
    SELECT
        query_set, measure, one, two,
        sum(exp(lgamma((j + 1) / 2) - lgamma(j / 2 + 1)) * pow(cos(theta), j)) / sqrt(pi()) AS total
    FROM (SELECT *, unnest(range(df % 2, df - 1, 2)) AS j FROM angles)
    GROUP BY query_set, measure, one, two
), tests AS (
    SELECT
        *,
        t_critical(df) * standard_error AS margin,
        CASE WHEN df > 0 THEN
            greatest(0, 1 - (df % 2) * 2 * theta / pi() - sin(theta) * coalesce(total, 0))
        END AS p
    FROM angles
    LEFT JOIN series USING (query_set, measure, one, two)
), scaled AS (
    SELECT *, p * row_number() OVER (
        PARTITION BY query_set, measure ORDER BY p DESC NULLS LAST
    ) AS multiplied
    FROM tests
), corrected AS (
    SELECT *, CASE WHEN df > 0 THEN
        least(1, max(multiplied) OVER (PARTITION BY query_set, measure ORDER BY p NULLS LAST))
    END AS holm
    FROM scaled
)
SELECT
    query_set,
    measure,
    CASE side WHEN 1 THEN one ELSE two END AS system,
    CASE side WHEN 1 THEN two ELSE one END AS other,  -- The system that it is compared with.
    side * mean + 0 AS difference,  -- The mean of system minus the mean of other.
    bounded(side * mean - margin, -1) AS ci_low,  -- The low end of the difference's 95% interval, uncorrected.
    bounded(side * mean + margin, -1) AS ci_high,  -- The high end of the difference's 95% interval, uncorrected.
    p AS p_value,  -- Uncorrected. 1 if no query differs, and NULL if there is only one query.
    holm AS p_holm,  -- The p-value after Holm's correction over all pairs in the set and measure.
    coalesce(holm < 0.05, false) AS significant,  -- Whether p_holm is under 0.05.
    CASE side WHEN 1 THEN higher ELSE lower END AS wins,  -- Queries that system ranks better.
    CASE side WHEN 1 THEN lower ELSE higher END AS losses,  -- Queries that other ranks better.
    n AS queries,  -- The number of queries.
    coalesce(model_labelled, false) AS model_labelled
FROM corrected
CROSS JOIN (VALUES (1), (-1)) AS sides(side)
LEFT JOIN query_sets USING (snapshot_id, query_set)
ORDER BY query_set, measure, system, difference, other;
