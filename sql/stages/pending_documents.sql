-- One document for each text that has not been cut with these settings.
SELECT cut_hash AS key, text, sections, blocks, strlen(text) + 200 AS weight
FROM documents
SEMI JOIN (
    SELECT min(docid) AS docid
    FROM documents ANTI JOIN cached_keys ON key = cut_hash
    GROUP BY cut_hash
) USING (docid)
