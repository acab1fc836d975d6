-- One row for each new snapshot that a build finished. The view snapshots adds what became of it.
CREATE TABLE builds (
    snapshot_id VARCHAR,  -- The snapshot. Ids sort from oldest to newest.
    parent_id VARCHAR,  -- The snapshot that was current when this one was built.
    created_at TIMESTAMP,  -- When its build began, in UTC.
    reason VARCHAR,  -- What validation or the gate held against it, if anything.
    documents BIGINT,  -- Documents indexed.
    passages BIGINT,  -- Passages indexed.
    rejected BIGINT,  -- Records that were read but not indexed.
    stale BIGINT,  -- Documents that could not be read, and kept their last good version.
    settings VARCHAR  -- JSON: the recipe, model revisions, systems and code version.
);
