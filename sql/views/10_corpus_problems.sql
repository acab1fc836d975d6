-- What each build rejected, truncated, found twice, left unread or kept stale. The tables rejects,
-- truncation, duplicates and unread_pages have the details.
CREATE VIEW corpus_problems AS
SELECT
    snapshot_id,
    problem,  -- rejected, truncated, duplicate, unread or stale. A collapsed duplicate is also rejected.
    kind,  -- The kind of reject or duplicate, the truncating model, a page's state, or the source.
    items::BIGINT AS items,  -- How many: passages if truncated, pages if unread, and otherwise records.
    example  -- One of them, for rejects, duplicates and pages.
FROM (
    SELECT
        snapshot_id, 'rejected' AS problem, kind, count(*) AS items,
        min(source || ': ' || reason) AS example
    FROM rejects
    GROUP BY snapshot_id, kind
    UNION ALL
    SELECT snapshot_id, 'truncated', model, truncated, NULL FROM truncation
    UNION ALL
    SELECT snapshot_id, 'duplicate', kind, count(*), min(docid || ' repeats ' || duplicate_of)
    FROM duplicates
    GROUP BY snapshot_id, kind
    UNION ALL
    SELECT snapshot_id, 'unread', state, count(*), min(docid || ', page ' || page)
    FROM unread_pages
    GROUP BY snapshot_id, state
    UNION ALL
    SELECT snapshot_id, 'stale', source, stale, NULL FROM source_counts
)
WHERE items > 0
ORDER BY snapshot_id DESC, items DESC, problem, kind;
