-- The scanned pages and images whose text a snapshot lacks.
CREATE TABLE unread_pages (
    snapshot_id VARCHAR,
    docid VARCHAR,  -- The document. If it has no other text, it is also in rejects.
    page INTEGER,  -- The page, from 1.
    state VARCHAR,  -- waiting if the budget ran out, off if the recipe has OCR off, or failed.
    error VARCHAR  -- Why OCR failed on it.
);
