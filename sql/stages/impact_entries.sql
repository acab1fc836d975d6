CREATE OR REPLACE TABLE keyed AS
SELECT
    row,
    passage_id,
    text_hash,
    (md5_number_lower(to_json([passage_id, text_hash])) >> 1)::BIGINT AS key
FROM rows SEMI JOIN cached_keys ON cached_keys.key = text_hash;

CREATE OR REPLACE VIEW entries AS
SELECT keyed.key, passage_id, cached.impacts AS contents, '' AS expansion
FROM cached JOIN keyed ON cached.key = keyed.text_hash;
