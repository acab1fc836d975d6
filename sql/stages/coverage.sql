-- For each document, in the catalog's order: its passages, and those that the cache has.
SELECT count(*) AS passages, count(key) AS covered
FROM passages LEFT JOIN cached_keys ON key = text_hash
GROUP BY docid
ORDER BY docid
