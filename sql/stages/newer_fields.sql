-- For each served document, its newest published fields and its newest refused ones, if they differ.
WITH newest AS (
    SELECT * FROM known SEMI JOIN served USING (docid)
    QUALIFY rank = max(rank) OVER (PARTITION BY docid, published)
), standing AS (
    SELECT docid, title, url, date, metadata, rank FROM newest WHERE published
    UNION ALL BY NAME
    SELECT *, -1 AS rank FROM served ANTI JOIN (FROM newest WHERE published) USING (docid)
), refused AS (
    -- A field that a refused snapshot lacks is no rule: its export may be what went wrong.
    SELECT
        docid,
        coalesce(nullif(newest.title, ''), standing.title) AS title,
        coalesce(newest.url, standing.url) AS url,
        coalesce(newest.date, standing.date) AS date,
        json_merge_patch(standing.metadata, newest.metadata)::VARCHAR AS metadata
    FROM newest JOIN standing USING (docid)
    WHERE NOT published AND newest.rank >= standing.rank
        AND (newest.title, newest.url, newest.date, newest.metadata)
            IS DISTINCT FROM (standing.title, standing.url, standing.date, standing.metadata)
)
SELECT *, true AS published
FROM (SELECT * EXCLUDE (rank) FROM standing EXCEPT SELECT docid, title, url, date, metadata FROM served)
UNION ALL
SELECT *, false AS published FROM refused
ORDER BY docid, published DESC
