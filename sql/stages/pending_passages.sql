-- One passage for each text that the model has not seen.
SELECT text_hash AS key, concat_ws(chr(10), nullif(title, ''), context) AS title, text, 1 AS weight
FROM passages
SEMI JOIN (
    SELECT min(passage_id) AS passage_id
    FROM passages ANTI JOIN cached_keys ON key = text_hash
    GROUP BY text_hash
) USING (passage_id)
