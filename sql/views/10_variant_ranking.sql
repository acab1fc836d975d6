-- Which settings should I use? The latest comparison's variants, ranked on each query set by the
-- score of their best system, with their cost. The first row is the winner.
CREATE VIEW variant_ranking AS
SELECT
    dense_rank() OVER (
        ORDER BY measure = 'nDCG@10', model_labelled, tuned_on, queries DESC, query_set
    ) AS priority,  -- 1 for the set to go by: has tune.measure, not model-labelled, not tuned on, large.
    row_number() OVER (
        PARTITION BY query_set
        ORDER BY problem NOTNULL, round(value, 9) DESC, len(settings) > 0, index_bytes, variant
    ) AS rank,  -- 1 is best. The baseline wins ties, and a variant that failed checks comes last.
    * EXCLUDE (measure),
    coalesce(p_holm < 0.05, false) AS significant,  -- Whether p_holm is under 0.05.
    measure
FROM variant_results
WHERE comparison_id = (SELECT max(comparison_id) FROM variant_results)
ORDER BY priority, rank;
