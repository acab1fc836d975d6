-- Each vector to index, under a key that changes whenever the vector does. Only the queries that
-- were kept get one.
CREATE TABLE keyed AS
SELECT
    (md5_number_lower(to_json([passage_id, text_hash, place::TEXT])) >> 1)::BIGINT AS key,
    row, docid, stored_row, passage_id, text_hash, place
FROM rows
JOIN (
    SELECT key AS text_hash, unnest(places) AS place
    FROM expansions SEMI JOIN cached_keys USING (key)
) USING (text_hash);
