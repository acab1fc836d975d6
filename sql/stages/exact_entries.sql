SELECT text, starts, keys
FROM documents
JOIN (
    SELECT docid, list(start ORDER BY row) AS starts, list(key ORDER BY row) AS keys
    FROM new GROUP BY docid
) USING (docid)
