-- For each document, in the catalog's order: its passages, and those that the cache has.
-- A key without a part is skipped, and counts as neither.
SELECT count(*) - count(key) + count(part) AS passages, count(part) AS covered
FROM passages LEFT JOIN cached_keys ON key = text_hash
GROUP BY docid
ORDER BY docid
