-- Every setting that tuning tried. The scores are in sample, so they flatter the winner.
CREATE TABLE tuning_trials (
    snapshot_id VARCHAR,
    step VARCHAR,  -- lexical or bm25, feedback, reformulate, fusion or rerank.
    description VARCHAR,  -- The system that was tried.
    k1 DOUBLE,  -- BM25's k1, in the first step.
    b DOUBLE,  -- BM25's b, in the first step.
    doc2query DOUBLE,  -- The weight of generated queries, in the first step.
    value DOUBLE  -- The mean on the set tuned on, of the measure in the table tuning.
);
