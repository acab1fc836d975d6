-- Each vector to index, under a key that changes whenever the vector does. Only the queries that
-- were kept get one.
CREATE TABLE slots AS
SELECT
    (md5_number_lower(to_json([passage_id, text_hash, place::TEXT])) >> 1)::BIGINT AS slot,
    row, key, place
FROM rows
JOIN (SELECT key, unnest(places) AS place FROM expansions SEMI JOIN cached_keys USING (key))
    ON key = text_hash;

CREATE VIEW vectors AS
SELECT slot, cached.vectors[place] AS vector
FROM cached JOIN (FROM slots SEMI JOIN asked USING (slot)) USING (key);

CREATE VIEW widths AS SELECT len(vectors[1]) AS width FROM cached WHERE width > 0;
