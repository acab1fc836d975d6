-- Each vector to index, under a key that changes whenever the vector does.
CREATE TABLE slots AS
SELECT (md5_number_lower(to_json([passage_id, text_hash])) >> 1)::BIGINT AS slot, row, text_hash AS key
FROM rows SEMI JOIN cached_keys ON key = text_hash;

CREATE VIEW vectors AS
SELECT slot, vector FROM cached JOIN (FROM slots SEMI JOIN asked USING (slot)) USING (key);

CREATE VIEW widths AS SELECT len(vector) AS width FROM cached WHERE width > 0;
