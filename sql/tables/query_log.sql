-- One row for each search answered by a server that ran with --log-queries.
CREATE TABLE query_log (
    searched_at TIMESTAMP,  -- When the search was answered, in UTC.
    snapshot_id VARCHAR,
    system VARCHAR,
    query VARCHAR,
    hits BIGINT,  -- Passages returned.
    milliseconds DOUBLE,  -- The search's time in the server, without its wait for a thread.
    cached BOOLEAN,  -- Whether the ranking came from the server's cache.
    filtered BOOLEAN,  -- Whether the search had metadata filters.
    relaxed BOOLEAN,  -- Whether quotes or site: were loosened to find anything.
    opened VARCHAR[]  -- The documents among its hits that the caller read within a minute.
);
