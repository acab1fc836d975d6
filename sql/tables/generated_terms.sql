-- What a trained Doc2query model and its base wrote for the whole corpus, counted in index terms.
CREATE TABLE generated_terms (
    model VARCHAR,  -- The trained model.
    generator VARCHAR,  -- trained or untrained.
    passages BIGINT,  -- The number of passages.
    copied BIGINT,  -- Generated terms that their passage has too, which raise their weight.
    "new" BIGINT  -- Generated terms that their passage lacks, which let new words find it.
);
