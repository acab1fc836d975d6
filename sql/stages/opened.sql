-- For the most often searched queries, the documents that agents opened and that are still there.
SELECT trim(regexp_replace(query, '\s+', ' ', 'g')) AS query, list_sort(list(DISTINCT docid)) AS docids
FROM (SELECT query, unnest(opened) AS docid FROM query_log) SEMI JOIN documents USING (docid)
WHERE query NOT IN ('', '[purged]')
GROUP BY 1
ORDER BY count(*) DESC, 1
LIMIT 1000
