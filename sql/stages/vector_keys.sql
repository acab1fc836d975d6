-- Each vector to index, under a key that changes whenever the vector does.
CREATE TABLE keyed AS
SELECT
    (md5_number_lower(to_json([passage_id, text_hash])) >> 1)::BIGINT AS key,
    row, docid, stored_row, passage_id, text_hash
FROM rows SEMI JOIN cached_keys ON cached_keys.key = text_hash;
