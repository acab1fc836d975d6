-- A slice for each passage. Its key changes with its document's text, and with any passage's start.
CREATE TABLE keyed AS
SELECT
    row_number() OVER (ORDER BY docid, ordinal) - 1 AS row,
    docid,
    start,
    (md5_number_lower(to_json([docid, documents.text_hash, cuts, ordinal::VARCHAR])) >> 1)::BIGINT AS key
FROM passages
JOIN documents USING (docid)
JOIN (SELECT docid, sum(md5_number_lower(start::VARCHAR))::VARCHAR AS cuts FROM passages GROUP BY docid)
    USING (docid);
