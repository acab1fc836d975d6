-- Every comparison of recipe variants: one row for each variant and query set. The view
-- variant_ranking ranks those of the latest.
CREATE TABLE variant_results (
    comparison_id VARCHAR,  -- The comparison, named for its start in UTC. Ids sort by age.
    variant VARCHAR,  -- baseline for the workspace's own recipe, or else the keys that it sets.
    settings VARCHAR[],  -- The KEY=VALUE changes to the recipe. Empty for the baseline.
    description VARCHAR,  -- The variant's best system, after tuning.
    problem VARCHAR,  -- The checks that it failed, for which a build would refuse it.
    query_set VARCHAR,
    model_labelled BOOLEAN,  -- Whether a program wrote these queries or their judgments.
    tuned_on BOOLEAN,  -- Whether best was tuned on this set, and so is scored out of fold.
    queries BIGINT,  -- The number of queries, which are the same for all variants.
    value DOUBLE,  -- The mean score of the variant's best system, by the measure.
    difference DOUBLE,  -- Its value minus the baseline's. NULL for the baseline.
    ci_low DOUBLE,  -- The low end of the difference's 95% interval, uncorrected.
    ci_high DOUBLE,  -- The high end of the difference's 95% interval, uncorrected.
    p_value DOUBLE,  -- Of the two-sided paired t-test against the baseline. NULL for one query.
    p_holm DOUBLE,  -- The p-value after Holm's correction over the comparison's variants.
    wins BIGINT,  -- Queries that the variant ranks better than the baseline does.
    losses BIGINT,  -- Queries that it ranks worse.
    passages BIGINT,  -- The number of passages in its index.
    seconds DOUBLE,  -- Wall time to build, tune and evaluate it, with the caches as they were.
    model_passages BIGINT,  -- Passages that models read to index it from empty caches, per model.
    model_passages_computed BIGINT,  -- Those of model_passages that were not yet cached.
    index_bytes BIGINT,  -- The size of the files that searches read.
    latency_ms DOUBLE,  -- The median time of a top-10 search with best, models included.
    measure VARCHAR  -- tune.measure, or nDCG@10 for a set that has no judgments for that.
);
