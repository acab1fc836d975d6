-- Refused snapshots that no longer matter: a later run found the sources as they are served.
CREATE TABLE lapsed_refusals (
    snapshot_id VARCHAR,
    lapsed_at TIMESTAMP  -- When that run looked, in UTC.
);
