-- How many passages a model was not given, since they are not prose (expand.prose_only).
CREATE TABLE skipped_passages (
    snapshot_id VARCHAR,
    stage VARCHAR,  -- The stage that runs the model.
    reason VARCHAR,  -- code, figures or boilerplate.
    passages BIGINT  -- How many. The table coverage leaves them out.
);
