-- Each passage that has no line of context, with what the model is shown of its document.
SELECT
    text_hash AS key,
    docid AS name,
    title,
    opening,
    left(concat_ws(chr(10), context, text), 8000) AS text,
    1 AS weight
FROM (FROM passages ANTI JOIN cached_keys ON key = text_hash)
JOIN (SELECT docid, left(text, 8000) AS opening FROM documents) USING (docid)
-- A document may repeat a passage.
WHERE passage_id IN (SELECT min(passage_id) FROM passages GROUP BY text_hash)
