-- Every record that was read but not indexed.
CREATE TABLE rejects (
    snapshot_id VARCHAR,
    source VARCHAR,  -- The file, relative to its origin, then #n for a line or row in it.
    reason VARCHAR,  -- Why it was not indexed.
    kind VARCHAR,  -- invalid, unreadable, repeated id, duplicate or purged.
    origin VARCHAR  -- The entry in the recipe's sources that led to it.
);
