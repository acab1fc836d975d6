-- What the gate concluded of each new snapshot. One that failed validation never reached it.
CREATE TABLE verdicts (
    snapshot_id VARCHAR,
    verdict VARCHAR,  -- no worse, worse or not known; or first, if nothing was served before.
    grounds VARCHAR  -- What was shown. If it is not known: why, and what would settle it.
);
