-- How much of the corpus each model has reached. It is all of it, unless the recipe has a budget.
CREATE TABLE coverage (
    snapshot_id VARCHAR,
    stage VARCHAR,  -- The stage that runs the model.
    target VARCHAR,  -- Which of the stage's models it is, if the stage can have several.
    passages BIGINT,  -- Passages in the snapshot. For the stage ocr, scanned pages.
    covered BIGINT  -- Those that have the model's output.
);
