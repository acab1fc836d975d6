-- A passage's row is its place in id order: by document id, then by position.
CREATE TABLE rows AS
SELECT
    row_number() OVER (ORDER BY docid, ordinal) - 1 AS row,
    (dense_rank() OVER (ORDER BY docid) - 1)::INTEGER AS document,
    passage_id, start, "end", page, heading, headings, table_header, language, line, fragment, text_hash
FROM passages;
